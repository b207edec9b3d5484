package retriever

import (
	"context"
	"fmt"
	"io"
	"iter"

	"reask/internal/parallel"
	"reask/internal/store"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/retriever/bm25"
	"reask/schemas"
)

// BM25 searches the index that a stage has built of a corpus.
type BM25 struct {
	ranked
	K1 float64 `json:"k1"`
	B  float64 `json:"b"`
}

// DefaultBM25 has the settings of Anserini and BEIR.
func DefaultBM25() BM25 { return BM25{K1: 0.9, B: 0.4} }

func init() { models.Register(BM25{}) }

// Kind implements models.Spec.
func (BM25) Kind() (string, int) { return schemas.BM25, 1 }

// OpenConsumer implements models.ConsumerSpec.
func (s BM25) OpenConsumer(env models.Env) (models.Consumer, error) { return s.Open(env) }

// Open implements Spec.
func (s BM25) Open(env models.Env) (Retriever, error) {
	index, err := loaded.Shared(fmt.Sprint(env.Index, " ", s.K1, " ", s.B), func() (*bm25.Index, error) {
		path, err := store.Local(store.Join(env.Index, schemas.IndexFile))
		if err != nil {
			return nil, err
		}
		return bm25.Open(path, s.K1, s.B)
	})
	return func(ctx context.Context, request Request) (found Found, err error) {
		found.Ranks = make([]int, len(request.Relevant))
		parallel.Each(len(request.Relevant), func(i int) {
			found.Ranks[i] = index.Rank(request.Queries[i].Question, request.Relevant[i])
		})
		if request.Depth > 0 {
			found.Hits, err = index.Search(ctx, request.texts(), request.Depth)
		}
		return found, err
	}, err
}

// Index writes the file that BM25 searches.
func Index(ctx context.Context, passages iter.Seq2[schemas.Passage, error], path string) error {
	return store.Write(path, func(out io.Writer) error { return bm25.Build(ctx, passages, out) })
}
