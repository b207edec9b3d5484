package extension

import (
	"context"
	"slices"
	"strings"

	"reask/models"
	"reask/models/retriever"
	"reask/pipelines"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// This file adds a retriever that wraps any other. An experiment file names it so:
//
//	retrievers:
//	  words: {from: bm25}
//	  full:  {without_stubs: words, least_words: 3}

func init() {
	models.Register(WithoutStubs{})
	pipelines.Retrievers.Register(pipelines.Kind[transforms.Retriever]{
		Name:     "a search without stubs",
		Claims:   pipelines.HasKey("without_stubs"),
		Defaults: func(config.Place) pipelines.Keys[transforms.Retriever] { return &stubKeys{LeastWords: 5} },
	})
}

// stubKeys are the keys of its entry.
type stubKeys struct {
	Retriever  string `yaml:"without_stubs"`
	LeastWords int    `yaml:"least_words" min:"1"`
}

func (k *stubKeys) Build(e pipelines.Entry) transforms.Retriever {
	inner := e.Retriever("without_stubs", k.Retriever)
	spec := WithoutStubs{Retriever: models.Store(inner.Spec), LeastWords: k.LeastWords}
	return transforms.Retriever{Name: e.BareName(), Spec: spec}
}

// WithoutStubs leaves out another retriever's passages that are too short to answer anything.
// reask finds the child's index and model, and the corpus, from these fields.
type WithoutStubs struct {
	Retriever  models.Stored[models.RetrieverSpec] `json:"retriever"`
	LeastWords int                                 `json:"least_words"`
	Corpus     models.Index                        `json:"corpus"`
}

// Kind implements models.Spec.
func (WithoutStubs) Kind() models.Kind {
	return models.Kind{Name: "without stubs", Version: 1, Free: true}
}

// OpenRetriever implements models.RetrieverSpec.
func (s WithoutStubs) OpenRetriever(env models.Env) (models.Retriever, error) {
	inner, err := s.Retriever.Spec.OpenRetriever(env)
	isStub := func(hit schemas.Hit) bool { return len(strings.Fields(hit.Text)) < s.LeastWords }
	return models.SearchFunc(func(ctx context.Context, request models.Request) (models.Found, error) {
		found, err := inner.Search(ctx, models.Request{Queries: request.Queries, Depth: models.Depth})
		if err != nil {
			return found, err
		}
		if err := retriever.AddTexts(env, s.Corpus, found.Hits); err != nil {
			return found, err
		}
		for i, hits := range found.Hits {
			found.Hits[i] = slices.DeleteFunc(hits, isStub)
		}
		return request.Among(found.Hits), nil
	}), err
}
