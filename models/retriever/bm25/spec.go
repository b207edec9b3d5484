package bm25

import (
	"context"
	"fmt"
	"io"
	"iter"

	"reask/internal/parallel"
	"reask/internal/shared"
	"reask/internal/store"
	"reask/models"
	"reask/schemas"
)

func init() {
	models.Register(Spec{})
	models.Register(indexer{})
}

// Spec is BM25 as a retriever. Start from Default.
type Spec struct {
	K1    float64      `json:"k1"`
	B     float64      `json:"b"`
	Index models.Index `json:"index"`
}

// Default has the settings of Anserini and BEIR.
func Default() Spec {
	return Spec{K1: 0.9, B: 0.4, Index: models.Index{By: models.Store[models.Indexer](indexer{})}}
}

// Kind implements models.Spec.
func (Spec) Kind() models.Kind { return models.Kind{Name: schemas.BM25, Version: 1} }

// OpenRetriever implements models.RetrieverSpec.
func (s Spec) OpenRetriever(env models.Env) (models.Retriever, error) {
	return models.SearchFunc(func(ctx context.Context, request models.Request) (found models.Found, err error) {
		index, err := s.Open(env.Index(s.Index))
		if err != nil {
			return found, err
		}
		found.Ranks = make([]int, len(request.Relevant))
		parallel.Each(len(request.Relevant), func(i int) {
			found.Ranks[i] = index.Rank(request.Queries[i].Question, request.Relevant[i])
		})
		if request.Depth > 0 {
			found.Hits, err = index.Search(ctx, request.Texts(), request.Depth)
		}
		return found, err
	}), nil
}

// Open returns the index in the folder of the spec's Index. A process opens it once, and package shared closes it.
func (s Spec) Open(dir string) (*Index, error) {
	return shared.Get(fmt.Sprint(dir, " ", s.K1, " ", s.B), func() (*Index, error) {
		path, err := store.Local(store.Join(dir, schemas.IndexFile))
		if err != nil {
			return nil, err
		}
		return Open(path, s.K1, s.B)
	})
}

// indexer builds the one index that serves any k1 and b.
type indexer struct{}

func (indexer) Kind() models.Kind { return models.Kind{Name: "bm25 index", Version: Version} }

func (indexer) ByBlock() bool { return false }

func (indexer) WriteIndex(
	ctx context.Context, _ models.Env, passages iter.Seq2[schemas.Passage, error], path string,
) error {
	return store.Write(path, func(out io.Writer) error { return Build(ctx, passages, out) })
}
