package metrics

import (
	"hash/maphash"
	"slices"

	"reask/internal/parallel"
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

// Traits is what a comparison needs of a turn.
type Traits struct {
	DialogueID         string
	Turn               int
	Domain, AnswerType string
}

// TraitsOf returns a turn's traits.
func TraitsOf(turn schemas.Turn) Traits {
	return Traits{DialogueID: turn.DialogueID, Turn: turn.Number, Domain: domainOf(turn), AnswerType: answerType(turn)}
}

// Mark is what a comparison needs of a row of scores. It asks only whether texts are equal, so it has their hashes.
type Mark struct {
	Score           float64
	Counted, Failed bool
	output, rewrite uint64
}

var textSeed = maphash.MakeSeed()

// MarkOf returns a row's mark.
func MarkOf(row schemas.Score) Mark {
	return Mark{
		Score: row.Score, Counted: row.Counted, Failed: row.Failed,
		output:  maphash.String(textSeed, row.Prediction.Prediction),
		rewrite: CopyHash(row.Rewrite),
	}
}

// MarksOf returns the marks of the tables of several seeds.
func MarksOf(tables ...[]schemas.Score) (marks [][]Mark) {
	for _, table := range tables {
		marks = append(marks, parallel.Map(table, MarkOf))
	}
	return marks
}

// BothScored reports whether two systems' marks for one turn can be set against each other.
func BothScored(before, after Mark) bool { return after.Counted && !before.Failed }

// Pairs sets two systems side by side on the turns that both have a score for. Each has a table for every
// seed that it was trained with, with a mark for each turn. A turn's score is their mean.
func Pairs(turns []Traits, baseline, candidate [][]Mark) []Pair {
	pairs := make([]Pair, 0, len(turns))
	for i, turn := range turns {
		if !candidate[0][i].Counted || anyFailed(baseline, i) || anyFailed(candidate, i) {
			continue
		}
		pair := Pair{
			DialogueID: turn.DialogueID,
			Baseline:   meanOverSeeds(baseline, i),
			Candidate:  meanOverSeeds(candidate, i),
			Same:       true,
			Turn:       turn.Turn,
			Domain:     turn.Domain,
			AnswerType: turn.AnswerType,
		}
		for seed := range max(len(baseline), len(candidate)) {
			before := baseline[seed%len(baseline)][i]
			after := candidate[seed%len(candidate)][i]
			pair.Same = pair.Same && before.output == after.output && before.Score == after.Score
			pair.Changed = pair.Changed || before.rewrite != after.rewrite
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

func anyFailed(tables [][]Mark, turn int) bool {
	return slices.ContainsFunc(tables, func(table []Mark) bool { return table[turn].Failed })
}

func meanOverSeeds(tables [][]Mark, turn int) (mean float64) {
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
