package rl

import (
	"context"

	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// RLOO trains by REINFORCE with a leave-one-out baseline (Ahmadian et al. 2024, "Back to Basics"). Rewrites of
// one question are set against each other, so how hard the question is cancels out, and no value head has to learn it.
func (t Trainer) RLOO(ctx context.Context, settings schemas.RLOO) ([]schemas.Step, error) {
	return t.run(ctx, &rloo{t, settings})
}

type rloo struct {
	Trainer
	settings schemas.RLOO
}

func (l *rloo) Learn(ctx context.Context, batch []schemas.Question, step *schemas.Step, update train.Update) error {
	// 1. Sample several rewrites of each question, and 2. reward them.
	s := l.settings
	groups, err := l.rollOutGroups(ctx, batch, s.Samples, s.Temperature, s.ShuffleRewards, step)
	if err != nil {
		return err
	}

	// 3. Make each rewrite likelier by as much as it beat the others. There is one
	// update for each batch of rollouts, so there is no ratio to clip.
	n := float64(len(batch) * s.Samples)
	figures, err := l.descend(update, groups, s.Temperature, func(p groupedPart, logProbs *torch.Tensor) *torch.Tensor {
		return l.loss(p, logProbs).Scale(1 / n)
	})
	if err != nil {
		return err
	}
	step.KL = new(float64(figures[1]))
	step.Beta = new(s.Beta)
	return nil
}

// loss gives two sums over the part's rollouts: of −advantage · log π(rewrite), and of the
// log-ratio to the reference. A rollout's reward is its score less β times that ratio.
func (l *rloo) loss(p groupedPart, logProbs *torch.Tensor) *torch.Tensor {
	logRatios := p.byRollout(logProbs.Detach().Sub(p.reference))
	advantages := leaveOneOut(p.scores.Sub(logRatios.Scale(l.settings.Beta)))
	loss := advantages.Dot(p.byRollout(logProbs)).Scale(-1)
	return torch.Cat(0, loss.Reshape(1), logRatios.Sum().Reshape(1))
}

// leaveOneOut gives each reward [groups, samples] less the mean of the others in its group.
func leaveOneOut(rewards *torch.Tensor) *torch.Tensor {
	samples := rewards.Shape()[1]
	// By differences, so that equal rewards give exactly 0.
	differences := rewards.Reshape(-1, samples, 1).Sub(rewards.Reshape(-1, 1, samples))
	return differences.SumOver(2).Scale(1 / float64(samples-1))
}
