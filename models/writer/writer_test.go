package writer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reask/models/nn"
	"reask/models/writer"
)

func TestReadRefusesWhatItWouldGetWrong(t *testing.T) {
	for config, want := range map[string]string{
		`{"model_type": "llama"}`:                                         `"llama"`,
		`{"model_type": "gpt2", "tie_word_embeddings": false}`:            "non-standard",
		`{"model_type": "gpt2", "scale_attn_weights": false}`:             "non-standard",
		`{"model_type": "gpt2", "scale_attn_by_inverse_layer_idx": true}`: "non-standard",
		`{"model_type": "gpt2", "activation_function": "swish"}`:          "non-standard",
		`{"model_type": "t5", "feed_forward_proj": "gated-silu"}`:         "gated-silu",
		`{"model_type": "t5", "relative_attention_num_buckets": 2}`:       "relative positions",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, nn.ConfigFile), []byte(config), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := writer.Read(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", config, err, want)
		}
	}
}
