package reward

import (
	"context"
	"math/rand/v2"

	"reask/internal/metrics"
	"reask/schemas"
)

// Pay scores a step's rollouts by a signal, from 0 to 1, and records their means
// in the step. With a placebo stream, it deals the scores out at random.
func (judge Reward) Pay(ctx context.Context, attempts []Attempt, signal string, placebo *rand.Rand, step *schemas.Step) ([]float64, error) {
	rows := rowsOf(attempts)
	step.CopyRate, step.FallbackRate = new(metrics.MeasureChanges(rows).CopyRate), new(metrics.CountFallbacks(rows).FallbackRate)
	scores := make([]float64, len(attempts))
	if signal == schemas.NoSignal {
		return scores, nil
	}
	outcomes, err := judge(ctx, attempts)
	if err != nil {
		return nil, err
	}
	var f1, probability float64
	for i, outcome := range outcomes {
		f1, probability = f1+outcome.F1, probability+outcome.Probability
		if scores[i] = outcome.F1; signal == schemas.ProbabilitySignal {
			scores[i] = outcome.Probability
		}
	}
	n := float64(len(attempts))
	step.Reward, step.Probability = new(100*f1/n), new(100*probability/n)
	if placebo != nil {
		placebo.Shuffle(len(scores), func(i, j int) { scores[i], scores[j] = scores[j], scores[i] })
	}
	return scores, nil
}

// Rewriter is whatever changes questions.
type Rewriter interface {
	Rewrite(ctx context.Context, questions []schemas.Question) ([]schemas.Rewrite, error)
}

// Validate decodes as the final test does, and records the result in the step. A fallback
// scores 0 here, so that no checkpoint is kept for failing.
func (judge Reward) Validate(ctx context.Context, rewriter Rewriter, questions []schemas.Question, step *schemas.Step) error {
	rewrites, err := rewriter.Rewrite(ctx, questions)
	if err != nil {
		return err
	}
	attempts := make([]Attempt, len(questions))
	for i, q := range questions {
		attempts[i] = Attempt{Of: q, Rewrite: rewrites[i]}
	}
	outcomes, err := judge(ctx, attempts)
	var sum, counted float64
	for _, outcome := range outcomes {
		if outcome.Counted {
			sum, counted = sum+outcome.F1, counted+1
		}
	}
	rows := rowsOf(attempts)
	changed := metrics.MeasureChanges(rows)
	step.ValidationFallbackRate = new(metrics.CountFallbacks(rows).FallbackRate)
	step.ValidationF1 = new(100 * sum / max(counted, 1))
	step.ValidationCopyRate, step.ValidationEditDistance = &changed.CopyRate, &changed.EditDistance
	return err
}

func rowsOf(attempts []Attempt) []schemas.Prediction {
	rows := make([]schemas.Prediction, len(attempts))
	for i, attempt := range attempts {
		rows[i] = attempt.Of.RewrittenBy(attempt.Rewrite)
	}
	return rows
}
