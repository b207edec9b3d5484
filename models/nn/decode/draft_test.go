package decode_test

import (
	"slices"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/torch"
)

// counting counts the steps of a model.
type counting struct {
	decode.Model
	steps *int
}

func (c counting) Start(prompts [][]int) decode.Beginning {
	begun := c.Model.Start(prompts)
	next := begun.Next
	begun.Next = func(ids, positions *torch.Tensor) *torch.Tensor {
		*c.steps++
		return next(ids, positions)
	}
	return begun
}

// Eight prompts at once leave no room for drafts. A tiny model copies nothing from its prompt, so the drafts
// are looked up in the texts that it is known to write, with one token wrong.
func TestDraftsSaveStepsAndChangeNoText(t *testing.T) {
	if !torch.CPU.HasKernels() {
		t.Skip("this CPU decodes without drafts")
	}
	prompts := slices.Concat(t5Prompts, [][]int{{3, 4, t5End}, {3, 4, 5, t5End}, {t5End}})
	for _, kind := range []string{"gpt2", "llama", "t5-1.1"} {
		spec := tiny.Spec{Type: kind, Seed: 2, Gain: 15, Noise: 0.3}
		network, _ := tiny.Writer(t, tiny.Folder(t, spec), torch.Reference)
		var steps int
		model := counting{network, &steps}
		tiny.Do(t, func() {
			free := decode.Limits{End: t5End, MaxTokens: 30}
			written := decode.Greedy(model, prompts, free)
			for _, limits := range []decode.Limits{
				free,
				{End: written[1][1], MaxTokens: 14, MinTokens: 3},
				{End: written[0][4], MaxTokens: 9, Banned: written[2][:1]},
			} {
				want := decode.Greedy(model, prompts, limits)
				for _, size := range []int{3, 1} {
					steps = 0
					if got := drafted(model, prompts, want, size, limits); !slices.EqualFunc(got, want, slices.Equal) {
						t.Errorf("%s, %+v, in batches of %d: got %v, want %v", kind, limits, size, got, want)
					}
				}
				if tokens := len(slices.Concat(want...)); 3*steps > 2*tokens {
					t.Errorf("%s: %d tokens took %d steps", kind, tokens, steps)
				}
			}
		})
	}
}

func drafted(model decode.Model, prompts, known [][]int, size int, limits decode.Limits) (texts [][]int) {
	for first := 0; first < len(prompts); first += size {
		last := min(first+size, len(prompts))
		var sources [][]int
		for _, text := range known[first:last] {
			source := append(slices.Clone(text), 7, 8) // which a text that has ended must not take up
			source[len(source)/2] = 9
			sources = append(sources, source)
		}
		torch.Scope(func() {
			texts = append(texts, decode.GreedyWithDrafts(model.Start(prompts[first:last]), sources, limits)...)
		})
	}
	return texts
}
