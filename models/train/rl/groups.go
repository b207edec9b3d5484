package rl

import (
	"context"
	"math/rand/v2"
	"slices"

	"reask/internal/metrics"
	"reask/internal/seeded"
	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// RLOO, GRPO and DPO all set several rewrites of one question against each other.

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
			i = len(g.distinct)
			g.distinct = append(g.distinct, rollout)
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

// rollOutGroups samples so many rewrites of each question, and rewards them.
func (t Trainer) rollOutGroups(
	ctx context.Context, batch []schemas.Question, k int, temperature float64, placebo bool, step *schemas.Step,
) ([]group, error) {
	rollouts, rewards, err := t.rollOut(ctx, batch, rewriter.Rollouts{
		Samples:     k,
		Temperature: temperature,
		Streams: func(q schemas.Query, sample int) *rand.Rand {
			return seeded.Stream(t.Job.Seed, "rollout", step.Step, q.ID, sample)
		},
	}, placebo, step)
	if err != nil {
		return nil, err
	}
	groups := make([]group, len(batch))
	ties := 0.0
	for i := range groups {
		groups[i] = newGroup(rollouts[i*k:][:k], rewards[i*k:][:k])
		if metrics.Tied(groups[i].scores) {
			ties++
		}
	}
	step.TieRate = new(100 * ties / float64(len(batch)))
	return groups, nil
}

// groupedPart is as many groups as go through the model at once.
type groupedPart struct {
	examples  []decode.Example // their distinct rollouts
	targets   nn.Grid          // of the examples' target tokens
	drawn     *torch.Tensor    // [groups·samples], each rollout's index in examples
	scores    *torch.Tensor    // [groups, samples]
	reference *torch.Tensor    // [tokens], the reference's log-probabilities
}

// byRollout sums a number for each target token [tokens] to one for each rollout [groups, samples].
func (p groupedPart) byRollout(byToken *torch.Tensor) *torch.Tensor {
	return p.targets.SumRows(byToken).Rows(p.drawn).Reshape(p.scores.Shape()...)
}

// objective gives a part's loss and further figures, from the policy's log-probabilities [tokens].
type objective func(p groupedPart, logProbs *torch.Tensor) *torch.Tensor

// descend makes one update on the sum of an objective over the groups, and gives the sums of its figures.
func (t Trainer) descend(update train.Update, groups []group, temperature float64, loss objective) ([]float32, error) {
	return update(func(tokens int) *torch.Tensor {
		var parts []groupedPart
		for _, groups := range nn.Batches(groups, group.len, tokens) {
			parts = append(parts, t.newPart(groups, temperature))
		}
		return train.Accumulate(parts, func(p groupedPart) *torch.Tensor {
			_, _, logProbs := evaluate(t.Policy.Model, p.examples, temperature)
			return loss(p, logProbs)
		})
	})
}

func (t Trainer) newPart(groups []group, temperature float64) (p groupedPart) {
	var drawn, lengths []int
	var scores []float32
	for _, g := range groups {
		for j, i := range g.drawn {
			drawn = append(drawn, len(p.examples)+i)
			scores = append(scores, float32(g.scores[j]))
		}
		p.examples = append(p.examples, g.distinct...)
	}
	for _, e := range p.examples {
		lengths = append(lengths, len(e.Target))
	}
	device := t.Policy.Device
	p.targets = nn.NewGrid(device, lengths)
	p.drawn, p.scores = device.Ints(drawn), device.Floats(scores, len(groups), len(groups[0].scores))
	p.reference = t.referenceLogProbs(p.examples, temperature)
	return p
}
