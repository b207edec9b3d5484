package ranking

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"reask/schemas"
)

// This file decides what orders a run, whose numbers may be scores, distances or ranks.

// results is one turn's rows of a run, in the file's order.
type results struct {
	turn  string
	hits  []schemas.Hit
	ranks []float64 // NaN where the file has none
	lines []int
}

// steps counts how the score moves from each of a turn's results to the next.
type steps struct{ rises, falls, ties int }

func (s *steps) add(from, to float64) {
	switch {
	case to > from:
		s.rises++
	case to < from:
		s.falls++
	default:
		s.ties++
	}
}

// addByRank counts the steps of a turn in the order of its ranks. It reports whether any of them rises.
func (s *steps) addByRank(r *results) bool {
	order := make([]int, len(r.hits))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(r.ranks[a], r.ranks[b]) })
	before := s.rises
	for i := 1; i < len(order); i++ {
		if from, to := order[i-1], order[i]; r.ranks[from] < r.ranks[to] {
			s.add(r.hits[from].Score, r.hits[to].Score)
		}
	}
	return s.rises > before
}

// followRanks turns distances into scores, and names any other contradiction between a run's scores and its ranks.
func followRanks(path string, turns []*results) (notes []string) {
	var moves steps
	var contradicting []string
	for _, r := range turns {
		if moves.addByRank(r) {
			contradicting = append(contradicting, r.turn)
		}
	}
	switch {
	case moves.rises == 0:
		return nil
	case moves.falls == 0 && moves.rises > moves.ties:
		negate(turns)
		return []string{path + ": the scores rise with the rank, so they are read as distances: the lowest is first"}
	}
	return []string{fmt.Sprintf("%s: in %d of %d turns, such as %.80q, a score rises with the rank. "+
		"The scores decide the order, as in trec_eval; if the ranks should, remove the scores",
		path, len(contradicting), len(turns), contradicting[0])}
}

func negate(turns []*results) {
	for _, r := range turns {
		for i := range r.hits {
			r.hits[i].Score = -r.hits[i].Score
		}
	}
}

// readThirdColumn orders a run that has three columns and no header. MS MARCO's has ranks there, and others scores.
func readThirdColumn(path string, turns []*results) (notes []string, err error) {
	var moves steps
	areWhole, areRanks := true, true
	for _, r := range turns {
		numbers := make([]float64, len(r.hits))
		for i, hit := range r.hits {
			numbers[i] = hit.Score
			areWhole = areWhole && hit.Score == math.Trunc(hit.Score)
			if i > 0 {
				moves.add(numbers[i-1], numbers[i])
			}
		}
		slices.Sort(numbers)
		areRanks = areRanks && (numbers[0] == 0 || numbers[0] == 1) && len(slices.Compact(numbers)) == len(r.hits)
	}
	switch {
	case areWhole && areRanks && (moves.rises > 0 || moves.falls == 0):
		negate(turns)
		return []string{path + ": there is no header, so the third column is read as ranks"}, nil
	case moves.rises == 0 && (moves.falls > 0 || !areWhole):
		return []string{path + ": there is no header, so the third column is read as scores"}, nil
	}
	return nil, fmt.Errorf("%s: the third column is neither ranks from 1 nor scores that fall; "+
		"name it in a header, as in: qid, pid, and then rank, score or distance", path)
}
