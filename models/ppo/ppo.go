// Package ppo trains a rewriter on a reward by proximal policy optimisation
// (Schulman et al. 2017), with the per-token KL penalty of Ziegler et al. 2019,
// "Fine-Tuning Language Models from Human Preferences".
// Everything here runs inside torch.Do.
package ppo

import (
	"context"
	"math/rand/v2"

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
	return train.Run(ctx, job, policy.Weights.Parameters, &learner{policy, reference, judge, signal, job, settings, settings.Beta})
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

// part is as many rollouts as go through the model at once. They stay together
// for every pass, so that rounding is the same and the first ratio is exactly 1.
type part struct {
	examples []decode.Example
	rollouts []*rollout
}

func (l *learner) Learn(ctx context.Context, batch []schemas.Question, step *schemas.Step, update func(float64) error) error {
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
	parts := l.split(examples, rollouts)
	var entropy, kl, tokens float64
	for _, p := range parts {
		entropy += l.observe(p)
	}
	estimate(rollouts, l.beta, l.settings)
	for _, r := range rollouts {
		kl, tokens = kl+r.kl(), tokens+float64(len(r.logProbs))
	}

	// 5. Update the policy.
	lessons, lessonTokens := l.lessons(batch, imitated)
	all := tokens + lessonTokens
	for range l.settings.Updates {
		if err := update(l.backward(parts, all, step) + l.imitate(lessons, all)); err != nil {
			return err
		}
	}

	// 6. Adapt the penalty.
	n := float64(len(batch))
	step.Length, step.KL, step.Entropy, step.Beta = new(length/n), new(kl/n), new(entropy/max(tokens, 1)), new(l.beta)
	l.beta = adapt(l.beta, kl/n, len(batch), l.settings)
	return nil
}

func (l *learner) split(examples []decode.Example, rollouts []*rollout) (parts []part) {
	indices := make([]int, len(examples))
	for i := range indices {
		indices[i] = i
	}
	for _, batch := range nn.Batches(indices, func(i int) int { return examples[i].Len() }, l.Weights.Room(l.job.Settings.BatchTokens)) {
		var p part
		for _, i := range batch {
			p.examples, p.rollouts = append(p.examples, examples[i]), append(p.rollouts, rollouts[i])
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
func (l *learner) observe(p part) (entropy float64) {
	var logProbs, referenceLogProbs, values []float32
	torch.Scope(func() {
		states, distributions, chosen := l.evaluate(l.Model, p.examples)
		logProbs, values = chosen.Floats(), l.Value.Forward(states).Floats()
		entropy = -distributions.Exp().Mul(distributions).Sum().Item()
	})
	torch.Scope(func() {
		_, _, chosen := l.evaluate(l.reference.Model, p.examples)
		referenceLogProbs = chosen.Floats()
	})
	token := 0
	for i, r := range p.rollouts {
		for range p.examples[i].Target {
			r.logProbs = append(r.logProbs, float64(logProbs[token]))
			r.referenceLogProbs = append(r.referenceLogProbs, float64(referenceLogProbs[token]))
			r.values = append(r.values, float64(values[token]))
			token++
		}
	}
	return entropy
}

// backward gathers the gradient of the mean loss over all tokens, and returns that loss.
func (l *learner) backward(parts []part, tokens float64, step *schemas.Step) float64 {
	step.PolicyLoss, step.ValueLoss = new(0.0), new(0.0)
	return train.Accumulate(parts, func(p part) *torch.Tensor {
		states, _, logProbs := l.evaluate(l.Model, p.examples)
		policy, value := losses(logProbs, l.Value.Forward(states).Reshape(-1), p.rollouts, l.settings)
		*step.PolicyLoss += policy.Item() / tokens
		*step.ValueLoss += value.Item() / tokens
		return policy.Add(value.Scale(l.settings.ValueWeight)).Scale(1 / tokens)
	})
}

func (l *learner) Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error {
	return l.judge.Validate(ctx, l.Rewriter, questions, step)
}
