package transforms

import (
	"cmp"

	"reask/models/httpapi"
)

// HTTPRetriever is a team's own search behind a JSON API.
func HTTPRetriever(s Scope, spec httpapi.Retriever) Retriever {
	s.Refuse("", spec.Check())
	return Retriever{Name: s.name, Spec: spec, From: spec.URL}
}

// HTTPRewriter is a team's own rewriting step behind a JSON API.
func HTTPRewriter(s Scope, spec httpapi.Rewriter) Custom {
	s.Refuse("", spec.Check())
	return Custom{Name: cmp.Or(s.name, spec.Kind().Name), Spec: spec, From: spec.URL}
}
