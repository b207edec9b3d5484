//go:build acceptance

package parity_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"reask/models/parity"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/tiny"
	"reask/models/torch"
	"reask/schemas"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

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
		r, err := rewriter.LoadWithValue(from, schemas.DefaultRewriting(), torch.Reference)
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
