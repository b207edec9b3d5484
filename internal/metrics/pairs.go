package metrics

import (
	"slices"

	"reask/schemas"
)

// Pair is one counted turn as two systems took it.
type Pair struct {
	DialogueID          string
	Baseline, Candidate float64 // scores, from 0 to 100
	Same                bool    // both gave the same output

	// What Slices divides by.
	Changed    bool // their consumers were given different questions
	Turn       int
	Domain     string
	AnswerType string
}

// Pairs sets two systems side by side on the turns that both have a score for. Each has a table for every
// seed that it was trained with, with a row for each turn. A turn's score is their mean.
func Pairs(turns []schemas.Turn, baseline, candidate [][]schemas.Score) (pairs []Pair) {
	for i, turn := range turns {
		if !candidate[0][i].Counted || anyFailed(baseline, i) || anyFailed(candidate, i) {
			continue
		}
		pair := Pair{
			DialogueID: turn.DialogueID,
			Baseline:   meanOverSeeds(baseline, i),
			Candidate:  meanOverSeeds(candidate, i),
			Same:       true,
			Turn:       turn.Number,
			Domain:     domainOf(turn),
			AnswerType: answerType(turn),
		}
		for seed := range max(len(baseline), len(candidate)) {
			before := baseline[seed%len(baseline)][i]
			after := candidate[seed%len(candidate)][i]
			pair.Same = pair.Same && before.Prediction.Prediction == after.Prediction.Prediction &&
				before.Score == after.Score
			pair.Changed = pair.Changed || !Copied(before.Rewrite, after.Rewrite)
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

func anyFailed(tables [][]schemas.Score, turn int) bool {
	return slices.ContainsFunc(tables, func(table []schemas.Score) bool { return table[turn].Failed })
}

func meanOverSeeds(tables [][]schemas.Score, turn int) (mean float64) {
	for _, table := range tables {
		mean += table[turn].Score / float64(len(tables))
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
	case turn.Format == schemas.Labelled: // a label is no kind of answer
		return spanType
	case turn.Unanswered:
		return noneType
	case slices.Contains([]string{"yes", "no"}, Normalize(turn.Answer)):
		return yesOrNoType
	}
	return spanType
}
