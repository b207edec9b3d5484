package reward

import (
	"context"
	"errors"

	"reask/internal/metrics"
	"reask/models"
	"reask/schemas"
)

// Rewards gives those of a step's rollouts by a signal, from 0 to 1, and records their means in the step.
func (reward Reward) Rewards(
	ctx context.Context, attempts []Attempt, signal string, step *schemas.Step,
) ([]float64, error) {
	rows := rowsOf(attempts)
	step.CopyRate = new(metrics.MeasureChanges(rows).CopyRate)
	step.FallbackRate = new(schemas.CountFallbacks(rows).FallbackRate)
	rewards := make([]float64, len(attempts))
	if signal == schemas.NoSignal {
		return rewards, nil
	}
	outcomes, err := reward(ctx, attempts)
	if err != nil {
		return nil, err
	}
	if err := fillFailed(attempts, outcomes); err != nil {
		return nil, err
	}
	var score, dense float64
	for i, outcome := range outcomes {
		score += outcome.Score
		dense += outcome.Dense
		rewards[i] = outcome.Score
		if schemas.IsDense(signal) {
			rewards[i] = outcome.Dense
		}
	}
	count := float64(len(attempts))
	step.Reward = new(100 * score / count)
	step.Dense = new(100 * dense / count)
	return rewards, nil
}

// fillFailed gives each outcome without a score the mean of its question's other rollouts, or else of the batch.
// It then has no advantage, where a 0 would punish the rewrite for the failure of a reader or a judge.
func fillFailed(attempts []Attempt, outcomes []Outcome) error {
	var batch []Outcome
	byTurn := map[string][]Outcome{}
	for i, outcome := range outcomes {
		if !outcome.Failed {
			batch = append(batch, outcome)
			byTurn[attempts[i].Of.ID] = append(byTurn[attempts[i].Of.ID], outcome)
		}
	}
	for i, outcome := range outcomes {
		if !outcome.Failed {
			continue
		}
		peers := byTurn[attempts[i].Of.ID]
		if len(peers) == 0 {
			peers = batch
		}
		if len(peers) == 0 {
			return errors.New("no rollout of a step got a usable reply from the reader or the judge: " +
				"check their prompts and limits on tokens")
		}
		for _, peer := range peers {
			outcomes[i].Score += peer.Score / float64(len(peers))
			outcomes[i].Dense += peer.Dense / float64(len(peers))
		}
	}
	return nil
}

// Validate decodes as the final test does, and records the result in the step. A fallback
// scores 0 here, so that no checkpoint is kept for failing.
func (reward Reward) Validate(
	ctx context.Context, rewriter models.Rewriter, questions []schemas.Question, step *schemas.Step,
) error {
	rewrites, err := rewriter.Rewrite(ctx, schemas.Queries(questions))
	if err != nil {
		return err
	}
	attempts := make([]Attempt, len(questions))
	for i, q := range questions {
		attempts[i] = Attempt{Of: q, Rewrite: rewrites[i]}
	}
	outcomes, err := reward(ctx, attempts)
	var sum, counted float64
	for _, outcome := range outcomes {
		if outcome.Counted {
			sum += outcome.Score
			counted++
		}
	}
	rows := rowsOf(attempts)
	changes := metrics.MeasureChanges(rows)
	step.ValidationScore = new(100 * sum / max(counted, 1))
	step.ValidationFallbackRate = new(schemas.CountFallbacks(rows).FallbackRate)
	step.ValidationCopyRate = &changes.CopyRate
	step.ValidationEditDistance = &changes.EditDistance
	return err
}

func rowsOf(attempts []Attempt) []schemas.Prediction {
	rows := make([]schemas.Prediction, len(attempts))
	for i, attempt := range attempts {
		rows[i] = attempt.Of.RewrittenBy(attempt.Rewrite)
	}
	return rows
}
