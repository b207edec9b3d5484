package metrics

import "reask/schemas"

// AbstentionTally measures how often a reader says that there is no answer, and what always saying so would score.
type AbstentionTally struct {
	always    tally
	abstained float64
	turns     int
}

// Add takes a turn with the reader's answer.
func (a *AbstentionTally) Add(turn schemas.Turn, answer string) {
	if score := ScoreTurn(turn, turn.Format.NoAnswer()); score.Counted {
		a.always = a.always.add(score)
	}
	a.abstained += indicator(answer == turn.Format.NoAnswer())
	a.turns++
}

// Abstention returns the measures of all that has been added.
func (a *AbstentionTally) Abstention() *schemas.Abstention {
	return &schemas.Abstention{
		AbstainRate:  percent(a.abstained, a.turns),
		AbstainingF1: percent(a.always.f1, a.always.turns),
	}
}
