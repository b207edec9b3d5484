package dense_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"
	"testing"

	"reask/internal/seeded"
	"reask/models/retriever/dense"
	"reask/schemas"
)

func product(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// vectors gives many that are equal, and many that differ by less than a float32 product resolves.
func vectors(name string, count int) (all [][]float32) {
	stream := seeded.Stream(0, name)
	for i := range count {
		vector := make([]float32, 19)
		for d := range vector {
			vector[d] = float32(stream.NormFloat64())
		}
		if i%3 > 0 {
			vector = slices.Clone(all[stream.IntN(i)])
		}
		if i%3 == 2 {
			d := stream.IntN(len(vector))
			vector[d] = math.Nextafter32(vector[d], 0)
		}
		all = append(all, vector)
	}
	return all
}

func searchByHand(rows []dense.Row, query []float32) (hits []schemas.Hit) {
	for _, row := range rows {
		hits = append(hits, schemas.Hit{ID: row.ID, Score: product(query, row.Vector)})
	}
	sort.Slice(hits, func(a, b int) bool {
		return hits[a].Score > hits[b].Score || hits[a].Score == hits[b].Score && hits[a].ID > hits[b].ID
	})
	return hits
}

func build(t *testing.T, count int) (index *dense.Index, rows []dense.Row) {
	for i, vector := range vectors("passages", count) {
		rows = append(rows, dense.Row{ID: fmt.Sprint(i), Vector: vector})
	}
	index = &dense.Index{}
	for block := range slices.Chunk(rows, 1500) {
		must(t, index.Add(block))
	}
	return index, rows
}

func holdToPlainLoop(t *testing.T, index *dense.Index, rows []dense.Row, queries [][]float32, k int) {
	var want [][]schemas.Hit
	var ids [][]string
	var wantRanks []int
	for i, query := range queries {
		all := searchByHand(rows, query)
		place := i * i * 37 % len(all)
		want = append(want, all[:min(k, len(all))])
		ids = append(ids, []string{all[len(all)-1].ID, "absent", all[place].ID})
		wantRanks = append(wantRanks, place+1)
	}
	ids[1], wantRanks[1] = []string{"absent"}, 0

	got, err := index.Search(t.Context(), queries, k)
	if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("the best %d differ from those of a plain loop (%v)", k, err)
	}
	ranks, err := index.Ranks(t.Context(), queries, ids)
	if err != nil || !slices.Equal(ranks, wantRanks) {
		t.Errorf("got the ranks %v (%v), want %v", ranks, err, wantRanks)
	}
}

func TestSearchAndRanksEqualAPlainLoopFromManyGoroutines(t *testing.T) {
	index, rows := build(t, 9000) // three chunks
	var group sync.WaitGroup
	for _, k := range []int{1, 10, 5000, math.MaxInt} {
		group.Go(func() { holdToPlainLoop(t, index, rows, vectors(fmt.Sprint(k), 8), k) })
	}
	group.Wait()
	if index.Len() != len(rows) {
		t.Errorf("the index has %d passages", index.Len())
	}
}

func TestManyQueriesAreSearchedInChunks(t *testing.T) {
	index, rows := build(t, 50)
	holdToPlainLoop(t, index, rows, append(vectors("queries", 600), make([]float32, 19)), 3)
}

func TestIndexRefusesWhatWouldMisrank(t *testing.T) {
	var index dense.Index
	search := func(ctx context.Context, k int, query ...float32) error {
		_, err := index.Search(ctx, [][]float32{query}, k)
		return err
	}
	add := func(id string, vector ...float32) error { return index.Add([]dense.Row{{ID: id, Vector: vector}}) }
	wantError(t, search(t.Context(), 1, 1, 2), "no passages")
	wantError(t, add("a"), "is empty")
	must(t, add("a", 1, 2))
	wantError(t, add("a", 2, 1), `two passages have the id "a"`)
	wantError(t, add("b", 1), `passage "b": its vector has 1 dimensions`)
	wantError(t, add("b", 1, float32(math.NaN())), "not finite")
	wantError(t, search(t.Context(), 1, 1, 2, 3), "query 1: its vector has 3 dimensions")
	wantError(t, search(t.Context(), 0, 1, 2), "at least one")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, search(ctx, 1, 1, 2), "canceled")
}
