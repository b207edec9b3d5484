// Package retrievertest has children for the tests of retrievers that wrap others.
package retrievertest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"reask/models"
	"reask/schemas"
)

// Spec is a function as a retriever's spec. It cannot be stored, so no stage can use it.
type Spec struct {
	Search models.SearchFunc
	Texts  bool
}

// Kind implements models.Spec.
func (s Spec) Kind() models.Kind { return models.Kind{Name: "test", Version: 1, Texts: s.Texts} }

// OpenRetriever implements models.RetrieverSpec.
func (s Spec) OpenRetriever(models.Env) (models.Retriever, error) { return s.Search, nil }

// Finding returns a retriever that finds the same hits for every query.
func Finding(hits ...schemas.Hit) Spec {
	return Spec{Search: func(_ context.Context, request models.Request) (models.Found, error) {
		found := make([][]schemas.Hit, len(request.Queries))
		for i := range found {
			found[i] = slices.Clone(hits)
		}
		return request.Among(found), nil
	}}
}

// Hits gives these ids falling scores.
func Hits(ids ...string) (hits []schemas.Hit) {
	for i, id := range ids {
		hits = append(hits, schemas.Hit{ID: id, Score: float64(len(ids) - i)})
	}
	return hits
}

// Counts is what a retriever has counted, by phrase.
type Counts map[string]int

// Of adds up the counts whose phrases have these words.
func (c Counts) Of(words string) (sum int) {
	for phrase, count := range c {
		if strings.Contains(phrase, words) {
			sum += count
		}
	}
	return sum
}

// Open opens a spec, and returns the counts that its searches will add to.
func Open(t testing.TB, env models.Env, spec models.RetrieverSpec) (models.Retriever, Counts) {
	t.Helper()
	counts := Counts{}
	env.Count = func(phrase string, count int) {
		if count > 0 {
			counts[phrase] += count
		}
	}
	search, err := spec.OpenRetriever(env)
	if err != nil {
		t.Fatal(err)
	}
	return search, counts
}
