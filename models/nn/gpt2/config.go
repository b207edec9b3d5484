package gpt2

import (
	"errors"
	"fmt"

	"reask/models/nn"
	"reask/models/nn/pretrained"
)

// Config is the part of config.json that shapes the network.
type Config struct {
	Vocabulary int     `json:"vocab_size"`
	Positions  int     `json:"n_positions"`
	Width      int     `json:"n_embd"`
	Inner      int     `json:"n_inner"`
	Layers     int     `json:"n_layer"`
	Heads      int     `json:"n_head"`
	Activation string  `json:"activation_function"`
	Epsilon    float64 `json:"layer_norm_epsilon"`
	Tied       bool    `json:"tie_word_embeddings"`

	// Variants that are recognised only to be refused.
	Scaled       bool `json:"scale_attn_weights"`
	ScaleByLayer bool `json:"scale_attn_by_inverse_layer_idx"`
}

// ReadConfig reads a folder's config.json, and refuses models that this package would get wrong.
func ReadConfig(dir string) (Config, error) {
	c := Config{ // transformers' defaults
		Vocabulary: 50257, Positions: 1024, Width: 768, Layers: 12, Heads: 12,
		Activation: "gelu_new", Epsilon: 1e-5, Tied: true, Scaled: true,
	}
	if err := pretrained.ReadConfig(dir, &c); err != nil {
		return c, err
	}
	if c.Inner == 0 {
		c.Inner = 4 * c.Width
	}
	if nn.Activations[c.Activation] == nil {
		return c, fmt.Errorf("this GPT-2 has the activation_function %s: use one with gelu or relu", c.Activation)
	}
	if !c.Scaled || c.ScaleByLayer {
		return c, errors.New("this GPT-2 changes scale_attn_weights or scale_attn_by_inverse_layer_idx: " +
			"use a standard one")
	}
	return c, nil
}

// The names of the token embedding and the output layer.
const (
	tokenTable  = "transformer.wte"
	outputTable = "lm_head"
)
