// Package writer opens any of the networks that write text.
package writer

import (
	"fmt"
	"path/filepath"

	"reask/internal/store"
	"reask/models/decode"
	"reask/models/gpt2"
	"reask/models/nn"
	"reask/models/t5"
)

// t5Positions bounds memory, which grows with the square of a prompt. T5 itself has no limit.
const t5Positions = 2048

// Network is what a rewriter needs to know of an architecture.
type Network struct {
	Class                        string // in transformers
	HasEncoder                   bool
	Vocabulary, Width, Positions int
	New                          func(*nn.Weights) decode.Model
}

// Read reads a folder's config.json.
func Read(dir string) (Network, error) {
	var config struct {
		ModelType string `json:"model_type"`
	}
	if err := store.ReadJSON(filepath.Join(dir, nn.ConfigFile), &config); err != nil {
		return Network{}, err
	}
	switch config.ModelType {
	case "gpt2":
		c, err := gpt2.ReadConfig(dir)
		return Network{gpt2.Class, false, c.Vocabulary, c.Width, c.Positions, func(w *nn.Weights) decode.Model { return gpt2.New(c, w) }}, err
	case "t5":
		c, err := t5.ReadConfig(dir)
		return Network{t5.Class, true, c.Vocabulary, c.Width, t5Positions, func(w *nn.Weights) decode.Model { return t5.New(c, w) }}, err
	}
	return Network{}, fmt.Errorf("a rewriter must be a GPT-2 or T5 model, and this is of type %q", config.ModelType)
}
