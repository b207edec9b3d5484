//go:build acceptance

package rerank_test

import (
	"strings"
	"testing"

	"reask/internal/hub"
	"reask/models/modeltest/parity"
	"reask/models/retriever/rerank"
)

func TestParityWithCrossEncoder(t *testing.T) {
	model, err := hub.Resolve(t.Context(), rerank.Example)
	must(t, err)
	dir, err := hub.Fetch(t.Context(), model, nil)
	must(t, err)
	must(t, hub.FetchModules(t.Context(), model))

	const treatment = "Throat cancer\nIt is treated by radiation, or by surgery if that fails. "
	queries := []string{
		"How is throat cancer treated?", "Crème brûlée, 東京 and naïve 🙂 users", "",
		strings.Repeat("The history goes on. ", 70) + "And how is it treated?",
	}
	passages := []string{
		treatment, "東京 has 14 million people.", "", strings.Repeat(treatment, 30), strings.Repeat(treatment, 50),
	}
	var pairs []rerank.Pair
	for _, query := range queries {
		for _, passage := range passages {
			pairs = append(pairs, pair(query, passage))
		}
	}
	holdToLibrary(t, dir, pairs, parity.Rankings.Ask)
}
