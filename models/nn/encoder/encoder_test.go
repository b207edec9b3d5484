package encoder_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/nn/tokenizer/tokenizertest"
	"reask/models/torch"
)

func TestPairJoinsTextsAsTheTokenizerDoes(t *testing.T) {
	ofBERT := []int{2, 7, 3, 8, 9, 3}
	for _, c := range []struct {
		model, tokenizer string
		segments         int
		want             encoder.Input
	}{
		{"bert", "bert", 2, encoder.Input{IDs: ofBERT, Segments: []int{0, 0, 0, 1, 1, 1}, Second: 3}},
		{"bert", "bert", 1, encoder.Input{IDs: ofBERT, Segments: make([]int, 6), Second: 3}},
		{"bert", "distilbert", 2, encoder.Input{IDs: ofBERT, Segments: make([]int, 6), Second: 3}},
		{"distilbert", "bert", 0, encoder.Input{IDs: ofBERT, Segments: make([]int, 6), Second: 3}},
		{"roberta", "bert", 1, encoder.Input{IDs: ofBERT, Segments: make([]int, 6), Second: 3}},
		{"roberta", "roberta", 2, encoder.Input{
			IDs: []int{0, 7, 2, 2, 8, 9, 2}, Segments: make([]int, 7), Second: 4,
		}},
	} {
		dir := t.TempDir()
		size, err := tokenizertest.Write(dir, c.tokenizer, nil)
		if err != nil {
			t.Fatal(err)
		}
		config := encoder.Config{ModelType: c.model, Segments: c.segments, Vocabulary: size, Padding: 1}
		tok, err := config.LoadTokenizer(dir)
		if err != nil {
			t.Fatal(err)
		}
		got := config.Pair(tok, []int{7}, []int{8, 9})
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestPaddingChangesNoState(t *testing.T) {
	for _, modelType := range []string{"roberta", "bert", "distilbert", "xlm-roberta", "electra", "deberta-v2"} {
		dir := tiny.Folder(t, tiny.Spec{Type: modelType, Gain: 5, Noise: 0.3, SpanHead: true})
		for precision, tolerance := range map[torch.DType]float64{torch.Float32: 1e-4, torch.BFloat16: 0.1} {
			model, _, _ := tiny.Encoder(t, dir, torch.Backend{Device: torch.CPU, Precision: precision})
			inputs := []encoder.Input{
				{IDs: []int{5, 6, 7}, Second: 2},
				{IDs: slices.Repeat([]int{9}, model.MaxTokens()), Second: 9},
				{IDs: slices.Repeat([]int{8, 7}, 45), Second: 9}, // near enough for a DeBERTa to pad it
			}
			tiny.Do(t, func() {
				var alone []float32
				for i := range inputs {
					alone = append(alone, model.Forward(inputs[i:i+1], 0).States.Floats()...)
				}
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
		`{"model_type": "bert", "is_decoder": true}`:                        "is_decoder",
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
