package encoder_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/models/encoder"
	"reask/models/nn"
	"reask/models/parity"
	"reask/models/tiny"
	"reask/models/torch"
)

func TestPairJoinsTextsAsInPretraining(t *testing.T) {
	for modelType, want := range map[string]encoder.Input{
		"bert":    {IDs: []int{0, 7, 2, 8, 9, 2}, Second: 3},
		"roberta": {IDs: []int{0, 7, 2, 2, 8, 9, 2}, Second: 4},
	} {
		got := encoder.Config{ModelType: modelType}.Pair(0, 2, []int{7}, []int{8, 9})
		if !slices.Equal(got.IDs, want.IDs) || got.Second != want.Second {
			t.Errorf("%s: got %v, want %v", modelType, got, want)
		}
	}
}

func TestPaddingChangesNoState(t *testing.T) {
	for _, modelType := range []string{"roberta", "bert", "distilbert"} {
		dir := tiny.Folder(t, tiny.Spec{Type: modelType, Gain: 5, Noise: 0.3, SpanHead: true})
		for precision, tolerance := range map[torch.DType]float64{torch.Float32: 1e-4, torch.BFloat16: 0.1} {
			model, _, _ := tiny.Encoder(t, dir, torch.Backend{Device: torch.CPU, Precision: precision})
			inputs := []encoder.Input{{IDs: []int{5, 6, 7}, Second: 2}, {IDs: slices.Repeat([]int{9}, model.MaxTokens()), Second: 9}}
			tiny.Do(t, func() {
				alone := slices.Concat(model.Forward(inputs[:1], 0).States.Floats(), model.Forward(inputs[1:], 0).States.Floats())
				if distance := parity.Distance(model.Forward(inputs, 0).States.Floats(), alone); distance > tolerance {
					t.Errorf("%s in %v: states differ by %v", modelType, precision, distance)
				}
			})
		}
	}
}

func TestReadConfigRefusesWhatItWouldGetWrong(t *testing.T) {
	for config, want := range map[string]string{
		`{"model_type": "deberta"}`:                                         `"deberta"`,
		`{"model_type": "bert", "position_embedding_type": "relative_key"}`: "relative_key",
		`{"model_type": "distilbert", "activation": "swish"}`:               "swish",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, nn.ConfigFile), []byte(config), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := encoder.ReadConfig(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", config, err, want)
		}
	}
}
