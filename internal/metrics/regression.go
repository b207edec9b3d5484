package metrics

import (
	"math"
	"slices"

	"reask/schemas"
)

// NewRegression compares the pairs. GiveGateVerdicts fills in the rest.
func NewRegression(pairs []Pair, seed uint64) schemas.Regression {
	r := schemas.Regression{Comparison: Compare(pairs, seed)}
	r.Before, r.Score = meanScores(pairs)
	// Abstaining on every turn keeps much of a score where many have no answer.
	answerable := slices.DeleteFunc(slices.Clone(pairs), func(p Pair) bool { return p.AnswerType == noneType })
	switch {
	case halved(r.Before, r.Score):
		r.Collapse = schemas.CollapseOverall
	case halved(meanScores(answerable)):
		r.Collapse = schemas.CollapseAnswerable
	}

	// Let each dialogue lose its summed score b with a small chance f, among N turns in all.
	// Then the drop is f·Σb/N, and its variance is f·Σb²/N².
	var sum, squares float64
	for _, dialogue := range sumByDialogue(pairs) {
		sum += dialogue.baseline
		squares += dialogue.baseline * dialogue.baseline
	}
	if sum > 0 {
		r.DropVariance = squares / sum / float64(len(pairs))
	}
	return r
}

func meanScores(pairs []Pair) (baseline, candidate float64) {
	for _, pair := range pairs {
		baseline += pair.Baseline
		candidate += pair.Candidate
	}
	count := float64(max(len(pairs), 1))
	return baseline / count, candidate / count
}

// halved is true if over half of a score is lost. Under one point, that is chance.
func halved(before, after float64) bool { return Beats(before/2, after) && before-after > 1 }

// GiveGateVerdicts is GiveVerdicts for the systems at one gate. One that collapsed hurts, or else is unusable.
func GiveGateVerdicts(family []*schemas.Regression, margin float64) {
	comparisons := make([]*schemas.Comparison, len(family))
	for i, r := range family {
		comparisons[i] = &r.Comparison
	}
	GiveVerdicts(comparisons, margin)
	for _, r := range family {
		r.Missable = missable(r, len(family), margin)
		if r.Collapse == schemas.CollapseUnusable {
			r.Verdict = schemas.Unusable
		} else if r.Collapse != "" {
			r.Verdict = schemas.Hurts
		}
	}
}

// missable is larger than Detectable, which takes a drop to be as even as tonight's changes. A real
// one brings a variance of its own, so it is the d at which d = k·√(Error² + DropVariance·d).
func missable(r *schemas.Regression, family int, margin float64) *float64 {
	if r.Same {
		return new(0.0)
	}
	k := errorsToDetect(r.Dialogues, family)
	half := k * k * r.DropVariance / 2
	drop := max(half+math.Hypot(half, k*r.Error), margin, -r.Low)
	if r.Dialogues < MinDialogues || drop >= r.Before {
		return nil
	}
	return &drop
}

// Passes reports whether a judged system gets through a gate.
// A strict one also wants to rule out a drop beyond the margin.
func Passes(r schemas.Regression, margin float64, strict bool) bool {
	if r.Verdict == schemas.Hurts || r.Verdict == schemas.Unusable {
		return false
	}
	return !strict || r.Same || r.Dialogues >= MinDialogues && r.Low >= -margin
}
