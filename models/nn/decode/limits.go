package decode

import (
	"math"
	"slices"

	"reask/models/torch"
)

// Limits are the rules that every way of decoding obeys. They mean what they do in transformers.
type Limits struct {
	End       int   // the token that ends a text; it is part of the result
	MinTokens int   // tokens before End may come
	MaxTokens int   // tokens at most, End included
	Banned    []int // tokens that are never written
	// Withheld are tokens that only some prompts may write. Allowed lists those of them that each prompt may.
	Withheld []int
	Allowed  [][]int
	// RepetitionPenalty lowers the scores of tokens that are already written, or
	// in the prompt of a model without an encoder. 0 and 1 leave them alone.
	RepetitionPenalty float64
	// LengthPenalty is the power of its length by which beam search divides a
	// text's log-probability: 0 ranks by the sum, and 1 by the mean.
	LengthPenalty float64
}

// constrain applies the limits to the scores [branches, vocabulary] of the next token, which it may overwrite.
func (d *decoder) constrain(scores *torch.Tensor) *torch.Tensor {
	l := d.Limits
	if l.penalisesRepeats() {
		old := scores.Gather(d.tokens) // naming a token twice changes nothing
		penalised := torch.Where(old.Below(0), old.Scale(l.RepetitionPenalty), old.Scale(1/l.RepetitionPenalty))
		scores = scores.Scatter(d.tokens, penalised)
	}
	if d.banned != nil {
		scores = scores.MaskedFill(d.banned, math.Inf(-1))
	}
	if d.withheld != nil {
		scores = withhold(scores, d.withheld, d.penalties)
	}
	if l.MinTokens > 0 {
		end := scores.Select(1, l.End)
		end.Set(end.MaskedFill(d.written.Below(float64(l.MinTokens)), math.Inf(-1)))
	}
	return scores
}

// withhold applies penalties [rows, withheld] to the scores [rows, vocabulary] of the withheld ids [1, withheld].
func withhold(scores, ids, penalties *torch.Tensor) *torch.Tensor {
	ids = ids.Expand(scores.Shape()[0], -1)
	return scores.Scatter(ids, scores.Gather(ids).Add(penalties))
}

// penaltiesOf gives what is added to the scores of the withheld tokens for some prompts: [prompts, withheld].
func (l Limits) penaltiesOf(device torch.Device, allowed [][]int) *torch.Tensor {
	var penalties []float32
	for _, ids := range allowed {
		for _, id := range l.Withheld {
			penalty := float32(math.Inf(-1))
			if slices.Contains(ids, id) {
				penalty = 0
			}
			penalties = append(penalties, penalty)
		}
	}
	return device.Floats(penalties, len(allowed), len(l.Withheld))
}

func (l Limits) penalisesRepeats() bool { return l.RepetitionPenalty != 0 && l.RepetitionPenalty != 1 }

func (l Limits) finished(text []int) bool {
	return len(text) == l.MaxTokens || len(text) > 0 && text[len(text)-1] == l.End
}
