package decode_test

import (
	"slices"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/torch"
)

const t5End = 1

// Some have begun their text, as MIXER's rollouts do, and by different numbers of tokens.
var t5Prompts = [][]int{
	{7, t5End}, {40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, t5End},
	{9, 8, t5End, 30, 31, 32}, {90, t5End, 3, t5End, 60}, {0, 0, 5, t5End},
}

func openT5(t *testing.T, version string) decode.Model {
	model, _ := tiny.Writer(t, tiny.Folder(t, tiny.Spec{Type: version, Seed: 1, Gain: 15, Noise: 0.3}), torch.Reference)
	return model
}

func TestT5WritesTheSameInABatchWithTheCacheAsAloneWithout(t *testing.T) {
	limits := decode.Limits{End: t5End, MaxTokens: 30} // the cache has to grow
	for _, version := range []string{"t5", "t5-1.1"} {
		for _, kernels := range []torch.Kernels{torch.Plain, torch.BestKernels()} {
			model := openT5(t, version)
			tiny.Do(t, func() {
				torch.Using(kernels, func() { matchUncached(t, model, t5Prompts, limits) })
			})
		}
	}
}

func TestT5DecodesTheSameTheWayOfAGPUAndFreesItsTensors(t *testing.T) {
	limits := decode.Limits{End: t5End, MinTokens: 2, MaxTokens: 19, RepetitionPenalty: 1.3}
	plain := decoders(openT5(t, "t5-1.1"), limits)
	for name, write := range decoders(openT5(t, "t5-1.1"), limits) {
		tiny.Do(t, func() {
			want := write(t5Prompts)
			before := torch.Live()
			write(t5Prompts)
			if torch.Live() != before {
				t.Errorf("%s left %d tensors", name, torch.Live()-before)
			}
			torch.Using(torch.Plain, func() {
				if got := plain[name](t5Prompts); !slices.EqualFunc(got, want, slices.Equal) {
					t.Errorf("%s: got %v, want %v", name, got, want)
				}
			})
		})
	}
}

func TestT5EncodesASharedPromptOnceAndItChangesNothing(t *testing.T) {
	model := openT5(t, "t5")
	examples := []decode.Example{
		{Prompt: t5Prompts[1], Target: []int{9, 8, t5End}}, {Prompt: t5Prompts[1], Target: []int{t5End}},
		{Prompt: append(slices.Clone(t5Prompts[1]), 9), Target: []int{7, t5End}},
		{Prompt: t5Prompts[0], Target: []int{3, t5End}},
	}
	tiny.Do(t, func() {
		before := torch.Counted.Work
		var alone []float32
		for i := range examples {
			states, _ := model.States(examples[i:i+1], 0)
			alone = append(alone, states.Floats()...)
		}
		apart := torch.Counted.Work - before
		together, _ := model.States(examples, 0)
		distance := parity.Distance(together.Floats(), alone)
		share := (torch.Counted.Work - before - apart) / apart
		if distance > 1e-4 || share > 0.7 {
			t.Errorf("states are %v off, for %v of the work", distance, share)
		}
	})
}
