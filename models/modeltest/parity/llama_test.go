package parity_test

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

func configure(t *testing.T, dir string, options map[string]any) {
	var config map[string]any
	path := filepath.Join(dir, modelfiles.Config)
	must(t, store.ReadJSON(path, &config))
	maps.Copy(config, options)
	must(t, store.WriteJSON(path, config))
}

func TestParityOfTinyRotaryScalings(t *testing.T) {
	type options = map[string]any
	for name, rotary := range map[string]options{
		"linear": {"rope_scaling": options{"type": "linear", "factor": 3.0}},
		"llama3": {"rope_parameters": options{
			"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0,
			"low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, b := tinyFolder(t, "llama"), randomBatch(90)
			configure(t, dir, rotary)
			forward, _ := open(t, dir, "llama")
			got, want := parity.Sketches{}, parity.Sketches{}
			tiny.Do(t, func() { got["sequence 0"] = parity.NewSketch(forward(b).Floats()) })
			parity.Expect(t, "logits", b.arguments(dir), &want)
			got.Match(t, "logits", want, 1e-5)
		})
	}
}

// The model is frozen, has bf16 weights, and has read the prompts' common beginning before.
func TestParityOfTinyLlamaDecoding(t *testing.T) {
	const end = 9
	opening := randomBatch(21).sequences[0]
	var prompts [][]int
	for _, ids := range randomBatch(9, 70, 1, 17, 5, 40).sequences {
		prompts = append(prompts, slices.Concat(opening, ids))
	}
	ways := []way{{1, 0, 10, 1, 1}, {3, 2, 10, 1.2, 1}}
	for _, modelType := range []string{"llama", "qwen2", "qwen3"} {
		t.Run(modelType, func(t *testing.T) {
			dir := tinyFolder(t, modelType)
			tiny.Narrow(t, dir)
			var want [][][]int
			arguments := parity.Arguments{"folder": dir, "prompts": prompts, "end": end, "ways": ways}
			parity.Expect(t, "generate", arguments, &want)
			model, weights := tiny.Writer(t, dir, torch.Reference)
			tiny.Do(t, func() { weights.Freeze() })
			matchTexts(t, model, prompts, end, ways, want)
			tiny.Do(t, func() { model.(decode.Expecter).Expect(opening) })
			matchTexts(t, model, prompts, end, ways, want)
		})
	}
}

// An adapter is made, moved, saved, and taken up again, over a base of bf16 where it is a Llama.
func TestParityOfTinyLoRA(t *testing.T) {
	b := randomBatch(9, 24, 4)
	for _, modelType := range writerTypes {
		t.Run(modelType, func(t *testing.T) {
			dir, saved := tinyFolder(t, modelType), t.TempDir()
			lora := schemas.LoRA{Rank: 3, Alpha: 5}
			if modelType == "llama" {
				tiny.Narrow(t, dir)
				lora.Targets = []string{"q_proj", "down_proj"}
			}
			var fresh, continued, want struct{ Logits, Gradients parity.Sketches }
			var base, start, off []float32
			plain, _ := open(t, dir, modelType)
			tiny.Do(t, func() { base = plain(b).Floats() })
			withLoRA(t, dir, lora, func(r *rewriter.Rewriter) error {
				for _, p := range r.Trainable() {
					tiny.Jitter(p, 0.1, 1)
				}
				r.AsLoaded(func() { off = logitsOf(r, modelType, b).Floats() })
				fresh.Logits, fresh.Gradients = descend(r, modelType, b)
				return r.Save(saved)
			})
			withLoRA(t, saved, schemas.DefaultLoRA(), func(r *rewriter.Rewriter) error {
				continued.Logits, continued.Gradients = descend(r, modelType, b)
				for _, p := range r.Trainable() {
					tiny.Jitter(p, 0.1, 2)
				}
				r.AsLoaded(func() { start = logitsOf(r, modelType, b).Floats() })
				return nil
			})

			parity.Expect(t, "lora", b.arguments(saved), &want)
			fresh.Logits.Match(t, "logits", want.Logits, 1e-5)
			fresh.Gradients.Match(t, "gradient", want.Gradients, 1e-4)
			continued.Gradients.Match(t, "gradient when taken up again", want.Gradients, 1e-4)
			parity.Sketches{"all": parity.NewSketch(start)}.Match(t, "its reference", want.Logits, 1e-5)
			if apart := parity.Distance(off, base); apart > 1e-4 {
				t.Errorf("switched off, a new adapter leaves the logits %v from the base's", apart)
			}
			merged, _ := open(t, saved, modelType)
			tiny.Do(t, func() {
				parity.Sketches{"all": parity.NewSketch(merged(b).Floats())}.Match(t, "merged", want.Logits, 1e-5)
			})
		})
	}
}

func withLoRA(t *testing.T, dir string, lora schemas.LoRA, use func(*rewriter.Rewriter) error) {
	tiny.DoClean(t, func() error {
		r, err := rewriter.Parts{LoRA: &lora}.Load(dir, schemas.DefaultRewriting(), torch.Reference)
		if err != nil {
			return err
		}
		defer r.Free()
		return use(r)
	})
}

func logitsOf(r *rewriter.Rewriter, modelType string, b batch) *torch.Tensor {
	states, _ := r.Model.States(b.examplesFor(modelType), 0)
	return r.Model.Logits(states)
}

// descend does what the reference's task lora does.
func descend(r *rewriter.Rewriter, modelType string, b batch) (logits, gradients parity.Sketches) {
	trained := r.Trainable()
	for _, p := range trained {
		p.Value.Trainable()
	}
	torch.Record(func() {
		all := logitsOf(r, modelType, b)
		all.LogSoftmax().Select(1, 7).Sum().Backward()
		logits = parity.Sketches{"all": parity.NewSketch(all.Floats())}
	})
	return logits, parity.Gradients(trained)
}
