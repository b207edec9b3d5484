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
	return train.Run(ctx, job, policy.Weights, &learner{policy, reference, judge, signal, job, settings})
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

func (l *learner) Learn(ctx context.Context, batch []schemas.Question, step *schemas.Step, update train.Update) error {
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
	n := float64(len(attempts))
	figures, err := update(func(tokens int) *torch.Tensor {
		var parts []part
		for _, groups := range nn.Batches(groups, group.len, tokens) {
			parts = append(parts, l.newPart(groups))
		}
		return train.Accumulate(parts, func(p part) *torch.Tensor { return l.loss(p).Scale(1 / n) })
	})
	if err != nil {
		return err
	}
	step.KL, step.Length = new(float64(figures[1])), new(length/n)
	step.Beta, step.TieRate = new(l.settings.Beta), new(100*ties/float64(len(batch)))
	return nil
}

// part is as many groups as go through the model at once.
type part struct {
	examples  []decode.Example // their distinct rollouts
	targets   nn.Grid          // of the examples' target tokens
	drawn     *torch.Tensor    // [groups·samples], each rollout's index in examples
	scores    *torch.Tensor    // [groups, samples]
	reference *torch.Tensor    // [tokens], the reference's log-probabilities
}

func (l *learner) newPart(groups []group) (p part) {
	var drawn, lengths []int
	var scores []float32
	for _, g := range groups {
		for j, i := range g.drawn {
			drawn, scores = append(drawn, len(p.examples)+i), append(scores, float32(g.scores[j]))
		}
		p.examples = append(p.examples, g.distinct...)
	}
	for _, e := range p.examples {
		lengths = append(lengths, len(e.Target))
	}
	device := l.Weights.Device
	p.targets = nn.NewGrid(device, lengths)
	p.drawn, p.scores = device.Ints(drawn), device.Floats(scores, len(groups), l.settings.Samples)
	p.reference = torch.Compute(func() *torch.Tensor { return l.logProbs(l.reference.Model, p.examples) })
	return p
}

// loss gives two sums over the part's rollouts: of −advantage · log π(rewrite), and of the
// log-ratio to the reference. A rollout's reward is its score less β times that ratio.
func (l *learner) loss(p part) *torch.Tensor {
	byRollout := func(byToken *torch.Tensor) *torch.Tensor {
		return p.targets.SumRows(byToken).Rows(p.drawn).Reshape(p.scores.Shape()...)
	}
	logProbs := l.logProbs(l.Model, p.examples)
	logRatios := byRollout(logProbs.Detach().Sub(p.reference))
	advantages := leaveOneOut(p.scores.Sub(logRatios.Scale(l.settings.Beta)))
	loss := advantages.Dot(byRollout(logProbs)).Scale(-1)
	return torch.Cat(0, loss.Reshape(1), logRatios.Sum().Reshape(1))
}

// logProbs gives those of the target tokens, in the distribution that they were sampled from. Dropout is off.
func (l *learner) logProbs(model decode.Model, examples []decode.Example) *torch.Tensor {
	states, targets := model.States(examples, 0)
	return model.Logits(states).Scale(1 / l.settings.Temperature).LogSoftmax().Pick(targets)
}

// leaveOneOut gives each reward [groups, samples] less the mean of the others in its group.
func leaveOneOut(rewards *torch.Tensor) *torch.Tensor {
	samples := rewards.Shape()[1]
	// By differences, so that equal rewards give exactly 0.
	differences := rewards.Reshape(-1, samples, 1).Sub(rewards.Reshape(-1, 1, samples))
	return differences.SumOver(2).Scale(1 / float64(samples-1))
}

func (l *learner) Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error {
	return l.judge.Validate(ctx, l.Rewriter, questions, step)
}
