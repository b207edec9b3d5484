package tiny

import (
	"maps"
	"slices"
	"testing"

	"github.com/nlpodyssey/safetensors"

	"reask/internal/modelfiles"
)

func (s Spec) isLlama() bool { return slices.Contains([]string{"llama", "qwen2", "qwen3"}, s.Type) }

// llamaConfig has two queries to each key. Qwen3's heads are together wider than the model, as published ones are.
func (s Spec) llamaConfig(config map[string]any) map[string]any {
	maps.Copy(config, map[string]any{
		"hidden_size": s.Width, "intermediate_size": 2 * s.Width, "num_hidden_layers": 2,
		"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 4096,
		"tie_word_embeddings": s.Type != "qwen2", "rope_theta": 1000.0,
		"eos_token_id": -1, // none but the tokenizer's
	})
	if s.Type == "qwen3" {
		config["head_dim"] = s.Width / 2
	}
	return config
}

// Narrow rounds a folder's weights to bf16, as published Llamas have them.
func Narrow(t testing.TB, dir string) {
	tensors := ReadTensors(t, dir)
	for name, wide := range tensors {
		var halves []byte
		for bytes := range slices.Chunk(wide.Data(), 4) {
			halves = append(halves, bytes[2:]...)
		}
		var err error
		tensors[name], err = safetensors.NewTensorView(safetensors.BF16, wide.Shape(), halves)
		must(t, err)
	}
	tensors.Write(t, dir, modelfiles.Safetensors)
}
