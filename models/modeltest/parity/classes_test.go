package parity_test

import (
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/reader/classifier"
	"reask/models/torch"
)

func classify(t *testing.T, dir string, texts []string) (logits [][]float32) {
	tiny.DoClean(t, func() error {
		c, err := classifier.Load(dir, torch.Reference)
		if err != nil {
			return err
		}
		defer c.Free()
		logits, err = c.Logits(t.Context(), texts)
		return err
	})
	return logits
}

func TestParityOfTinyClassifiers(t *testing.T) {
	texts := []string{"Dull.", "A fine film, for once", strings.Repeat("far too long ", 40) + "and cut"}
	for _, modelType := range encoderTypes {
		t.Run(modelType, func(t *testing.T) {
			labels := []string{"bad", "fair", "good"}
			dir := tiny.Folder(t, tiny.Spec{Type: modelType, Seed: 1, Gain: 10, Noise: 0.3, Labels: labels})
			var want [][]float32
			parity.Expect(t, "classify", parity.Arguments{"folder": dir, "texts": texts}, &want)
			got := classify(t, dir, texts)
			if !(parity.Distance(slices.Concat(got...), slices.Concat(want...)) < 1e-4) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}
