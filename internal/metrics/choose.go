package metrics

import (
	"cmp"
	"math"
	"slices"

	"reask/schemas"
)

// Option is a system that a team could use.
type Option struct {
	Score float64
	// Eligible is true if the system has been shown to be worth the change from the baseline.
	Eligible bool
	// Cost is compared item by item, and less is cheaper. Among options that cost the same, the higher score wins.
	Cost []float64
}

// Choice names options by their places.
type Choice struct {
	Chosen int // 0, which is the baseline, if no option is eligible
	Best   int // by its score
	// MostLoss bounds by how much the truly best option beats the chosen one. It is nil on too few dialogues.
	MostLoss *float64
}

// Choose takes the cheapest of the eligible options that cannot be told from the best. The first option is the
// baseline. pairsOf sets any two options side by side.
func Choose(options []Option, margin float64, pairsOf func(baseline, candidate int) []Pair) (choice Choice) {
	var eligible []int
	for i, option := range options {
		if option.Score > options[choice.Best].Score {
			choice.Best = i
		}
		if option.Eligible {
			eligible = append(eligible, i)
		}
	}
	if len(eligible) > 0 {
		byScore := func(a, b int) int { return cmp.Compare(options[b].Score, options[a].Score) }
		highest := slices.MinFunc(eligible, byScore)
		// No correction for the number of options applies here, since a chance difference only costs some money.
		near := slices.DeleteFunc(eligible, func(i int) bool {
			low, high := leadOf(pairsOf(i, choice.Best)).bounds(alpha / 2)
			return i != highest && low > 0 && high > margin
		})
		choice.Chosen = slices.MinFunc(near, func(a, b int) int {
			return cmp.Or(slices.Compare(options[a].Cost, options[b].Cost), byScore(a, b))
		})
	}
	choice.MostLoss = mostLoss(len(options), choice.Chosen, pairsOf)
	return choice
}

// mostLoss is the largest upper bound of any other option's lead over the chosen one.
//
// The choice was made on the same data, so the bound must hold whichever option is chosen. It does if the true best's
// lead over each of the others is within its bound (Hsu 1984), so Bonferroni's correction is for that many.
func mostLoss(options, chosen int, pairsOf func(baseline, candidate int) []Pair) *float64 {
	most := 0.0
	for other := range options {
		if other == chosen {
			continue
		}
		lead := leadOf(pairsOf(chosen, other))
		if lead.dialogues < MinDialogues {
			return nil
		}
		_, high := lead.bounds(alpha / 2 / float64(options-1))
		most = max(most, high)
	}
	return &most
}

// lead is a candidate's mean gain, with a standard error that takes whole dialogues as its draws.
type lead struct {
	mean, standardError float64
	dialogues           int
}

func leadOf(pairs []Pair) lead {
	sums := sumByDialogue(pairs)
	if len(sums) < 2 {
		return lead{standardError: math.Inf(1), dialogues: len(sums)}
	}
	turns, n := float64(len(pairs)), float64(len(sums))
	var mean, squares float64
	for _, sum := range sums {
		mean += sum.gain / turns
	}
	for _, sum := range sums {
		residual := sum.gain - mean*sum.turns
		squares += residual * residual
	}
	return lead{mean, math.Sqrt(squares*n/(n-1)) / turns, len(sums)}
}

// bounds are each passed by the true lead with the chance tail.
func (l lead) bounds(tail float64) (low, high float64) {
	t, _ := studentsT(l.dialogues)
	reach := t.Quantile(1-tail) * l.standardError
	return l.mean - reach, l.mean + reach
}

// usefulDialogues is what to ask for where the data is too little to tell how much it would take.
const usefulDialogues = 50

// DialoguesToSettle estimates how many dialogues would show that an inconclusive system helps, or else that it gains
// under the margin. It takes the measured change for the true one, and rounds up to two digits.
func DialoguesToSettle(c schemas.Comparison, margin float64) int {
	if c.Detectable == nil {
		return max(usefulDialogues, 2*c.Dialogues)
	}
	distance := max(c.Delta, margin-c.Delta, 0.5)
	ratio := *c.Detectable / distance
	needed := float64(c.Dialogues) * max(1.5, ratio*ratio)
	unit := math.Pow(10, math.Floor(math.Log10(needed))-1)
	return int(math.Ceil(needed/unit) * unit)
}
