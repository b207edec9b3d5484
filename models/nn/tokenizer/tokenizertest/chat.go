package tokenizertest

import (
	"fmt"

	"reask/internal/modelfiles"
)

const chatML = `{% for message in messages %}
{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' }}
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
`

func chatSettings(class string) string {
	return fmt.Sprintf(`{"tokenizer_class": %q, "eos_token": "<|im_end|>", "pad_token": "<|endoftext|>"}`, class)
}

// chatFiles gives a Llama GPT-2's steps. Qwen's class builds its own.
func chatFiles(words []string) map[string]string {
	specials := []string{"<|endoftext|>", "<|im_start|>", "<|im_end|>"}
	ids, merges := learnBPE(specials, words)
	var added []map[string]any
	for id, content := range specials {
		added = append(added, map[string]any{
			"id": id, "content": content, "special": true,
			"normalized": false, "single_word": false, "lstrip": false, "rstrip": false,
		})
	}
	byteLevel := map[string]any{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true}
	pipeline := map[string]any{
		"version":       "1.0",
		"added_tokens":  added,
		"pre_tokenizer": byteLevel,
		"decoder":       byteLevel,
		"model":         map[string]any{"type": "BPE", "vocab": ids, "merges": merges},
	}
	return map[string]string{modelfiles.Pipeline: toJSON(pipeline) + "\n", modelfiles.ChatTemplate: chatML}
}
