//go:build acceptance

package parity_test

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

// matchLogits compares every logit of ours with transformers' for the folder.
func matchLogits(t *testing.T, ours network, dir string, b batch, tolerance float64) {
	t.Helper()
	arguments, path := b.arguments(dir), filepath.Join(t.TempDir(), "logits")
	arguments["out"] = path
	parity.Ask(t, "logits", arguments, new(any))
	data, err := os.ReadFile(path)
	must(t, err)
	want := make([]float32, len(data)/4)
	_, err = binary.Decode(data, binary.LittleEndian, want)
	must(t, err)

	var got []float32
	tiny.Do(t, func() { got = ours(b).Floats() })
	distance := parity.Distance(got, want)
	if t.Logf("%d logits differ by at most %.2g", len(want), distance); distance > tolerance {
		t.Errorf("want at most %g", tolerance)
	}
}

// matchSaved checks that transformers finds in the saved folder the model of the first.
func matchSaved(t *testing.T, modelType, from, saved string) {
	t.Helper()
	var complaints []string
	if parity.Ask(t, "complaints", parity.Arguments{"folder": saved}, &complaints); len(complaints) > 0 {
		t.Errorf("transformers complains of %q", complaints)
	}
	ours, _ := open(t, from, modelType)
	matchLogits(t, ours, saved, randomBatch(9, 20, 2), 1e-3)
}

func saveRewriter(t *testing.T, from string) string {
	saved := t.TempDir()
	must(t, torch.Do(func() error {
		r, err := rewriter.Parts{Value: true}.Load(from, schemas.DefaultRewriting(), torch.Reference)
		if err != nil {
			return err
		}
		defer r.Free()
		return r.Save(saved)
	}))
	return saved
}

func saveReader(t *testing.T, from, heads string) string {
	saved, settings := t.TempDir(), schemas.DefaultReading()
	settings.Heads = heads
	must(t, torch.Do(func() error {
		r, err := reader.LoadForTraining(from, settings, torch.Reference, 1)
		if err != nil {
			return err
		}
		defer r.Free()
		return r.Save(saved)
	}))
	return saved
}

func TestParityOfSavedFolders(t *testing.T) {
	for _, modelType := range writerTypes {
		t.Run(modelType, func(t *testing.T) {
			from := tinyFolder(t, modelType)
			matchSaved(t, modelType, from, saveRewriter(t, from))
		})
	}
	for _, modelType := range encoderTypes {
		for _, heads := range []string{schemas.SpanHeads, schemas.CoQAHeads} {
			t.Run(modelType+"-"+heads, func(t *testing.T) {
				from := tinyFolder(t, modelType)
				matchSaved(t, modelType, from, saveReader(t, from, heads))
			})
		}
	}
}

// Published folders hold what tiny ones do not: names without a prefix, buffers,
// the heads and labels of other tasks.
func TestParityOfSavedPublishedModels(t *testing.T) {
	t.Run("rewriter", func(t *testing.T) {
		from := fetch(t, "distilbert/distilgpt2")
		matchSaved(t, "gpt2", from, saveRewriter(t, from))
	})
	t.Run("reader with a fresh head", func(t *testing.T) {
		saved := saveReader(t, fetch(t, "FacebookAI/roberta-base"), schemas.CoQAHeads)
		matchSaved(t, "roberta", saved, saved)
	})
}

// What reask saves from a folder of another form is a plain one.
func TestParityOfSavedVariants(t *testing.T) {
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			from := v.folder(t)
			if slices.Contains(writerTypes, v.modelType) {
				matchSaved(t, v.modelType, from, saveRewriter(t, from))
			} else {
				matchSaved(t, v.modelType, from, saveReader(t, from, schemas.SpanHeads))
			}
		})
	}
}

func TestParityOfPickledFolders(t *testing.T) {
	for _, modelType := range []string{"gpt2", "t5", "bert"} {
		for _, form := range []string{"archive", "sequence", "shards", "half"} {
			t.Run(modelType+"-"+form, func(t *testing.T) {
				dir := tinyFolder(t, modelType)
				parity.Ask(t, "pickle", parity.Arguments{"folder": dir, "form": form}, new(any))
				ours, _ := open(t, dir, modelType)
				matchLogits(t, ours, dir, randomBatch(9, 20, 2), 1e-3)
			})
		}
	}
}

// The adapters here are peft's own, where those of TestParityOfTinyFolders are only loaded by it.
func TestParityOfAdaptersThatPeftSaved(t *testing.T) {
	type options = map[string]any
	for name, c := range map[string]struct {
		modelType string
		options   options
	}{
		"defaults": {"gpt2", options{"task_type": "CAUSAL_LM"}},
		"biases": {"gpt2", options{
			"target_modules": "all-linear", "bias": "all", "rank_pattern": options{"c_fc": 3},
		}},
		"embeddings": {"gpt2", options{"target_modules": []string{"wte", "c_attn", "lm_head"}}},
		"whole":      {"gpt2", options{"modules_to_save": []string{"lm_head", "ln_f"}}},
		"t5":         {"t5-1.1", options{"task_type": "SEQ_2_SEQ_LM"}},
		"reader":     {"roberta", options{"task_type": "QUESTION_ANS"}},
	} {
		t.Run(name, func(t *testing.T) {
			// Only peft opens an adapter_model.bin in a folder, so transformers is given its twin.
			safe, pickled := tinyFolder(t, c.modelType), tinyFolder(t, c.modelType)
			for _, dir := range []string{safe, pickled} {
				arguments := parity.Arguments{"folder": dir, "options": c.options, "safe": dir == safe}
				parity.Ask(t, "adapt", arguments, new(any))
				ours, _ := open(t, dir, c.modelType)
				matchLogits(t, ours, safe, randomBatch(9, 20, 2), 1e-3)
			}
		})
	}
}

func TestParityOfTheModelCardsPython(t *testing.T) {
	manyEnds := func(t *testing.T) string {
		dir := endingByConfig(t)
		const generation = `{"eos_token_id": [256, 255, 254], "suppress_tokens": [256], "num_beams": 9}`
		tiny.Set(t, dir, modelfiles.Generation, generation)
		return dir
	}
	withAdapter := func(t *testing.T) string {
		dir := endingByConfig(t)
		adapted(gpt2Modules, `{}`)(t, dir)
		return dir
	}
	beams := schemas.DefaultRewriting()
	beams.Decoding.MaxTokens = 20
	guesses := rewriter.Appending(templated())
	guesses.Decoding.Guesses = 4
	llama := func(t *testing.T) string {
		dir := tinyFolder(t, "llama")
		// So many end tokens let a random model finish.
		tiny.Set(t, dir, modelfiles.Generation, `{"eos_token_id": [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31]}`)
		return dir
	}
	ourAdapter := func(t *testing.T) string {
		dir := t.TempDir()
		withLoRA(t, llama(t), schemas.DefaultLoRA(), func(r *rewriter.Rewriter) error {
			for _, p := range r.Trainable() {
				tiny.Jitter(p, 0.1, 1)
			}
			return r.Save(dir)
		})
		return dir
	}
	chat := schemas.DefaultRewriting()
	chat.Decoding.Beams = 1
	chat.Decoding.Avoid = strings.Fields("a b c d e f g h i j k l m n o p")
	chat.Prompt = schemas.Prompt{Chat: true, MaxTokens: 400, Template: "Say {question}", System: "No <|im_end|> here."}
	chat.Prompt.Examples = []schemas.PromptExample{{Question: "it?", Rewrite: "that?"}}
	for name, c := range map[string]struct {
		folder   func(*testing.T) string
		settings schemas.Rewriting
	}{
		"end": {endingByConfig, templated()}, "start": {startingByConfig, templated()},
		"ends": {manyEnds, beams}, "adapter": {withAdapter, beams},
		"our adapter": {ourAdapter, chat},
		"chat":        {llama, chat},
		"appending":   {manyEnds, rewriter.Appending(beams)},
		"guesses":     {manyEnds, guesses}, "guesses of a T5": {startingByConfig, guesses},
	} {
		t.Run(name, func(t *testing.T) {
			from, saved := c.folder(t), t.TempDir()
			var got []string
			withRewriter(t, from, c.settings, func(r *rewriter.Rewriter) error {
				rewrites, err := r.Rewrite(t.Context(), schemas.Queries(asked()))
				for _, rewrite := range rewrites {
					got = append(got, rewrite.Text)
				}
				return errors.Join(err, r.Save(saved))
			})
			// A sweep's winner is exported as the files that it came as.
			must(t, store.WriteJSON(filepath.Join(from, modelfiles.Settings), c.settings))
			for _, dir := range []string{from, saved} {
				var want []string
				parity.Ask(t, "card", parity.Arguments{"folder": dir, "questions": questions}, &want)
				if !slices.Equal(got, want) || slices.Equal(got, questions) {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		})
	}
}
