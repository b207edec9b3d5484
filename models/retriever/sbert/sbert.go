// Package sbert reads the settings that sentence-transformers saves beside a model, as far as a dense retriever and
// a cross-encoder have them in common. It refuses what reask would not follow.
package sbert

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"reask/internal/modelfiles"
	"reask/internal/store"
)

// Unsupported is the error for a setting in a file that reask does not follow.
func Unsupported(file, format string, args ...any) error {
	return fmt.Errorf("%s: reask cannot follow %s: name a model without it, or search with this one elsewhere "+
		"and score the run file", file, fmt.Sprintf(format, args...))
}

// ReadOptional leaves the value as it is if the folder lacks the file, or the name is empty.
func ReadOptional(dir, file string, value any) error {
	if file == "" {
		return nil
	}
	return store.ReadOptionalJSON(filepath.Join(dir, file), value)
}

// CheckKeys refuses a key that is set, unless it has its usual value or is among the free keys.
func CheckKeys(dir, file string, usual map[string]any, free ...string) error {
	var keys map[string]any
	if err := ReadOptional(dir, file, &keys); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		value := keys[key]
		unset := value == nil || reflect.DeepEqual(value, map[string]any{})
		if !unset && !slices.Contains(free, key) && !reflect.DeepEqual(value, usual[key]) {
			return Unsupported(file, "%s = %v", key, value)
		}
	}
	return nil
}

// ReadModules lists a model's modules. The error is fs.ErrNotExist if transformers saved the model.
func ReadModules(dir string) ([]modelfiles.Module, error) {
	content, err := store.Read(filepath.Join(dir, modelfiles.Modules))
	if err != nil {
		return nil, err
	}
	modules, err := modelfiles.ParseModules(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: save the model again with sentence-transformers", modelfiles.Modules, err)
	}
	return modules, nil
}

// Task is what a Transformer module is for: the library's name for that, the network's output, and the module's.
type Task struct{ name, takes, gives string }

// The tasks of a dense retriever and of a cross-encoder.
var (
	Embedding = Task{"feature-extraction", "last_hidden_state", "token_embeddings"}
	Scoring   = Task{"sequence-classification", "logits", "scores"}
)

// ReadTransformer returns how many tokens a model with so many positions reads, and whether it lower-cases its texts.
func ReadTransformer(dir string, task Task, positions int) (maxTokens int, lowercase bool, err error) {
	var file string
	listed := store.Exists(filepath.Join(dir, modelfiles.Modules)) // or else the library reads no module's settings
	for _, name := range modelfiles.SentenceConfigs {
		if listed && file == "" && store.Exists(filepath.Join(dir, name)) {
			file = name
		}
	}
	var module struct {
		MaxTokens float64 `json:"max_seq_length"`
		Lowercase bool    `json:"do_lower_case"`
	}
	var tokenizer struct {
		MaxTokens float64 `json:"model_max_length"` // 1e30 stands for no limit
	}
	usual := map[string]any{
		"transformer_task":   task.name,
		"module_output_name": task.gives,
		"modality_config": map[string]any{
			"text": map[string]any{"method": "forward", "method_output_name": task.takes},
		},
	}
	err = cmp.Or(
		ReadOptional(dir, file, &module),
		ReadOptional(dir, modelfiles.TokenizerConfig, &tokenizer),
		CheckKeys(dir, file, usual, "max_seq_length", "do_lower_case", "unpad_inputs"),
	)
	most := float64(positions)
	return int(min(most, cmp.Or(module.MaxTokens, tokenizer.MaxTokens, most))), module.Lowercase, err
}

// Cased returns a text as a Transformer module passes it to its tokenizer.
func Cased(text string, lowercase bool) string {
	if !lowercase {
		return text
	}
	return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) // the one letter whose lower case is two
}

// Config is the part of config_sentence_transformers.json that every kind of model has.
type Config struct {
	Kind          string            `json:"model_type"`
	Prompts       map[string]string `json:"prompts"`
	DefaultPrompt string            `json:"default_prompt_name"`
}

// Prompt returns the first of these prompts that has a text. The default prompt serves if no such name is listed.
func (c Config) Prompt(names ...string) string {
	fallback := c.Prompts[c.DefaultPrompt]
	for _, name := range names {
		text, listed := c.Prompts[name]
		if text != "" {
			return text
		}
		if listed {
			fallback = ""
		}
	}
	return fallback
}
