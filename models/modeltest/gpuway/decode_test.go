package gpuway

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"reask/internal/seeded"
	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/torch"
)

// writer is a tiny model, and its end token.
type writer struct {
	spec tiny.Spec
	end  int
}

// Their heads have a width that a GPU's fused attention takes.
var writers = []writer{
	{tiny.Spec{Type: "gpt2", Seed: 1, Gain: 15, Noise: 0.3, Stop: 1.4}, 256},
	{tiny.Spec{Type: "t5-1.1", HeadWidth: 8, Seed: 1, Gain: 15, Noise: 0.3, Stop: 2}, 1},
	{tiny.Spec{Type: "llama", Seed: 1, Gain: 15, Noise: 0.3}, 9},
}

func (w writer) open(t *testing.T, backend torch.Backend) decode.Model {
	model, _ := tiny.Writer(t, tiny.Folder(t, w.spec), backend)
	return model
}

// prompts have up to 30 tokens. Like the turns of a dialogue, four in a row begin alike.
func (w writer) prompts(count int) (prompts [][]int) {
	for i := range count {
		var prompt []int
		stream := seeded.Stream(1, "dialogue", i/4)
		for range 5 + 8*(i%4) {
			prompt = append(prompt, 3+stream.IntN(90))
		}
		prompts = append(prompts, append(prompt, w.end))
	}
	return prompts
}

var strategies = map[string]func(decode.Model, [][]int, decode.Limits) [][]int{
	"greedy": decode.Greedy,
	"beam": func(m decode.Model, prompts [][]int, limits decode.Limits) [][]int {
		return decode.Beam(m, prompts, 5, limits)
	},
	"sample": func(m decode.Model, prompts [][]int, limits decode.Limits) [][]int {
		streams := make([][]*rand.Rand, len(prompts))
		for i := range prompts {
			for sample := range 1 + i%7 {
				streams[i] = append(streams[i], seeded.Stream(1, i, sample))
			}
		}
		sampling := decode.Sampling{Temperature: 1, TopK: 10, TopP: 0.95}
		return slices.Concat(decode.Sample(m, prompts, streams, sampling, limits)...)
	},
}

// With this many prompts and tokens, finished prompts are dropped and the cache grows on the way.
func TestDecodingGivesTheKernelsTexts(t *testing.T) {
	for _, w := range writers {
		for name, write := range strategies {
			t.Run(w.spec.Type+" "+name, func(t *testing.T) {
				limits := decode.Limits{
					End: w.end, MinTokens: 2, MaxTokens: 40, RepetitionPenalty: 1.3, LengthPenalty: 1,
				}
				var got, want [][]int
				reference := w.open(t, torch.Reference)
				tiny.Do(t, func() { want = write(reference, w.prompts(160), limits) })
				model := w.open(t, onGPU(t, "fp32"))
				tiny.Do(t, func() { got = write(model, w.prompts(160), limits) })

				compareTexts(t, got, want)
			})
		}
	}
}

func compareTexts(t *testing.T, got, want [][]int) {
	t.Helper()
	differ, early := 0, 0
	for i := range want {
		if !slices.Equal(got[i], want[i]) {
			differ++
		}
		if len(want[i]) <= 16 {
			early++
		}
	}
	if early == 0 || early == len(want) {
		t.Errorf("%d of %d texts end in the first stretch, which leaves dropping them untested", early, len(want))
	}
	if differ > len(want)/100 { // where two tokens all but tie, rounding decides
		t.Errorf("%d of %d texts differ", differ, len(want))
	}
}

// In bf16 another token wins now and then, and the texts part. But none may be far from the best.
func TestGreedyTokensInBF16AreNearlyTheBestInFP32(t *testing.T) {
	for _, w := range writers {
		t.Run(w.spec.Type, func(t *testing.T) {
			w.spec.Gain, w.spec.Stop = 10, 0
			prompts, dir := w.prompts(40), tiny.Folder(t, w.spec)
			var examples []decode.Example
			t.Run("write", func(t *testing.T) {
				model, _ := tiny.Writer(t, dir, onGPU(t, "bf16"))
				tiny.Do(t, func() {
					for i, text := range decode.Greedy(model, prompts, decode.Limits{End: w.end, MaxTokens: 20}) {
						examples = append(examples, decode.Example{Prompt: prompts[i], Target: text})
					}
				})
			})
			reference, _ := tiny.Writer(t, dir, torch.Reference)
			tiny.Do(t, func() {
				states, tokens := reference.States(examples, 0)
				logits := reference.Logits(states)
				best, _ := logits.TopK(1)
				regret := best.Reshape(-1).Sub(logits.Pick(tokens)).Sum().Item() / float64(len(tokens))
				if len(tokens) < 200 || !(regret < 0.01) {
					t.Errorf("%d tokens are %v nats from the best on average", len(tokens), regret)
				}
			})
		})
	}
}

func TestADecodingStepCostsTheSameForEachPromptWhateverTheBatch(t *testing.T) {
	const steps = 48
	for _, w := range writers {
		model := w.open(t, onGPU(t, "fp32"))
		for name, write := range strategies {
			count := func(prompts int) torch.Counts {
				return counting(t, func() {
					write(model, w.prompts(prompts), decode.Limits{End: w.end, MinTokens: steps, MaxTokens: steps})
				})
			}
			count(1) // packs the weights
			times := 4
			if name == "greedy" { // which has one row a prompt, where the others have four or five
				times = 10
			}
			few, many := count(28), count(28*times)
			if growth := float64(many.Scores) / float64(few.Scores); few.Scores == 0 || growth > 1.05*float64(times) {
				t.Errorf("%s, %s: %d times the prompts take %v times the attention", w.spec.Type, name, times, growth)
			}
			// The two layers take about 70 operations in a GPT-2, and twice that in a T5.
			if many.Operations > few.Operations+150*times || many.Operations > 300*steps {
				t.Errorf("%s, %s: %d operations for few prompts, and %d for many",
					w.spec.Type, name, few.Operations, many.Operations)
			}
		}
	}
}

func TestDecodingWaitsForFewerThanHalfOfItsSteps(t *testing.T) {
	for _, w := range writers {
		model := w.open(t, onGPU(t, "fp32"))
		for name, write := range strategies {
			var texts [][]int
			counts := counting(t, func() {
				texts = write(model, w.prompts(160), decode.Limits{End: w.end, MaxTokens: 48, LengthPenalty: 1})
			})
			steps := len(slices.MaxFunc(texts, func(a, b []int) int { return len(a) - len(b) }))
			if steps < 40 || counts.Waits >= steps/2 {
				t.Errorf("%s, %s: %d waits in %d steps", w.spec.Type, name, counts.Waits, steps)
			}
		}
	}
}

func TestScoresThatAreNotNumbersAreAnError(t *testing.T) {
	w := writers[0]
	model, weights := tiny.Writer(t, tiny.Folder(t, w.spec), onGPU(t, "fp32"))
	tiny.Do(t, func() { weights.Parameters[2].Value.Fill(math.NaN()) })
	for name, write := range strategies {
		err := torch.Do(func() error {
			write(model, w.prompts(3), decode.Limits{End: w.end, MaxTokens: 8})
			return nil
		})
		if !errors.Is(err, decode.ErrNotNumbers) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
