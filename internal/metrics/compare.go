package metrics

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"reask/schemas"
)

const (
	alpha     = 0.05
	power     = 0.8 // the chance of finding a difference that counts as detectable
	resamples = 10_000
	// MinDialogues is the fewest for which the bootstrap's interval is trusted.
	MinDialogues = 10
)

// Compare runs a paired bootstrap. It resamples whole dialogues, because the
// turns of one succeed and fail together. The result does not depend on the
// order of the pairs. GiveVerdicts fills in the verdict.
func Compare(pairs []Pair, seed uint64) schemas.Comparison { return bootstrap(pairs, resamples, seed) }

// bootstrap gives an expanded percentile interval (Hesterberg 2015). The plain one
// is too narrow on a few dozen dialogues, as a z interval is where a t interval
// is due, so its percentiles move out by just that much.
func bootstrap(pairs []Pair, draws int, seed uint64) schemas.Comparison {
	if len(pairs) == 0 {
		return schemas.Comparison{P: 1}
	}
	dialogues := sumByDialogue(pairs)
	total := 0.0
	for _, dialogue := range dialogues {
		total += dialogue.gain
	}

	random := rand.New(rand.NewPCG(seed, resamples))
	deltas := make([]float64, draws)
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

	t, narrowness := studentsT(len(dialogues))
	share := distuv.UnitNormal.CDF(t.Quantile(alpha/2) / narrowness)
	tail := max(1, int(math.Round(float64(draws)*share)))
	// Gains that cancel leave a rounding error, which must count as zero.
	const rounding = 1e-9
	atMostZero := sort.SearchFloat64s(deltas, rounding)
	atLeastZero := draws - sort.SearchFloat64s(deltas, -rounding)
	beyond := min(atMostZero, atLeastZero)
	delta := total / float64(len(pairs))
	spread := stat.StdDev(deltas, nil)
	z := -distuv.UnitNormal.Quantile(min(0.5, float64(beyond+1)/float64(draws+1)))
	if beyond == 0 {
		// The draws say only that zero lies past all of them, and their spread says how far. Without
		// this, p has a floor that on few dialogues lies above the bars of Holm's correction.
		z = max(z, math.Abs(delta)/max(spread, rounding))
	}
	return schemas.Comparison{
		Difference: schemas.Difference{Delta: delta, Low: deltas[tail-1], High: deltas[draws-tail]},
		P:          2 * t.CDF(-z*narrowness),
		Error:      spread / narrowness,
		Dialogues:  len(dialogues),
		Same:       !slices.ContainsFunc(pairs, func(pair Pair) bool { return !pair.Same }),
	}
}

// studentsT is the distribution of a mean of this many dialogues. narrowness is
// the bootstrap's spread as a share of the unbiased one.
func studentsT(dialogues int) (t distuv.StudentsT, narrowness float64) {
	n := float64(max(dialogues, 2))
	return distuv.StudentsT{Sigma: 1, Nu: n - 1}, math.Sqrt((n - 1) / n)
}

// dialogueSum is the baseline's score and the candidate's gain, summed over the turns of a dialogue.
type dialogueSum struct{ baseline, gain, turns float64 }

// sumByDialogue sorts first, so that neither the draws nor the rounding of the
// sums depend on the order of the pairs.
func sumByDialogue(pairs []Pair) []dialogueSum {
	type brief struct {
		dialogueID     string
		baseline, gain float64
	}
	turns := make([]brief, len(pairs))
	for i, pair := range pairs {
		turns[i] = brief{pair.DialogueID, pair.Baseline, pair.Candidate - pair.Baseline}
	}
	slices.SortFunc(turns, func(a, b brief) int {
		return cmp.Or(cmp.Compare(a.dialogueID, b.dialogueID), cmp.Compare(a.gain, b.gain))
	})
	var sums []dialogueSum
	for i, turn := range turns {
		if i == 0 || turn.dialogueID != turns[i-1].dialogueID {
			sums = append(sums, dialogueSum{})
		}
		sum := &sums[len(sums)-1]
		sum.baseline += turn.baseline
		sum.gain += turn.gain
		sum.turns++
	}
	return sums
}

// GiveVerdicts gives each comparison of a family its verdict: Equivalent if the
// interval lies within the margin of zero, else Helps or Hurts if the
// difference is significant after Holm's correction, else Inconclusive. Under
// ten dialogues it is Inconclusive, unless the predictions are the same.
func GiveVerdicts(comparisons []*schemas.Comparison, margin float64) {
	// A p-value that is not trusted must not lower the bar for the others.
	trustedP := func(c *schemas.Comparison) float64 {
		if c.Dialogues < MinDialogues {
			return 1
		}
		return c.P
	}
	ranked := slices.SortedStableFunc(slices.Values(comparisons), func(a, b *schemas.Comparison) int {
		return cmp.Compare(trustedP(a), trustedP(b))
	})
	significant := true // Holm's procedure stops at the first failure
	for rank, c := range ranked {
		significant = significant && trustedP(c) <= alpha/float64(len(ranked)-rank)
		if c.Dialogues >= MinDialogues && Beats(c.Error, 0) {
			c.Detectable = new(c.Error * errorsToDetect(c.Dialogues, len(ranked)))
		}
		switch {
		case c.Same, c.Dialogues >= MinDialogues && -margin <= c.Low && c.High <= margin:
			c.Verdict = schemas.Equivalent
		case significant && c.Delta > 0:
			c.Verdict = schemas.Helps
		case significant && c.Delta < 0:
			c.Verdict = schemas.Hurts
		default:
			c.Verdict = schemas.Inconclusive
		}
	}
}

// errorsToDetect is how many standard errors a difference must have, to be found four times
// in five. That is against Holm's first bar, which a lone difference in a family has to clear.
func errorsToDetect(dialogues, family int) float64 {
	t, _ := studentsT(dialogues)
	return t.Quantile(1-alpha/2/float64(family)) + t.Quantile(power)
}
