// Package rloo trains a rewriter on a reward by REINFORCE with a leave-one-out
// baseline (Ahmadian et al. 2024, "Back to Basics"). Rewrites of one question are
// set against each other, so how hard the question is cancels out, and no value
// head has to learn it. Everything here runs inside torch.Do.
package rloo

import (
	"context"
	"math/rand/v2"
	"slices"

	"reask/internal/metrics"
	"reask/internal/seeded"
	"reask/models/decode"
	"reask/models/nn"
	"reask/models/reward"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// Train improves the policy, while keeping it near the frozen reference. The model
// that is kept has the best validation F1.
func Train(ctx context.Context, job train.Job, settings schemas.RLOO, policy, reference *rewriter.Rewriter, judge reward.Reward, signal string) ([]schemas.Step, error) {
	return train.Run(ctx, job, policy.Weights.Parameters, &learner{policy, reference, judge, signal, job, settings})
}

type learner struct {
	*rewriter.Rewriter // the policy
	reference          *rewriter.Rewriter
	judge              reward.Reward
	signal             string
	job                train.Job
	settings           schemas.RLOO
}

// group is the rollouts of one question. Equal ones go through the model once.
type group struct {
	distinct []decode.Example
	drawn    []int     // for each rollout, its index in distinct
	scores   []float64 // likewise
}

func newGroup(rollouts []decode.Example, scores []float64) group {
	g := group{scores: scores}
	for _, rollout := range rollouts {
		i := slices.IndexFunc(g.distinct, func(e decode.Example) bool { return slices.Equal(e.Target, rollout.Target) })
		if i < 0 {
			i, g.distinct = len(g.distinct), append(g.distinct, rollout)
		}
		g.drawn = append(g.drawn, i)
	}
	return g
}

// len counts the prompt once, as the model reads it.
func (g group) len() int {
	tokens := len(g.distinct[0].Prompt)
	for _, e := range g.distinct {
		tokens += len(e.Target)
	}
	return tokens
}

func (l *learner) Learn(ctx context.Context, batch []schemas.Question, step *schemas.Step, update func(float64) error) error {
	// 1. Sample several rewrites of each question.
	k := l.settings.Samples
	rollouts, err := l.RollOutGroups(ctx, batch, k, l.settings.Temperature, func(q schemas.Question, sample int) *rand.Rand {
		return seeded.Stream(l.job.Seed, "rollout", step.Step, q.ID, sample)
	})
	if err != nil {
		return err
	}

	// 2. Score them, as a test would put them to the reader.
	var attempts []reward.Attempt
	var length float64
	for i, q := range batch {
		for _, rollout := range rollouts[i] {
			attempts, length = append(attempts, reward.Attempt{Of: q, Rewrite: l.Usable(rollout.Target, q)}), length+float64(len(rollout.Target))
		}
	}
	var placebo *rand.Rand
	if l.settings.ShuffleRewards {
		placebo = seeded.Stream(l.job.Seed, "placebo", step.Step)
	}
	scores, err := l.judge.Pay(ctx, attempts, l.signal, placebo, step)
	if err != nil {
		return err
	}
	groups, ties := make([]group, len(batch)), 0.0
	for i := range groups {
		if groups[i] = newGroup(rollouts[i], scores[i*k:][:k]); metrics.Tied(groups[i].scores) {
			ties++
		}
	}

	// 3. Make each rewrite likelier by as much as it beat the others. There is one
	// update for each batch of rollouts, so there is no ratio to clip.
	var parts []part
	for _, groups := range nn.Batches(groups, group.len, l.Weights.Room(l.job.Settings.BatchTokens)) {
		parts = append(parts, l.newPart(groups))
	}
	n, kl := float64(len(attempts)), 0.0
	loss := train.Accumulate(parts, func(p part) *torch.Tensor {
		loss, divergence := l.loss(p)
		kl += divergence
		return loss.Scale(1 / n)
	})
	step.KL, step.Length, step.Beta, step.TieRate = new(kl/n), new(length/n), new(l.settings.Beta), new(100*ties/float64(len(batch)))
	return update(loss)
}

// part is as many groups as go through the model at once.
type part struct {
	groups    []group
	examples  []decode.Example // their distinct rollouts
	reference []float32        // the reference's log-probabilities of the examples' tokens
}

func (l *learner) newPart(groups []group) part {
	p := part{groups: groups}
	for _, g := range groups {
		p.examples = append(p.examples, g.distinct...)
	}
	torch.Scope(func() { p.reference = l.logProbs(l.reference.Model, p.examples).Floats() })
	return p
}

// loss is −advantage · log π(rewrite), summed over the part's rollouts. A rollout's
// reward is its score less β times its log-ratio to the reference; kl is the sum of those.
func (l *learner) loss(p part) (loss *torch.Tensor, kl float64) {
	logProbs := l.logProbs(l.Model, p.examples) // [tokens]
	policy := logProbs.Floats()

	var weights []float32 // for each token so far: minus the advantages of the rollouts that have it
	for _, g := range p.groups {
		logRatios, token := make([]float64, len(g.distinct)), len(weights)
		for i, e := range g.distinct {
			for range e.Target {
				logRatios[i] += float64(policy[token] - p.reference[token])
				token++
			}
		}
		rewards := make([]float64, len(g.drawn))
		for j, i := range g.drawn {
			rewards[j], kl = g.scores[j]-l.settings.Beta*logRatios[i], kl+logRatios[i]
		}
		sums := make([]float64, len(g.distinct))
		for j, advantage := range leaveOneOut(rewards) {
			sums[g.drawn[j]] += advantage
		}
		for i, e := range g.distinct {
			weights = append(weights, slices.Repeat([]float32{float32(-sums[i])}, len(e.Target))...)
		}
	}
	return logProbs.Dot(logProbs.Device().Floats(weights)), kl
}

// logProbs gives those of the target tokens, in the distribution that they were sampled from. Dropout is off.
func (l *learner) logProbs(model decode.Model, examples []decode.Example) *torch.Tensor {
	states, targets := model.States(examples, 0)
	return model.Logits(states).Scale(1 / l.settings.Temperature).LogSoftmax().Pick(targets)
}

// leaveOneOut gives each reward less the mean of the others.
func leaveOneOut(rewards []float64) []float64 {
	advantages := make([]float64, len(rewards))
	for i, own := range rewards {
		for _, other := range rewards { // by differences, so that equal rewards give exactly 0
			advantages[i] += (own - other) / float64(len(rewards)-1)
		}
	}
	return advantages
}

func (l *learner) Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error {
	return l.judge.Validate(ctx, l.Rewriter, questions, step)
}
