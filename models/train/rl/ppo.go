package rl

import (
	"context"
	"math/rand/v2"
	"slices"

	"reask/internal/seeded"
	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// PPO trains by proximal policy optimisation (Schulman et al. 2017), with the per-token KL penalty of
// Ziegler et al. 2019, "Fine-Tuning Language Models from Human Preferences". The policy needs a value head.
func (t Trainer) PPO(ctx context.Context, settings schemas.PPO) ([]schemas.Step, error) {
	return t.run(ctx, &ppo{t, settings, settings.Beta})
}

type ppo struct {
	Trainer
	settings schemas.PPO
	beta     float64
}

// State implements train.Adaptive.
func (l *ppo) State() any { return &l.beta }

// part is as many rollouts as go through the model at once. They are the same in
// every pass, so that rounding is too, and the first ratio is exactly 1.
type part struct {
	examples []decode.Example
	rollouts []*rollout // nil for the lessons of MIXER
}

func (l *ppo) Learn(ctx context.Context, batch []schemas.Question, step *schemas.Step, update train.Update) error {
	// 1. Sample a rewrite of each question, and 2. reward it.
	imitated := imitatedTokens(l.settings.Mixer, step.Step)
	examples, rewards, err := l.rollOut(ctx, batch, rewriter.Rollouts{
		Samples:     1,
		Temperature: l.settings.Temperature,
		Decode:      l.settings.BeamRollouts,
		Forced:      max(0, imitated-1),
		Streams: func(q schemas.Query, _ int) *rand.Rand {
			return seeded.Stream(l.Job.Seed, "rollout", step.Step, q.ID)
		},
	}, l.settings.ShuffleRewards, step)
	if err != nil {
		return err
	}
	rollouts := make([]*rollout, len(batch))
	for i, score := range rewards {
		if score == 0 && l.Signal == schemas.ScoreSignal {
			score = l.settings.Miss
		}
		rollouts[i] = &rollout{score: score}
	}

	// 3. See what the policy and the reference made of each token, and 4. estimate its advantage.
	examples, rollouts = pastImitation(examples, rollouts, imitated)
	var entropy, kl, tokens float64
	err = l.Policy.Training.Fit(func(budget int) error {
		entropy = l.observe(split(examples, rollouts, budget))
		return nil
	})
	if err != nil {
		return err
	}
	estimate(rollouts, l.beta, l.settings)
	for _, r := range rollouts {
		kl += r.kl()
		tokens += float64(len(r.logProbs))
	}

	// 5. Update the policy.
	lessons, lessonTokens := l.lessons(batch, imitated)
	all := tokens + lessonTokens
	for range l.settings.Updates {
		figures, err := update(func(budget int) *torch.Tensor {
			return l.backward(slices.Concat(split(examples, rollouts, budget), split(lessons, nil, budget)), all)
		})
		if err != nil {
			return err
		}
		step.PolicyLoss, step.ValueLoss = new(float64(figures[1])), new(float64(figures[2]))
	}

	// 6. Adapt the penalty.
	n := float64(len(batch))
	step.KL = new(kl / n)
	step.Entropy = new(entropy / max(tokens, 1))
	step.Beta = new(l.beta)
	l.beta = adapt(l.beta, kl/n, len(batch), l.settings)
	return nil
}

func split(examples []decode.Example, rollouts []*rollout, tokens int) (parts []part) {
	indices := nn.IndicesBelow(len(examples))
	for _, batch := range nn.Batches(indices, func(i int) int { return examples[i].Len() }, tokens) {
		var p part
		for _, i := range batch {
			p.examples = append(p.examples, examples[i])
			if rollouts != nil {
				p.rollouts = append(p.rollouts, rollouts[i])
			}
		}
		parts = append(parts, p)
	}
	return parts
}

// observe fills in the rollouts' log-probabilities and values, and returns the
// policy's entropy summed over their tokens.
func (l *ppo) observe(parts []part) (entropy float64) {
	if len(parts) == 0 { // MIXER may leave no token to the reward
		return 0
	}
	var tables []*torch.Tensor // [tokens, 4]
	for _, p := range parts {
		policy := torch.Compute(func() *torch.Tensor {
			states, distributions, chosen := evaluate(l.Policy.Model, p.examples, l.settings.Temperature)
			entropies := distributions.Exp().Mul(distributions).SumOver(1).Scale(-1)
			return torch.Cat(1, chosen.Reshape(-1, 1), l.Policy.Value.Forward(states), entropies.Reshape(-1, 1))
		})
		tables = append(tables, torch.Compute(func() *torch.Tensor {
			chosen := l.referenceLogProbs(p.examples, l.settings.Temperature)
			return torch.Cat(1, policy, chosen.Reshape(-1, 1))
		}))
	}

	rows := torch.Cat(0, tables...).Floats()
	for _, p := range parts {
		for i, r := range p.rollouts {
			for range p.examples[i].Target {
				r.logProbs = append(r.logProbs, float64(rows[0]))
				r.values = append(r.values, float64(rows[1]))
				entropy += float64(rows[2])
				r.referenceLogProbs = append(r.referenceLogProbs, float64(rows[3]))
				rows = rows[4:]
			}
		}
	}
	return entropy
}

// backward gathers the gradient of the mean loss over this many tokens. Its figures
// are that loss, and the policy's and the value's shares of it before weighting.
func (l *ppo) backward(parts []part, tokens float64) *torch.Tensor {
	return train.Accumulate(parts, func(p part) *torch.Tensor {
		if p.rollouts == nil {
			imitation := l.Policy.Loss(p.examples, 0).Reshape(1)
			return torch.Cat(0, imitation, l.Policy.Weights.Device.Zeros(torch.Float32, 2)).Scale(1 / tokens)
		}
		states, _, logProbs := evaluate(l.Policy.Model, p.examples, l.settings.Temperature)
		policy, value := losses(logProbs, l.Policy.Value.Forward(states).Reshape(-1), p.rollouts, l.settings)
		loss := policy.Add(value.Scale(l.settings.ValueWeight))
		return torch.Cat(0, loss.Reshape(1), policy.Reshape(1), value.Reshape(1)).Scale(1 / tokens)
	})
}
