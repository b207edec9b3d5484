package metrics

import (
	"slices"

	"reask/schemas"
)

// Headroom is the F1 that a reader would have if an oracle picked the best of a
// question and k candidates. Picking the best gains from noise too, so samples of
// a rewriter stand beside edits that mean nothing.
type Headroom struct {
	Questions int       `json:"questions"`
	Original  float64   `json:"original"` // F1 of the questions alone
	Samples   []float64 `json:"samples"`  // for k = 1, 2, ...
	Edits     []float64 `json:"edits"`

	// At the largest k.
	Beyond Difference `json:"beyond_luck"` // samples less edits
	Luck   *float64   `json:"luck"`        // the edits' gain as a percentage of the samples', if those gain
	Ties   float64    `json:"tie_rate"`    // the share of questions whose samples all have the same F1
}

// MeasureHeadroom takes each turn's candidates by its id, the original question first.
func MeasureHeadroom(turns []schemas.Turn, samples, edits map[string][]schemas.Candidate, seed uint64) Headroom {
	most := len(samples[turns[0].ID]) - 1
	h := Headroom{Samples: make([]float64, most), Edits: make([]float64, most)}
	turns = slices.DeleteFunc(slices.Clone(turns), func(turn schemas.Turn) bool { return !ScoreTurn(turn, "").Counted })
	h.Questions = len(turns)
	share := 1 / float64(len(turns))
	var pairs []Pair
	for _, turn := range turns {
		sampled, edited := f1s(samples[turn.ID]), f1s(edits[turn.ID])
		h.Original += share * sampled[0]
		h.Ties += share * 100 * indicator(Tied(sampled[1:]))
		for k := range most {
			h.Samples[k] += share * expectedBest(sampled[0], sampled[1:], k+1)
			h.Edits[k] += share * expectedBest(edited[0], edited[1:], k+1)
		}
		pairs = append(pairs, Pair{DialogueID: turn.DialogueID, Baseline: slices.Max(edited), Candidate: slices.Max(sampled)})
	}
	h.Beyond = Compare(pairs, seed).Difference
	if Beats(h.Samples[most-1], h.Original) {
		h.Luck = new(100 * (h.Edits[most-1] - h.Original) / (h.Samples[most-1] - h.Original))
	}
	return h
}

func f1s(candidates []schemas.Candidate) []float64 {
	scores := make([]float64, len(candidates))
	for i, c := range candidates {
		scores[i] = c.F1
	}
	return scores
}

// expectedBest is the highest of the original and k of the scores, averaged over
// every way to take k. The i-th highest is the best of those taken if none above it was.
func expectedBest(original float64, scores []float64, k int) (mean float64) {
	noneAbove := 1.0
	for i, score := range slices.Backward(slices.Sorted(slices.Values(scores))) {
		taken := min(1, float64(k)/float64(i+1)) // from the i+1 that are left
		mean += noneAbove * taken * max(score, original)
		noneAbove *= 1 - taken
	}
	return mean
}
