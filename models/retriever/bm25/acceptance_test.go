//go:build acceptance

package bm25_test

import (
	"math"
	"slices"
	"testing"

	"reask/internal/datasets/datasetstest"
	"reask/models/retriever/bm25/bm25test"
	"reask/schemas"
)

func TestParityWithBM25sOnOurTerms(t *testing.T) {
	peer := bm25test.Peer{Root: datasetstest.Root(t), K1: 0.9, B: 0.4, Depth: 10}
	isSame := func(a, b schemas.Hit) bool { return math.Abs(a.Score/b.Score-1) < 1e-5 }
	for _, set := range realSets {
		passages := set.passages(t)
		index := open(t, build(t, passages), peer.K1, peer.B)
		var queries []string
		for _, file := range set.queries {
			for _, query := range set.read(t, file) {
				queries = append(queries, query.Text)
			}
		}
		want, err := peer.Search(t.Context(), stream(passages), queries)
		must(t, err)
		for i, query := range queries {
			// Rounding may swap two passages that all but tie, so each of theirs is looked for further down too.
			got := search(t, index, query, 100)
			isMissing := func(theirs schemas.Hit) bool {
				return !slices.ContainsFunc(got, func(ours schemas.Hit) bool {
					return ours.ID == theirs.ID && isSame(ours, theirs)
				})
			}
			first := got[:min(len(got), peer.Depth)]
			if !slices.EqualFunc(first, want[i], isSame) || slices.ContainsFunc(want[i], isMissing) {
				t.Errorf("%s: %q finds %v, and bm25s %v", set.name, query, first, want[i])
			}
		}
	}
}
