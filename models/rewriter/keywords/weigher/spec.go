package weigher

import (
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/rewriter/keywords"
)

// Spec is a keywords model that may have an encoder, as a rewriter.
type Spec keywords.Spec

func init() { models.Register(Spec{}) }

// Kind implements models.Spec.
func (Spec) Kind() models.Kind {
	return models.Kind{Name: "encoder keywords", Version: 1, Tensors: true}
}

// OpenRewriter implements models.RewriterSpec.
func (s Spec) OpenRewriter(env models.Env) (models.Rewriter, error) {
	m, err := loaded.Get(env, "keywords", s.Model, Load)
	if err != nil {
		return nil, err
	}
	return keywords.NewRewriter(env, &m.Settings, s.Form, m.Weigh)
}

// KeywordsOf returns the model and the form of a rewriter that is keywords, with or without an encoder.
func KeywordsOf(spec models.RewriterSpec) (plain keywords.Spec, is bool) {
	if encoded, is := spec.(Spec); is {
		return keywords.Spec(encoded), true
	}
	plain, is = spec.(keywords.Spec)
	return plain, is
}
