package writer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reask/models/nn"
	"reask/models/nn/writer"
)

func TestReadRefusesWhatItWouldGetWrong(t *testing.T) {
	const qwen = `"model_type": "qwen2", "vocab_size": 9, "hidden_size": 8, "intermediate_size": 8, ` +
		`"num_hidden_layers": 1, "num_attention_heads": 2, `
	for config, want := range map[string]string{
		`{"model_type": "mamba"}`:                                             `"mamba"`,
		`{"model_type": "llama"}`:                                             "sizes in config.json",
		`{` + qwen + `"use_sliding_window": true}`:                            "sliding-window",
		`{` + qwen + `"rope_scaling": {"type": "yarn"}}`:                      `"yarn"`,
		`{` + qwen + `"hidden_act": "gelu"}`:                                  `"gelu"`,
		`{"model_type": "gpt2", "quantization_config": {"bits": 4}}`:          "quantization_config",
		`{"model_type": "gpt2", "transformers_weights": "other.safetensors"}`: "transformers_weights",
		`{"model_type": "gpt2", "scale_attn_weights": false}`:                 "scale_attn_weights",
		`{"model_type": "gpt2", "scale_attn_by_inverse_layer_idx": true}`:     "scale_attn_by_inverse_layer_idx",
		`{"model_type": "gpt2", "activation_function": "swish"}`:              "swish",
		`{"model_type": "t5", "dense_act_fn": "silu"}`:                        "silu",
		`{"model_type": "t5", "decoder_start_token_id": 40000}`:               "decoder_start_token_id",
		`{"model_type": "t5", "feed_forward_proj": "gated-silu"}`:             "gated-silu",
		`{"model_type": "t5", "relative_attention_num_buckets": 2}`:           "relative positions",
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
