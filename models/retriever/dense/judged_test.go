package dense_test

import (
	"fmt"
	"testing"

	"reask/internal/ranking"
	"reask/models/retriever/dense"
)

func TestTheRankOfADocumentIsThatAmongTheDocumentsOfAWholeSearch(t *testing.T) {
	var rows []dense.Row
	for i, vector := range vectors("passages", 300) {
		rows = append(rows, dense.Row{ID: fmt.Sprint("d", i%70, "#", i), Vector: vector})
	}
	index := &dense.Index{}
	must(t, index.Add(rows))
	queries := vectors("queries", 20)
	relevant := make([][]string, len(queries))
	for i := range relevant {
		relevant[i] = []string{fmt.Sprint("d", i)}
	}
	relevant[0] = []string{rows[5].ID} // a passage's rank is still among passages
	ranks, err := index.Ranks(t.Context(), queries, relevant)
	must(t, err)
	for i, query := range queries {
		if want := ranking.FirstRank(ranking.IDs(searchByHand(rows, query)), relevant[i]); ranks[i] != want {
			t.Errorf("query %d finds %v at %d, want %d", i, relevant[i], ranks[i], want)
		}
	}
}
