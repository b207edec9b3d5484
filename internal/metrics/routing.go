package metrics

import (
	"cmp"
	"slices"

	"reask/schemas"
)

// RoutedTurn is a scored follow-up: as it was asked (Baseline), as it was rewritten (Candidate),
// and what a router made of it.
type RoutedTurn struct {
	Pair
	Expected float64 // the gain
	Sent     bool
}

// curveSteps is how many steps a routing curve takes from no calls to all.
const curveSteps = 20

// MeasureRouting sets a router against skipping none of the turns, and against skipping as many at random.
// There must be some.
func MeasureRouting(turns []RoutedTurn, seed uint64) schemas.Routing {
	n := float64(len(turns))
	var share, meanGain, score float64
	for _, turn := range turns {
		meanGain += turn.gain() / n
		score += (turn.Baseline + indicator(turn.Sent)*turn.gain()) / n
		share += indicator(turn.Sent) / n
	}

	// Skipping at random earns share × meanGain on average, so the router's lead is the covariance of
	// being sent with the gain. With both centred, the interval also covers the chance in those two means.
	var random, always []Pair
	for _, turn := range turns {
		lead := (indicator(turn.Sent) - share) * (turn.gain() - meanGain)
		random = append(random, Pair{DialogueID: turn.DialogueID, Candidate: lead})
		always = append(always, Pair{DialogueID: turn.DialogueID, Candidate: (indicator(turn.Sent) - 1) * turn.gain()})
	}
	againstRandom := Compare(random, seed)
	return schemas.Routing{
		Dialogues:     againstRandom.Dialogues,
		FollowUps:     len(turns),
		CallRate:      100 * share,
		Score:         score,
		AgainstRandom: againstRandom.Difference,
		AgainstAlways: Compare(always, seed).Difference,
		Curve:         routingCurve(turns),
	}
}

func (t RoutedTurn) gain() float64 { return t.Candidate - t.Baseline }

func routingCurve(turns []RoutedTurn) []float64 {
	turns = slices.SortedStableFunc(slices.Values(turns), func(a, b RoutedTurn) int {
		return cmp.Compare(b.Expected, a.Expected)
	})
	curve := make([]float64, curveSteps+1)
	for step := range curve {
		sent := (step*len(turns) + curveSteps/2) / curveSteps
		for i, turn := range turns {
			if i < sent {
				curve[step] += turn.Candidate / float64(len(turns))
			} else {
				curve[step] += turn.Baseline / float64(len(turns))
			}
		}
	}
	return curve
}
