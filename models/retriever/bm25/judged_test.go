package bm25_test

import (
	"fmt"
	"testing"

	"reask/internal/ranking"
	"reask/internal/seeded"
)

func TestTheRankOfADocumentIsThatAmongTheDocumentsOfAWholeSearch(t *testing.T) {
	random := seeded.Stream(0, "documents")
	passages := randomCorpus(random, 600, 12)
	for i := range passages {
		passages[i].ID = fmt.Sprint("d", random.IntN(80), "#", i)
	}
	passages[0].ID = "d1#x#1" // which is no passage of d1
	index := open(t, build(t, passages), 0.9, 0.4)
	deepest := 0
	for i := range 80 {
		query, relevant := randomText(random, 4), []string{fmt.Sprint("d", i), "gone"}
		want := ranking.FirstRank(ranking.IDs(search(t, index, query, len(passages))), relevant)
		if got := index.Rank(query, relevant); got != want {
			t.Errorf("%q finds %v at %d, want %d", query, relevant, got, want)
		}
		deepest = max(deepest, want)
	}
	if deepest < 10 {
		t.Errorf("no rank was below %d", deepest)
	}
}
