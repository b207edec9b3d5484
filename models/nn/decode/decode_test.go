package decode_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"reask/internal/seeded"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// end is the tiny tokenizer's end token, after its 256 bytes.
const end = 256

var (
	spec   = tiny.Spec{Type: "gpt2", Seed: 1, Gain: 15, Noise: 0.3, Stop: 1.6}
	limits = decode.Limits{End: end, MaxTokens: 12}
	// Some hold the end token, or 0, where another implementation would have its padding. Some begin alike.
	prompts = [][]int{
		{7}, {40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50}, {end, end, 9, 8}, {90, 3, end},
		{0, 0, 5, 0}, {0, 0, 5}, {0, 0, 6, 1}, {200, 100},
	}
)

func open(t *testing.T) decode.Model {
	model, _ := tiny.Writer(t, tiny.Folder(t, spec), torch.Reference)
	return model
}

func streams(prompt []int, count int) (streams []*rand.Rand) {
	for i := range count {
		streams = append(streams, seeded.Stream(1, prompt, i))
	}
	return streams
}

// decoders give each prompt's texts.
func decoders(model decode.Model, limits decode.Limits) map[string]func(prompts [][]int) [][]int {
	return map[string]func([][]int) [][]int{
		"greedy": func(prompts [][]int) [][]int { return decode.Greedy(model, prompts, limits) },
		"beam":   func(prompts [][]int) [][]int { return decode.Beam(model, prompts, 5, limits) },
		"guesses": func(prompts [][]int) (texts [][]int) {
			for _, guess := range slices.Concat(decode.Guesses(model, prompts, 3, limits)...) {
				texts = append(texts, guess.Tokens)
			}
			return texts
		},
		"sample": func(prompts [][]int) [][]int {
			var all [][]*rand.Rand
			for _, prompt := range prompts {
				all = append(all, streams(prompt, 1+len(prompt)%3))
			}
			sampling := decode.Sampling{Temperature: 1, TopK: 10, TopP: 0.95}
			return slices.Concat(decode.Sample(model, prompts, all, sampling, limits)...)
		},
	}
}

func TestPromptsOfUnequalLengthDecodeInABatchAsAlone(t *testing.T) {
	limits := decode.Limits{End: end, MinTokens: 2, MaxTokens: 12, RepetitionPenalty: 1.3}
	for name, write := range decoders(open(t), limits) {
		tiny.Do(t, func() {
			var alone [][]int
			for i := range prompts {
				alone = append(alone, write(prompts[i:i+1])...)
			}
			if together := write(prompts); !slices.EqualFunc(together, alone, slices.Equal) {
				t.Errorf("%s: together %v, alone %v", name, together, alone)
			}
		})
	}
}

func TestGreedyOutputIsTheSameWithoutTheCache(t *testing.T) {
	// Long enough for the cache to grow.
	model, _ := tiny.Writer(t, tiny.Folder(t, tiny.Spec{Type: "gpt2", Seed: 1, Gain: 15, Noise: 0.3}), torch.Reference)
	tiny.Do(t, func() { matchUncached(t, model, prompts, decode.Limits{End: end, MaxTokens: 40}) })
}

func matchUncached(t *testing.T, model decode.Model, prompts [][]int, limits decode.Limits) {
	for i, got := range decode.Greedy(model, prompts, limits) {
		var want []int
		for len(want) < limits.MaxTokens && !slices.Contains(want, limits.End) {
			states, _ := model.States([]decode.Example{{Prompt: slices.Concat(prompts[i], want), Target: []int{0}}}, 0)
			_, best := model.Logits(states).TopK(1)
			want = append(want, best.Ints()[0])
		}
		if !slices.Equal(got, want) {
			t.Errorf("prompt %v: %v with the cache, %v without", prompts[i], got, want)
		}
	}
}

// A GPU has none of our kernels, and takes several steps before it looks at the samples.
func TestDecodingIsTheSameTheWayOfAGPU(t *testing.T) {
	limits := decode.Limits{End: end, MinTokens: 2, MaxTokens: 19, RepetitionPenalty: 1.3}
	plain := decoders(open(t), limits)
	for name, write := range decoders(open(t), limits) {
		tiny.Do(t, func() {
			want := write(prompts)
			torch.Using(torch.Plain, func() {
				if got := plain[name](prompts); !slices.EqualFunc(got, want, slices.Equal) {
					t.Errorf("%s: got %v, want %v", name, got, want)
				}
			})
		})
	}
}

func TestASharedBeginningIsReadOnceAndChangesNothing(t *testing.T) {
	model := open(t)
	examples := []decode.Example{
		{Prompt: []int{1, 2, 3, 4}, Target: []int{9, 8, end}}, {Prompt: []int{1, 2, 3, 4}, Target: []int{5, end}},
		{Prompt: []int{1, 2, 3, 4}, Target: []int{9, 7, 7, end}}, {Prompt: []int{1, 2, 6}, Target: []int{end}},
		{Prompt: []int{1, 2}, Target: []int{6, end}}, {Prompt: []int{4, 2, 6}, Target: []int{3, end}},
	}
	for _, kernels := range []torch.Kernels{torch.Plain, torch.BestKernels()} {
		tiny.Do(t, func() {
			torch.Using(kernels, func() {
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
					t.Errorf("%v: states are %v off, for %v of the work", kernels, distance, share)
				}
			})
		})
	}
}

func TestASampleDoesNotDependOnItsSiblings(t *testing.T) {
	model := open(t)
	tiny.Do(t, func() {
		sample := func(streams ...*rand.Rand) [][]int {
			sampling := decode.Sampling{Temperature: 1, TopK: 10}
			return decode.Sample(model, prompts[1:2], [][]*rand.Rand{streams}, sampling, limits)[0]
		}
		together := sample(streams(nil, 8)...)
		for i, stream := range streams(nil, 8) {
			if alone := sample(stream)[0]; !slices.Equal(alone, together[i]) {
				t.Errorf("sample %d: together %v, alone %v", i, together[i], alone)
			}
		}
	})
}

func TestDecodingFreesItsTensors(t *testing.T) {
	for name, write := range decoders(open(t), limits) {
		tiny.Do(t, func() {
			write(prompts) // the weights remember their copies from the first use on
			before := torch.Live()
			write(prompts)
			if torch.Live() != before {
				t.Errorf("%s left %d tensors", name, torch.Live()-before)
			}
		})
	}
}

// GPT-2 has no padding token, and masking by the end token's id would hide that token from the loss.
func TestTheModelLearnsToStopInAPaddedBatch(t *testing.T) {
	for _, precision := range []torch.DType{torch.Float32, torch.BFloat16} {
		backend := torch.Backend{Device: torch.CPU, Precision: precision}
		model, weights := tiny.Writer(t, tiny.Folder(t, tiny.Spec{Type: "gpt2"}), backend)
		targets := [][]int{{1, 2, 3, 4, 5, end}, {end}, {6, end}, {7, 8, 9, end}}
		var examples []decode.Example
		for i, target := range targets {
			examples = append(examples, decode.Example{Prompt: prompts[i], Target: target})
		}
		tiny.Do(t, func() {
			optimiser := train.NewAdamW(weights.Parameters, schemas.Training{Epsilon: 1e-8, Clip: 1})
			for range 80 {
				loss := train.Accumulate([][]decode.Example{examples}, func(part []decode.Example) *torch.Tensor {
					states, tokens := model.States(part, 0.05)
					return model.Logits(states).LogSoftmax().Pick(tokens).Sum().Scale(-1)
				})
				optimiser.Update(0.005, loss)
			}
			got := decode.Greedy(model, prompts[:len(targets)], limits)
			if !slices.EqualFunc(got, targets, slices.Equal) {
				t.Errorf("%v: got %v, want %v", precision, got, targets)
			}
		})
	}
}

// Dropout and a GPU each have their own way through attention, and bf16 has one to the logits.
func TestOtherPathsGiveTheSameGradient(t *testing.T) {
	dir := tiny.Folder(t, tiny.Spec{Type: "gpt2", Seed: 1, Gain: 5, Noise: 0.3})
	gradient := func(precision torch.DType, dropout float64, kernels torch.Kernels) (sketches parity.Sketches) {
		model, weights := tiny.Writer(t, dir, torch.Backend{Device: torch.CPU, Precision: precision})
		examples := []decode.Example{{Prompt: prompts[1], Target: prompts[2]}, {Prompt: prompts[0], Target: prompts[3]}}
		tiny.Do(t, func() {
			for _, p := range weights.Parameters {
				p.Value.Trainable()
			}
			torch.Using(kernels, func() {
				torch.Record(func() {
					states, tokens := model.States(examples, dropout)
					model.Logits(states).LogSoftmax().Pick(tokens).Sum().Backward()
				})
			})
			sketches = parity.Gradients(weights.Parameters)
		})
		return sketches
	}
	want := gradient(torch.Float32, 0, torch.Plain)
	for _, kernels := range []torch.Kernels{torch.Plain, torch.BestKernels()} {
		for _, dropout := range []float64{0, 1e-12} {
			name := fmt.Sprintf("gradient with %v kernels and a dropout of %v", kernels, dropout)
			gradient(torch.Float32, dropout, kernels).Match(t, name, want, 1e-4)
			gradient(torch.BFloat16, dropout, kernels).Match(t, name+" in bf16", want, 0.05)
		}
	}
}

func TestGuessesGoOnGreedilyFromTheLikeliestFirstTokens(t *testing.T) {
	model := open(t)
	tiny.Do(t, func() {
		for i, guesses := range decode.Guesses(model, prompts, 4, limits) {
			states, _ := model.States([]decode.Example{{Prompt: prompts[i], Target: []int{end}}}, 0)
			chances := model.Logits(states).Softmax().Floats()
			descending := slices.Sorted(slices.Values(chances))
			slices.Reverse(descending)
			for rank, guess := range guesses {
				want := []int{slices.Index(chances, descending[rank])}
				if want[0] != end {
					rest := decode.Limits{End: end, MaxTokens: limits.MaxTokens - 1}
					want = append(want, decode.Greedy(model, [][]int{slices.Concat(prompts[i], want)}, rest)[0]...)
				}
				if !slices.Equal(guess.Tokens, want) || math.Abs(guess.Chance-float64(descending[rank])) > 1e-4 {
					t.Errorf("prompt %d: got %v, want %v at %v", i, guess, want, descending[rank])
				}
			}
		}
	})
}

func TestAWithheldTokenIsBannedOnlyForThePromptsThatMayNotWriteIt(t *testing.T) {
	model := open(t)
	tiny.Do(t, func() {
		for _, count := range []int{3, len(prompts)} { // few prompts are decoded with drafts
			for _, name := range []string{"greedy", "beam", "guesses"} {
				batch, banned, withheld := prompts[:count], limits, limits
				free := decoders(model, limits)[name](batch)
				banned.Banned = slices.DeleteFunc(slices.Concat(free...), func(id int) bool { return id == end })
				withheld.Withheld = banned.Banned
				for i := range batch {
					withheld.Allowed = append(withheld.Allowed, banned.Banned[:i%2*len(banned.Banned)]) // all or none
				}
				got, want := decoders(model, withheld)[name](batch), decoders(model, banned)[name](batch)
				for i := range want {
					if len(withheld.Allowed[i*count/len(want)]) > 0 {
						want[i] = free[i]
					}
				}
				if !slices.EqualFunc(got, want, slices.Equal) || slices.EqualFunc(got, free, slices.Equal) {
					t.Errorf("%s of %d prompts: got %v, want %v", name, count, got, want)
				}
			}
		}
	})
}
