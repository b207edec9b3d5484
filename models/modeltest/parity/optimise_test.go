package parity_test

import (
	"maps"
	"slices"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

func TestParityOfTinyGradientsAndAdamW(t *testing.T) {
	// Decay and ε are large enough that misplacing either would show. A smaller ε
	// would also blow rounding up into steps where the true gradient is zero.
	settings := schemas.Training{WeightDecay: 0.3, Epsilon: 1e-3, Clip: 0.5}
	rates := []float64{0.002, 0.004, 0.001}
	b := randomBatch(9, 24, 4, 17)
	targets := [][]int{{3, 5}, {14, 23}, {0, 0}, {9, 9}} // tokens for GPT-2 and T5, positions for the others

	for _, modelType := range modelTypes {
		t.Run(modelType, func(t *testing.T) {
			dir := tinyFolder(t, modelType)
			forward, weights := open(t, dir, modelType)
			loss := func(b batch) *torch.Tensor {
				return targetLoss(modelType, b, b.rows(forward(b)), targets)
			}

			var got, want struct {
				Losses, Norms      []float64
				Gradients, Changes parity.Sketches
			}
			tiny.Do(t, func() {
				var before []*torch.Tensor
				for _, p := range weights.Parameters {
					before = append(before, p.Value.Scale(1))
				}
				optimiser := train.NewAdamW(weights.Parameters, settings)
				for step, rate := range rates {
					accumulated := train.Accumulate([]batch{b}, loss)
					if step == 0 {
						got.Gradients = parity.Gradients(weights.Parameters)
					}
					figures, norm := optimiser.Update(rate, accumulated)
					got.Losses, got.Norms = append(got.Losses, float64(figures[0])), append(got.Norms, norm)
				}
				got.Changes = parity.Sketches{}
				for i, p := range weights.Parameters {
					got.Changes[p.Name] = parity.NewSketch(p.Value.Sub(before[i]).Floats())
				}
			})

			arguments := b.arguments(dir)
			maps.Copy(arguments, parity.Arguments{
				"targets": targets, "rates": rates,
				"decay": settings.WeightDecay, "epsilon": settings.Epsilon, "clip": settings.Clip,
			})
			parity.Expect(t, "optimise", arguments, &want)
			if slices.Min(want.Norms) <= settings.Clip {
				t.Errorf("the norms %v leave clipping untested", want.Norms)
			}
			if parity.Distance(got.Losses, want.Losses) > 1e-4 || parity.Distance(got.Norms, want.Norms) > 1e-3 {
				t.Errorf("losses %v and norms %v, want %v and %v", got.Losses, got.Norms, want.Losses, want.Norms)
			}
			got.Gradients.Match(t, "gradient", want.Gradients, 1e-4)
			got.Changes.Match(t, "change", want.Changes, 1e-3)
		})
	}
}

// targetLoss is the mean cross-entropy of the two targets of each of the batch's rows.
func targetLoss(modelType string, b batch, rows []*torch.Tensor, targets [][]int) *torch.Tensor {
	var picked []*torch.Tensor
	for i, row := range rows {
		if slices.Contains(writerTypes, modelType) {
			row = row.Narrow(0, len(b.sequences[i])-2, 2)
		} else {
			row = row.Transpose(0, 1)
		}
		picked = append(picked, row.LogSoftmax().Pick(targets[i]))
	}
	return torch.Cat(0, picked...).Sum().Scale(-1 / float64(2*len(targets)))
}
