package gpt2

import (
	"math"
	"slices"

	"reask/models/torch"
)

// Limits are the rules that every way of decoding obeys. They mean what they do in transformers.
type Limits struct {
	End       int // the token that ends a text; it is part of the result
	MinTokens int // tokens before End may come
	MaxTokens int // tokens at most, End included
	// RepetitionPenalty lowers the scores of tokens that are in the prompt or
	// already written. 0 and 1 leave them alone.
	RepetitionPenalty float64
	// LengthPenalty is the power of its length by which beam search divides a
	// text's log-probability: 0 ranks by the sum, and 1 by the mean.
	LengthPenalty float64
}

// constrain applies the limits to scores [branches, vocabulary], which it may overwrite.
// The branches are equally long.
func (l Limits) constrain(scores *torch.Tensor, prompts [][]int, branches []branch) *torch.Tensor {
	if l.RepetitionPenalty != 0 && l.RepetitionPenalty != 1 {
		longest := len(slices.MaxFunc(prompts, func(a, b []int) int { return len(a) - len(b) }))
		var seen []int
		for _, b := range branches {
			prompt := prompts[b.prompt]
			// Naming a token twice changes nothing, so the first one pads the row.
			seen = append(seen, slices.Concat(prompt, b.tokens, slices.Repeat(prompt[:1], longest-len(prompt)))...)
		}
		index := scores.Device().Ints(seen, len(branches), len(seen)/len(branches))
		old := scores.Gather(index)
		scores = scores.Scatter(index, torch.Where(old.Below(0), old.Scale(l.RepetitionPenalty), old.Scale(1/l.RepetitionPenalty)))
	}
	if len(branches[0].tokens) < l.MinTokens {
		scores.Select(1, l.End).Fill(math.Inf(-1))
	}
	return scores
}

func (l Limits) finished(b branch) bool {
	return len(b.tokens) == l.MaxTokens || b.tokens[len(b.tokens)-1] == l.End
}
