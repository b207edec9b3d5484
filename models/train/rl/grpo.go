package rl

import (
	"context"

	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// GRPO trains by group relative policy optimisation (Shao et al. 2024, "DeepSeekMath"). As by default in TRL, the
// loss is a mean over all tokens of the batch, and there is one update for each batch, so no ratio is ever clipped.
func (t Trainer) GRPO(ctx context.Context, settings schemas.GRPO) ([]schemas.Step, error) {
	return t.run(ctx, &grpo{t, settings})
}

type grpo struct {
	Trainer
	settings schemas.GRPO
}

func (l *grpo) Learn(ctx context.Context, batch []schemas.Question, step *schemas.Step, update train.Update) error {
	// 1. Sample several rewrites of each question, and 2. reward them.
	s := l.settings
	groups, err := l.rollOutGroups(ctx, batch, s.Samples, s.Temperature, s.ShuffleRewards, step)
	if err != nil {
		return err
	}

	// 3. Make each token likelier by its rewrite's standing in its group.
	rollouts := float64(len(batch) * s.Samples)
	tokens := *step.Length * rollouts
	figures, err := l.descend(update, groups, s.Temperature, func(p groupedPart, logProbs *torch.Tensor) *torch.Tensor {
		return l.loss(p, logProbs).Scale(1 / tokens)
	})
	if err != nil {
		return err
	}
	step.KL = new(float64(figures[1]) * tokens / rollouts)
	step.Beta = new(s.Beta)
	return nil
}

// loss gives two sums over the part's tokens: of ratio · (β·KL − advantage), and of that KL.
// The ratio of the policy to itself is 1, but has a gradient.
func (l *grpo) loss(p groupedPart, logProbs *torch.Tensor) *torch.Tensor {
	ratios := logProbs.Sub(logProbs.Detach()).Exp()
	gaps := p.reference.Sub(logProbs)
	divergences := gaps.Exp().Sub(gaps).Offset(-1) // Schulman's estimator, which is never below zero
	kl := p.byRollout(ratios.Mul(divergences)).Sum()
	loss := kl.Scale(l.settings.Beta).Sub(standardised(p.scores).Dot(p.byRollout(ratios)))
	return torch.Cat(0, loss.Reshape(1), kl.Detach().Reshape(1))
}

// standardised gives each reward [groups, samples] less its group's mean, in that group's standard deviations.
func standardised(rewards *torch.Tensor) *torch.Tensor {
	samples := float64(rewards.Shape()[1])
	centred := leaveOneOut(rewards).Scale((samples - 1) / samples)
	deviations := centred.Pow(2).SumOver(1).Scale(1/(samples-1)).Pow(0.5).Reshape(-1, 1)
	return centred.Div(deviations.Add(rewards.Device().Full(1e-4, torch.Float32, 1)))
}
