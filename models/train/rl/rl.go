// Package rl trains a rewriter on a reward. This file has what every objective shares: drawing rollouts,
// rewarding them, and validation. Each objective has a file of its own. Everything here runs inside torch.Do.
package rl

import (
	"context"
	"slices"

	"reask/internal/seeded"
	"reask/models/nn/decode"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/schemas"
)

// Trainer improves a policy, while keeping it near a frozen reference. The model
// that is kept has the best validation score. If that is the starting model, no step is Kept.
type Trainer struct {
	Job       train.Job
	Policy    *rewriter.Rewriter
	Reference *rewriter.Rewriter // nil under LoRA, where it is the policy as that was loaded
	Reward    reward.Reward
	Signal    string
}

// run trains the policy by an objective. A reward can make a model worse, so the start competes with the checkpoints.
func (t Trainer) run(ctx context.Context, learner train.Learner) ([]schemas.Step, error) {
	t.Job.StartCompetes = true
	return train.Run(ctx, t.Job, t.Policy.Weights, learner)
}

// rollOut writes rewrites of each question, and rewards them as a test would score them. Both results
// have those of the first question first. A placebo deals the rewards out at random.
func (t Trainer) rollOut(
	ctx context.Context, batch []schemas.Question, how rewriter.Rollouts, placebo bool, step *schemas.Step,
) (rollouts []decode.Example, rewards []float64, err error) {
	queries := schemas.Queries(batch)
	groups, err := t.Policy.RollOut(ctx, queries, how)
	if err != nil {
		return nil, nil, err
	}
	var attempts []reward.Attempt
	tokens := 0
	for i, group := range groups {
		for _, rollout := range group {
			rewrite := t.Policy.Usable(rollout.Target, queries[i])
			attempts = append(attempts, reward.Attempt{Of: batch[i], Rewrite: rewrite})
			tokens += len(rollout.Target)
		}
	}
	step.Length = new(float64(tokens) / float64(len(attempts)))

	rewards, err = t.Reward.Rewards(ctx, attempts, t.Signal, step)
	if placebo {
		random := seeded.Stream(t.Job.Seed, "placebo", step.Step)
		random.Shuffle(len(rewards), func(i, j int) { rewards[i], rewards[j] = rewards[j], rewards[i] })
	}
	return slices.Concat(groups...), rewards, err
}

// evaluate gives, for the examples' target tokens, the states [tokens, width], the log-distributions that
// they were sampled from [tokens, vocabulary], and their own log-probabilities [tokens]. Dropout is off.
func evaluate(
	model decode.Model, examples []decode.Example, temperature float64,
) (states, distributions, logProbs *torch.Tensor) {
	states, targets := model.States(examples, 0)
	distributions = model.Logits(states).Scale(1 / temperature).LogSoftmax()
	return states, distributions, distributions.Pick(targets)
}

// referenceLogProbs gives the reference's for the examples' target tokens [tokens].
func (t Trainer) referenceLogProbs(examples []decode.Example, temperature float64) *torch.Tensor {
	return torch.Compute(func() (logProbs *torch.Tensor) {
		if t.Reference != nil {
			_, _, logProbs = evaluate(t.Reference.Model, examples, temperature)
		} else {
			t.Policy.AsLoaded(func() { _, _, logProbs = evaluate(t.Policy.Model, examples, temperature) })
		}
		return logProbs
	})
}

// Validate implements train.Learner for every objective.
func (t Trainer) Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error {
	return t.Reward.Validate(ctx, t.Policy, questions, step)
}

// Save implements train.Learner for every objective.
func (t Trainer) Save(dir string) error { return t.Policy.Save(dir) }
