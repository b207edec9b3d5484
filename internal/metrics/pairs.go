package metrics

import (
	"cmp"
	"slices"

	"reask/schemas"
)

// Pair is one counted turn as two systems answered it.
type Pair struct {
	DialogueID          string
	Baseline, Candidate float64 // F1, from 0 to 100
	Same                bool    // both predicted the same text

	// What Slices divides by.
	Changed    bool // their readers were asked different questions
	Turn       int
	Domain     string
	AnswerType string
}

// Output is what a system made of some turns, by their ids. A turn without a
// rewrite was asked as it is, and one without an answer scores 0.
type Output struct{ Answers, Rewrites map[string]string }

// Pairs scores two systems on the turns that count. Each has an output for every
// seed that it was trained with, and a turn's F1 is their mean.
func Pairs(turns []schemas.Turn, baseline, candidate []Output) (pairs []Pair) {
	for _, turn := range turns {
		if !ScoreTurn(turn, "").Counted {
			continue
		}
		pair := Pair{DialogueID: turn.DialogueID, Same: true, Turn: turn.Number, Domain: domainOf(turn), AnswerType: answerType(turn)}
		pair.Baseline, pair.Candidate = meanF1(turn, baseline), meanF1(turn, candidate)
		for seed := range max(len(baseline), len(candidate)) {
			one, other := baseline[seed%len(baseline)], candidate[seed%len(candidate)]
			before, hasBefore := one.Answers[turn.ID]
			after, hasAfter := other.Answers[turn.ID]
			pair.Same = pair.Same && before == after && hasBefore == hasAfter
			pair.Changed = pair.Changed ||
				!Copied(cmp.Or(one.Rewrites[turn.ID], turn.Question), cmp.Or(other.Rewrites[turn.ID], turn.Question))
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

func meanF1(turn schemas.Turn, outputs []Output) (mean float64) {
	for _, output := range outputs {
		if answer, found := output.Answers[turn.ID]; found {
			mean += 100 * ScoreTurn(turn, answer).F1 / float64(len(outputs))
		}
	}
	return mean
}

// The types of answer.
const (
	spanType    = "span"
	yesOrNoType = "yes or no"
	noneType    = "no answer"
)

// answerType goes by what scores. In QuAC that is the references' majority, and never a yes or no.
func answerType(turn schemas.Turn) string {
	if turn.Format == schemas.QuAC {
		if ScoreTurn(turn, turn.Format.NoAnswer()).F1 == 1 {
			return noneType
		}
		return spanType
	}
	switch {
	case turn.Format == schemas.Labelled:
		return spanType
	case turn.Unanswered:
		return noneType
	case slices.Contains([]string{"yes", "no"}, Normalize(turn.Answer)):
		return yesOrNoType
	}
	return spanType
}
