// Package ppo trains a rewriter on a reward by proximal policy optimisation
// (Schulman et al. 2017), with the per-token KL penalty of Ziegler et al. 2019,
// "Fine-Tuning Language Models from Human Preferences".
// Everything here runs inside torch.Do.
package ppo

import (
	"context"
	"math/rand/v2"
	"slices"

	"reask/internal/seeded"
	"reask/models/decode"
	"reask/models/nn"
	"reask/models/reward"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// Train improves the policy, which needs a value head, while keeping it near the
// frozen reference. The model that is kept has the best validation F1.
func Train(ctx context.Context, job train.Job, settings schemas.PPO, policy, reference *rewriter.Rewriter, judge reward.Reward, signal string) ([]schemas.Step, error) {
	return train.Run(ctx, job, policy.Weights, &learner{policy, reference, judge, signal, job, settings, settings.Beta})
}

type learner struct {
	*rewriter.Rewriter // the policy
	reference          *rewriter.Rewriter
	judge              reward.Reward
	signal             string
	job                train.Job
	settings           schemas.PPO
	beta               float64
}

// State implements train.Adaptive.
func (l *learner) State() any { return &l.beta }

// part is as many rollouts as go through the model at once. They are the same in
// every pass, so that rounding is too, and the first ratio is exactly 1.
type part struct {
	examples []decode.Example
	rollouts []*rollout // nil for the lessons of MIXER
}

func (l *learner) Learn(ctx context.Context, batch []schemas.Question, step *schemas.Step, update train.Update) error {
	// 1. Sample a rewrite of each question.
	imitated := imitatedTokens(l.settings.Mixer, step.Step)
	how := rewriter.Rollouts{Temperature: l.settings.Temperature, Decode: l.settings.BeamRollouts, Forced: max(0, imitated-1)}
	examples, err := l.RollOut(ctx, batch, how, func(q schemas.Question) *rand.Rand {
		return seeded.Stream(l.job.Seed, "rollout", step.Step, q.ID)
	})
	if err != nil {
		return err
	}

	// 2. Score them, as a test would put them to the reader.
	attempts := make([]reward.Attempt, len(batch))
	for i, q := range batch {
		attempts[i] = reward.Attempt{Of: q, Rewrite: l.Usable(examples[i].Target, q)}
	}
	var placebo *rand.Rand
	if l.settings.ShuffleRewards {
		placebo = seeded.Stream(l.job.Seed, "placebo", step.Step)
	}
	scores, err := l.judge.Pay(ctx, attempts, l.signal, placebo, step)
	if err != nil {
		return err
	}
	rollouts := make([]*rollout, len(batch))
	var length float64
	for i, score := range scores {
		if score == 0 && l.signal == schemas.F1Signal {
			score = l.settings.Miss
		}
		rollouts[i], length = &rollout{score: score}, length+float64(len(examples[i].Target))
	}

	// 3. See what the policy and the reference made of each token, and 4. estimate its advantage.
	examples, rollouts = pastImitation(examples, rollouts, imitated)
	var entropy, kl, tokens float64
	err = l.Weights.Training.Fit(func(budget int) error {
		entropy = l.observe(split(examples, rollouts, budget))
		return nil
	})
	if err != nil {
		return err
	}
	estimate(rollouts, l.beta, l.settings)
	for _, r := range rollouts {
		kl, tokens = kl+r.kl(), tokens+float64(len(r.logProbs))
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
	step.Length, step.KL, step.Entropy, step.Beta = new(length/n), new(kl/n), new(entropy/max(tokens, 1)), new(l.beta)
	l.beta = adapt(l.beta, kl/n, len(batch), l.settings)
	return nil
}

func split(examples []decode.Example, rollouts []*rollout, tokens int) (parts []part) {
	indices := make([]int, len(examples))
	for i := range indices {
		indices[i] = i
	}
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

// evaluate gives, for the examples' target tokens, the states [tokens, width],
// the log-distributions that they were sampled from [tokens, vocabulary], and
// their own log-probabilities [tokens]. Dropout is off.
func (l *learner) evaluate(model decode.Model, examples []decode.Example) (states, distributions, logProbs *torch.Tensor) {
	states, targets := model.States(examples, 0)
	distributions = model.Logits(states).Scale(1 / l.settings.Temperature).LogSoftmax()
	return states, distributions, distributions.Pick(targets)
}

// observe fills in the rollouts' log-probabilities and values, and returns the
// policy's entropy summed over their tokens.
func (l *learner) observe(parts []part) (entropy float64) {
	if len(parts) == 0 { // MIXER may leave no token to the reward
		return 0
	}
	var tables []*torch.Tensor // [tokens, 4]
	for _, p := range parts {
		policy := torch.Compute(func() *torch.Tensor {
			states, distributions, chosen := l.evaluate(l.Model, p.examples)
			entropies := distributions.Exp().Mul(distributions).SumOver(1).Scale(-1)
			return torch.Cat(1, chosen.Reshape(-1, 1), l.Value.Forward(states), entropies.Reshape(-1, 1))
		})
		tables = append(tables, torch.Compute(func() *torch.Tensor {
			_, _, chosen := l.evaluate(l.reference.Model, p.examples)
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
func (l *learner) backward(parts []part, tokens float64) *torch.Tensor {
	return train.Accumulate(parts, func(p part) *torch.Tensor {
		if p.rollouts == nil {
			imitation := l.Loss(p.examples, 0).Reshape(1)
			return torch.Cat(0, imitation, l.Weights.Device.Zeros(torch.Float32, 2)).Scale(1 / tokens)
		}
		states, _, logProbs := l.evaluate(l.Model, p.examples)
		policy, value := losses(logProbs, l.Value.Forward(states).Reshape(-1), p.rollouts, l.settings)
		loss := policy.Add(value.Scale(l.settings.ValueWeight))
		return torch.Cat(0, loss.Reshape(1), policy.Reshape(1), value.Reshape(1)).Scale(1 / tokens)
	})
}

func (l *learner) Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error {
	return l.judge.Validate(ctx, l.Rewriter, questions, step)
}
