// Package reward says how good rewrites are, by how well a reader answers them.
package reward

import (
	"context"

	"reask/internal/metrics"
	"reask/schemas"
)

// Reader answers questions.
type Reader interface {
	Answer(ctx context.Context, questions []schemas.Question) ([]string, error)
}

// Attempt is a rewrite of a question.
type Attempt struct {
	Of      schemas.Question
	Rewrite string
}

// Outcome is what came of an attempt.
type Outcome struct {
	Prediction string
	metrics.TurnScore
}

// Reward judges attempts. An outcome depends on its own attempt alone.
type Reward func(ctx context.Context, attempts []Attempt) ([]Outcome, error)

// F1 puts each rewrite to the reader in place of its question, and scores the
// answer with the decoder and the official metric of the final test. A rewrite
// that comes up again for the same turn is read once.
func F1(reader Reader) Reward {
	return func(ctx context.Context, attempts []Attempt) ([]Outcome, error) {
		var asked []schemas.Question
		place := map[[2]string]int{}
		for _, attempt := range attempts {
			key := [2]string{attempt.Of.ID, attempt.Rewrite}
			if _, seen := place[key]; !seen {
				place[key] = len(asked)
				attempt.Of.Question = attempt.Rewrite // of a copy; the history is left alone
				asked = append(asked, attempt.Of)
			}
		}
		answers, err := reader.Answer(ctx, asked)
		if err != nil {
			return nil, err
		}
		outcomes := make([]Outcome, len(attempts))
		for i, attempt := range attempts {
			answer := answers[place[[2]string{attempt.Of.ID, attempt.Rewrite}]]
			outcomes[i] = Outcome{answer, metrics.ScoreTurn(attempt.Of.Turn, answer)}
		}
		return outcomes, nil
	}
}

// Best picks the candidate with the highest F1. The first candidate is the
// original question, and the earliest wins ties. Under schemas.FirstSample, the
// paper's rule, the original does not compete.
func Best(candidates []schemas.Candidate, rule string) schemas.Candidate {
	if rule == schemas.FirstSample {
		candidates = candidates[1:]
	}
	// Equal scores can differ in their last bit, having come from different fractions.
	const rounding = 1e-9
	best := candidates[0]
	for _, c := range candidates {
		if c.F1 > best.F1+rounding {
			best = c
		}
	}
	return best
}
