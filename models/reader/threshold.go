package reader

import (
	"cmp"
	"math"
	"slices"

	"reask/internal/metrics"
	"reask/schemas"
)

// bestThreshold finds the threshold for "no answer" that gives these guesses the
// highest official F1, and returns both. Among equals it prefers the nearest to 0.
//
// A briefly trained reader abstains far too often at 0, which also leaves a
// rewriter little reward to learn from.
func bestThreshold(questions []schemas.Question, guesses []guess) (threshold, f1 float64) {
	type choice struct{ doubt, gain float64 } // gain: F1 of answering, less that of abstaining
	var choices []choice
	sum, counted := 0.0, 0
	for i, q := range questions {
		abstaining := metrics.ScoreTurn(q.Turn, q.Format.NoAnswer())
		if !abstaining.Counted {
			continue
		}
		sum += abstaining.F1
		counted++
		if doubt := guesses[i].doubt(); !math.IsInf(doubt, 1) { // else the passage is empty
			choices = append(choices, choice{doubt, metrics.ScoreTurn(q.Turn, guesses[i].text).F1 - abstaining.F1})
		}
	}
	slices.SortFunc(choices, func(a, b choice) int { return cmp.Compare(a.doubt, b.doubt) })

	// Raising the threshold past each doubt in turn answers one more question.
	best, low := math.Inf(-1), math.Inf(-1)
	for _, next := range append(choices, choice{doubt: math.Inf(1)}) {
		if candidate := between(low, next.doubt); low < next.doubt {
			const rounding = 1e-9
			if sum > best+rounding || sum > best-rounding && math.Abs(candidate) < math.Abs(threshold) {
				threshold, best = candidate, sum
			}
		}
		sum, low = sum+next.gain, next.doubt
	}
	return threshold, 100 * best / float64(max(counted, 1))
}

// between picks a threshold from low up to high, either of which may be infinite.
func between(low, high float64) float64 {
	switch {
	case low <= 0 && 0 < high:
		return 0
	case math.IsInf(low, 0):
		return high - 1
	case math.IsInf(high, 0):
		return low + 1
	default:
		return (low + high) / 2
	}
}
