package fuse_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/internal/ranking"
	"reask/internal/seeded"
	"reask/models"
	"reask/models/modeltest/parity"
	"reask/models/retriever"
	"reask/models/retriever/fuse"
	"reask/models/retriever/retrievertest"
	"reask/schemas"
)

// randomRankings gives ids by query and by search. The searches overlap in part, and differ in length.
func randomRankings(seed uint64, queries, searches, passages int) [][][]string {
	random := seeded.Stream(seed, "rankings")
	rankings := make([][][]string, queries)
	for query := range rankings {
		for range searches {
			var ids []string
			for _, number := range random.Perm(passages)[:1+random.IntN(passages)] {
				ids = append(ids, fmt.Sprint("p", number))
			}
			rankings[query] = append(rankings[query], ids)
		}
	}
	return rankings
}

func fused(rankings [][]string, k int) []schemas.Hit {
	var hits [][]schemas.Hit
	for _, ids := range rankings {
		hits = append(hits, retrievertest.Hits(ids...))
	}
	return fuse.ReciprocalRanks(hits, k)
}

func TestParityOfTinyFusions(t *testing.T) {
	rankings, ks := randomRankings(1, 5, 3, 12), []int{fuse.DefaultK, 0, 7}
	var want [][][][2]any // by k and by query: an id and its score
	parity.Rankings.Expect(t, "fuse", parity.Arguments{"rankings": rankings, "ks": ks}, &want)
	for i, k := range ks {
		for query, ofQuery := range rankings {
			var theirs []schemas.Hit
			for _, hit := range want[i][query] {
				theirs = append(theirs, schemas.Hit{ID: hit[0].(string), Score: hit[1].(float64)})
			}
			ranking.Sort(theirs) // ranx leaves the order of equal scores open
			same := func(a, b schemas.Hit) bool { return a.ID == b.ID && math.Abs(a.Score/b.Score-1) < 1e-7 }
			if ours := fused(ofQuery, k); !slices.EqualFunc(ours, theirs, same) {
				t.Errorf("k %d, query %d: got %v, want %v", k, query, ours, theirs)
			}
		}
	}
}

func TestTheOrderOfTheSearchesChangesNothingAndScoresNeverRise(t *testing.T) {
	for _, rankings := range randomRankings(2, 300, 4, 6) {
		forwards := fused(rankings, fuse.DefaultK)
		slices.Reverse(rankings)
		if backwards := fused(rankings, fuse.DefaultK); !slices.Equal(forwards, backwards) {
			t.Fatalf("%v gives %v, and in the other order %v", rankings, backwards, forwards)
		}
		for i := 1; i < len(forwards); i++ {
			if forwards[i].Score > forwards[i-1].Score {
				t.Fatalf("the scores rise in %v", forwards)
			}
		}
	}
}

func TestAPassageKeepsItsFirstTextAndCountsOnceInEachSearch(t *testing.T) {
	got := fuse.ReciprocalRanks([][]schemas.Hit{
		{{ID: "a"}, {ID: "b", Text: "first"}, {ID: "b"}, {ID: "c"}},
		{{ID: "a", Text: "only"}, {ID: "b", Text: "second"}},
	}, 0)
	want := []schemas.Hit{{ID: "a", Score: 2, Text: "only"}, {ID: "b", Score: 1, Text: "first"}, {ID: "c", Score: 0.25}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFusionHasTextsOnlyIfAllItsSearchesDo(t *testing.T) {
	with, without := retrievertest.Spec{Texts: true}, retrievertest.Spec{}
	if !fuse.Of(1, with, fuse.Of(1, with, with)).Kind().Texts ||
		fuse.Of(1, with, fuse.Of(1, with, without)).Kind().Texts {
		t.Error("the kinds are wrong")
	}
}

func TestARewardHasTheRankThatATestWouldScore(t *testing.T) {
	// Only "both" is in the two searches, each time at rank 50. That puts it first: 2/110 is more than 1/61.
	var specs []models.RetrieverSpec
	for _, search := range []string{"a", "b"} {
		var ids []string
		for rank := 1; rank < 50; rank++ {
			ids = append(ids, fmt.Sprint(search, rank))
		}
		specs = append(specs, retrievertest.Finding(retrievertest.Hits(append(ids, "both")...)...))
	}
	search, _ := retrievertest.Open(t, models.LocalEnv(), fuse.Of(fuse.DefaultK, specs...))
	found, err := search.Search(t.Context(), models.Request{
		Queries: make([]schemas.Query, 3), Depth: 1, Relevant: [][]string{{"both"}, {"a49"}, {"none"}},
	})
	if err != nil || !slices.Equal(found.Ranks, []int{1, 99, 0}) || len(found.Hits[0]) != 1 {
		t.Errorf("got %v (%v)", found, err)
	}
}

func TestTheSearchesRunAtOnceAndAFailureEndsThemAll(t *testing.T) {
	down := errors.New("the server is down")
	waits := retrievertest.Spec{Search: func(ctx context.Context, _ models.Request) (models.Found, error) {
		<-ctx.Done()
		return models.Found{}, ctx.Err()
	}}
	fails := retrievertest.Spec{Search: func(context.Context, models.Request) (models.Found, error) {
		return models.Found{}, down
	}}
	search, _ := retrievertest.Open(t, models.LocalEnv(), fuse.Of(1, waits, fails))
	if _, err := search.Search(t.Context(), models.Request{Depth: 1}); !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
}

func TestSearchesThatDoNotFitAreCounted(t *testing.T) {
	finding := func(ids ...string) models.RetrieverSpec { return retrievertest.Finding(retrievertest.Hits(ids...)...) }
	for want, other := range map[string]models.RetrieverSpec{
		"":                    finding("c", "a"),
		"use the same ids":    finding("docs/a", "docs/b"),
		"no results from one": finding(),
	} {
		search, counts := retrievertest.Open(t, models.LocalEnv(), fuse.Of(1, finding("a", "b"), other))
		_, err := retriever.Consumer{Retriever: search}.Consume(t.Context(), make([]schemas.Query, 2))
		if err != nil || want == "" && len(counts) > 0 || want != "" && (len(counts) != 1 || counts.Of(want) != 2) {
			t.Errorf("got %v (%v), want 2 of %q", counts, err, want)
		}
	}
}

func TestAChildIsReadAsItsOwnTestWouldReadIt(t *testing.T) {
	tied := retrievertest.Finding(schemas.Hit{ID: "a", Score: 1}, schemas.Hit{ID: "b", Score: 1})
	search, _ := retrievertest.Open(t, models.LocalEnv(), fuse.Of(0, tied, retrievertest.Finding()))
	request := models.Request{Queries: make([]schemas.Query, 1), Depth: 2}
	found, err := search.Search(t.Context(), request)
	want := [][]schemas.Hit{{{ID: "b", Score: 1}, {ID: "a", Score: 0.5}}}
	if err != nil || !reflect.DeepEqual(found.Hits, want) {
		t.Errorf("got %v (%v), want %v", found.Hits, err, want)
	}

	silent := func(context.Context, models.Request) (models.Found, error) { return models.Found{}, nil }
	for want, child := range map[string]models.RetrieverSpec{
		"scores rise":             retrievertest.Finding(schemas.Hit{ID: "a"}, schemas.Hit{ID: "b", Score: 1}),
		"0 results for 1 queries": retrievertest.Spec{Search: silent},
	} {
		search, _ := retrievertest.Open(t, models.LocalEnv(), fuse.Of(0, tied, child))
		if _, err := search.Search(t.Context(), request); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
