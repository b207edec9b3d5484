// Package reward says how good rewrites are, by how well a reader answers them.
package reward

import (
	"context"
	"slices"

	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/schemas"
)

// Reader answers questions, and says what probability it gives their gold answers.
type Reader interface {
	Weigh(ctx context.Context, questions []schemas.Question) (answers []string, probabilities []float64, err error)
}

// Attempt is a rewrite of a question.
type Attempt struct {
	Of      schemas.Question
	Rewrite schemas.Rewrite
}

// Outcome is what came of an attempt.
type Outcome struct {
	Prediction string
	metrics.TurnScore
	Probability float64 // of the gold answer
}

// Reward judges attempts. An outcome depends on its own attempt alone.
type Reward func(ctx context.Context, attempts []Attempt) ([]Outcome, error)

// Of puts each rewrite to the reader in place of its question, and scores the
// answer with the decoder and the official metric of the final test. A rewrite
// that comes up again for the same turn is read once. One that fell back is not read, and
// scores 0: with the reward of its question, failing would be as good as copying.
func Of(reader Reader) Reward {
	return func(ctx context.Context, attempts []Attempt) ([]Outcome, error) {
		var asked []schemas.Question
		place := map[[2]string]int{}
		for _, attempt := range attempts {
			key := [2]string{attempt.Of.ID, attempt.Rewrite.Text}
			if _, seen := place[key]; !seen && attempt.Rewrite.Fallback == "" {
				place[key] = len(asked)
				attempt.Of.Question = attempt.Rewrite.Text // of a copy; the history is left alone
				asked = append(asked, attempt.Of)
			}
		}
		answers, probabilities, err := reader.Weigh(ctx, asked)
		if err != nil {
			return nil, err
		}
		return parallel.Map(attempts, func(attempt Attempt) Outcome {
			if attempt.Rewrite.Fallback != "" {
				return Outcome{TurnScore: metrics.TurnScore{Counted: metrics.ScoreTurn(attempt.Of.Turn, "").Counted}}
			}
			j := place[[2]string{attempt.Of.ID, attempt.Rewrite.Text}]
			return Outcome{answers[j], metrics.ScoreTurn(attempt.Of.Turn, answers[j]), probabilities[j]}
		}), nil
	}
}

// Candidates judges each question as it is, and then its samples.
func (judge Reward) Candidates(ctx context.Context, questions []schemas.Question, samples [][]schemas.Rewrite) ([]schemas.Candidate, error) {
	var attempts []Attempt
	var candidates []schemas.Candidate
	for i, q := range questions {
		for sample, rewrite := range append([]schemas.Rewrite{{Text: q.Question}}, samples[i]...) {
			attempts = append(attempts, Attempt{Of: q, Rewrite: rewrite})
			candidates = append(candidates, schemas.Candidate{
				ID: q.ID, DialogueID: q.DialogueID, Sample: sample,
				Question: q.Question, Rewrite: rewrite.Text, Fallback: rewrite.Fallback,
			})
		}
	}
	outcomes, err := judge(ctx, attempts)
	if err != nil {
		return nil, err
	}
	for i, outcome := range outcomes {
		c := &candidates[i]
		c.Prediction, c.F1, c.Probability = outcome.Prediction, 100*outcome.F1, 100*outcome.Probability
	}
	return candidates, nil
}

// Rivals gives those of a turn's candidates that can win, which no fallback can. The first candidate is the
// original question. Under schemas.FirstSample, the paper's rule, it competes only if nothing else does.
func Rivals(candidates []schemas.Candidate, rule string) []schemas.Candidate {
	rivals := slices.DeleteFunc(slices.Clone(candidates), func(c schemas.Candidate) bool { return c.Fallback != "" })
	if rule == schemas.FirstSample && len(rivals) > 1 {
		return rivals[1:]
	}
	return rivals
}

// Best picks the rival that is highest by a signal. The earliest wins ties.
func Best(candidates []schemas.Candidate, rule, signal string) schemas.Candidate {
	candidates = Rivals(candidates, rule)
	best := candidates[0]
	for _, c := range candidates {
		if metrics.Beats(c.Score(signal), best.Score(signal)) {
			best = c
		}
	}
	return best
}
