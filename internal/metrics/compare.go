package metrics

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"
)

// The verdicts that Judge gives.
const (
	Equivalent   = "equivalent"
	Helps        = "helps"
	Hurts        = "hurts"
	Inconclusive = "inconclusive"
)

const (
	alpha     = 0.05
	resamples = 10_000
	// minDialogues is the fewest for which the bootstrap's interval is trusted.
	minDialogues = 10
)

// Pair is one counted turn as two systems answered it.
type Pair struct {
	DialogueID          string
	Baseline, Candidate float64 // F1, from 0 to 100
	Same                bool    // both predicted the same text
}

// Comparison is the difference in F1 between a candidate and a baseline.
type Comparison struct {
	Delta     float64 `json:"delta"`   // the candidate's mean minus the baseline's
	Low       float64 `json:"ci_low"`  // the 95% interval of Delta
	High      float64 `json:"ci_high"` // its upper end
	P         float64 `json:"p"`       // two-sided, before Holm's correction
	Dialogues int     `json:"dialogues"`
	Same      bool    `json:"-"` // every prediction is the same
	Verdict   string  `json:"verdict"`
}

// Compare runs a paired percentile bootstrap. It resamples whole dialogues,
// because the turns of one succeed and fail together. The result does not
// depend on the order of the pairs. Judge fills in the verdict.
func Compare(pairs []Pair, seed uint64) Comparison {
	if len(pairs) == 0 {
		return Comparison{P: 1}
	}
	dialogues := sumByDialogue(pairs)
	total := 0.0
	for _, dialogue := range dialogues {
		total += dialogue.gain
	}

	random := rand.New(rand.NewPCG(seed, resamples))
	deltas := make([]float64, resamples)
	for i := range deltas {
		var gain, turns float64
		for range dialogues {
			drawn := dialogues[random.IntN(len(dialogues))]
			gain += drawn.gain
			turns += drawn.turns
		}
		deltas[i] = gain / turns
	}
	slices.Sort(deltas)

	// Gains that cancel leave a rounding error, which must count as zero.
	const rounding = 1e-9
	atMostZero := sort.SearchFloat64s(deltas, rounding)
	atLeastZero := resamples - sort.SearchFloat64s(deltas, -rounding)
	const tail = int(resamples * alpha / 2)
	return Comparison{
		Delta: total / float64(len(pairs)),
		Low:   deltas[tail-1],
		High:  deltas[resamples-tail],
		// The added one keeps a finite number of draws from claiming p = 0.
		P:         min(1, 2*float64(min(atMostZero, atLeastZero)+1)/(resamples+1)),
		Dialogues: len(dialogues),
		Same:      !slices.ContainsFunc(pairs, func(pair Pair) bool { return !pair.Same }),
	}
}

// dialogueSum is the candidate's gain summed over the turns of a dialogue.
type dialogueSum struct{ gain, turns float64 }

// sumByDialogue sorts first, so that neither the draws nor the rounding of the
// sums depend on the order of the pairs.
func sumByDialogue(pairs []Pair) []dialogueSum {
	pairs = slices.SortedFunc(slices.Values(pairs), func(a, b Pair) int {
		return cmp.Or(cmp.Compare(a.DialogueID, b.DialogueID), cmp.Compare(a.Candidate-a.Baseline, b.Candidate-b.Baseline))
	})
	var sums []dialogueSum
	for i, pair := range pairs {
		if i == 0 || pair.DialogueID != pairs[i-1].DialogueID {
			sums = append(sums, dialogueSum{})
		}
		sum := &sums[len(sums)-1]
		sum.gain += pair.Candidate - pair.Baseline
		sum.turns++
	}
	return sums
}

// Judge gives each comparison of a family its verdict: Equivalent if the
// interval lies within the margin of zero, else Helps or Hurts if the
// difference is significant after Holm's correction, else Inconclusive. Under
// ten dialogues it is Inconclusive, unless the predictions are the same.
func Judge(comparisons []*Comparison, margin float64) {
	// A p-value that is not trusted must not lower the bar for the others.
	trustedP := func(c *Comparison) float64 {
		if c.Dialogues < minDialogues {
			return 1
		}
		return c.P
	}
	ranked := slices.SortedStableFunc(slices.Values(comparisons), func(a, b *Comparison) int {
		return cmp.Compare(trustedP(a), trustedP(b))
	})
	significant := true // Holm's procedure stops at the first failure
	for rank, c := range ranked {
		significant = significant && trustedP(c) <= alpha/float64(len(ranked)-rank)
		switch {
		case c.Same, c.Dialogues >= minDialogues && -margin <= c.Low && c.High <= margin:
			c.Verdict = Equivalent
		case significant && c.Delta > 0:
			c.Verdict = Helps
		case significant && c.Delta < 0:
			c.Verdict = Hurts
		default:
			c.Verdict = Inconclusive
		}
	}
}
