// Package ranking reads relevance judgements and TREC runs, and scores rankings as trec_eval does.
package ranking

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"reask/schemas"
)

// Sort puts hits in trec_eval's order: by descending score, and then by descending id.
// trec_eval holds scores as float32, so those that differ only beyond that precision tie.
func Sort(hits []schemas.Hit) {
	slices.SortFunc(hits, func(a, b schemas.Hit) int {
		return cmp.Or(cmp.Compare(float32(b.Score), float32(a.Score)), cmp.Compare(b.ID, a.ID))
	})
}

// IDs returns the ids of hits, in their order.
func IDs(hits []schemas.Hit) []string { return schemas.Output{Hits: hits}.Ranked() }

// Relevant gives the ids of the passages whose grade is 1 or more.
func Relevant(judgements []schemas.Judgement) []string {
	var ids []string
	for _, judgement := range judgements {
		if judgement.Grade > 0 {
			ids = append(ids, judgement.Passage)
		}
	}
	return ids
}

// NDCG is trec_eval's ndcg_cut, from 0 to 1. A passage's gain is its grade, or 0 if that is negative.
// It scores the ranking that AsJudged gives, as Recall and ReciprocalRank do.
func NDCG(ids []string, judgements []schemas.Judgement, k int) float64 {
	top := first(AsJudged(ids, Relevant(judgements)), k)
	var gained float64
	var grades []int
	for _, judgement := range judgements {
		if judgement.Grade <= 0 {
			continue
		}
		grades = append(grades, judgement.Grade)
		rank := slices.Index(top, judgement.Passage) + 1
		if rank > 0 {
			gained += discounted(judgement.Grade, rank)
		}
	}
	if gained == 0 {
		return 0
	}

	slices.Sort(grades)
	slices.Reverse(grades)
	var ideal float64
	for i, grade := range first(grades, k) {
		ideal += discounted(grade, i+1)
	}
	return min(gained/ideal, 1) // the two sums round differently
}

func discounted(grade, rank int) float64 { return float64(grade) / math.Log2(float64(rank+1)) }

func first[Item any](items []Item, k int) []Item { return items[:min(len(items), max(k, 0))] }

// Recall is the share of the relevant passages that are among the first k ids. It is 0 if none is relevant.
func Recall(ids []string, judgements []schemas.Judgement, k int) float64 {
	relevant := Relevant(judgements)
	top := first(AsJudged(ids, relevant), k)
	found := 0
	for _, id := range relevant {
		if slices.Contains(top, id) {
			found++
		}
	}
	return float64(found) / float64(max(len(relevant), 1))
}

// ReciprocalRank is 1 over the rank of the first relevant id, or 0 if none of the ids is relevant.
func ReciprocalRank(ids []string, judgements []schemas.Judgement) float64 {
	rank := FirstRank(ids, Relevant(judgements))
	if rank == 0 {
		return 0
	}
	return 1 / float64(rank)
}

// Metrics gives one turn's ndcg@10, recall@5, recall@10 and mrr, from 0 to 100.
func Metrics(ids []string, judgements []schemas.Judgement) map[string]float64 {
	return map[string]float64{
		"ndcg@10":   100 * NDCG(ids, judgements, 10),
		"recall@5":  100 * Recall(ids, judgements, 5),
		"recall@10": 100 * Recall(ids, judgements, 10),
		"mrr":       100 * ReciprocalRank(ids, judgements),
	}
}

// Summary is the score of a whole run.
type Summary struct {
	Metrics  map[string]float64 // the mean of Metrics over the judged turns; empty if there are none
	Judged   int                // turns with a judgement of any grade
	Missing  []string           // judged turns without results, which score 0; sorted
	Unjudged []string           // turns of the run without a judgement, which are left out; sorted
}

// Mean scores a run as trec_eval -c does. Both maps are by turn id, and the hits may be in any order.
func Mean(run map[string][]schemas.Hit, judgements map[string][]schemas.Judgement) Summary {
	summary := Summary{Metrics: map[string]float64{}}
	for _, turn := range slices.Sorted(maps.Keys(judgements)) {
		if len(judgements[turn]) == 0 {
			continue
		}
		summary.Judged++
		hits := slices.Clone(run[turn])
		if len(hits) == 0 {
			summary.Missing = append(summary.Missing, turn)
		}
		Sort(hits)
		for name, score := range Metrics(IDs(hits), judgements[turn]) {
			summary.Metrics[name] += score
		}
	}
	for name := range summary.Metrics {
		summary.Metrics[name] /= float64(summary.Judged)
	}
	for _, turn := range slices.Sorted(maps.Keys(run)) {
		if len(judgements[turn]) == 0 {
			summary.Unjudged = append(summary.Unjudged, turn)
		}
	}
	return summary
}
