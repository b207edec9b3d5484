package t5

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"reask/models/nn"
	"reask/models/nn/pretrained"
)

// Config is the part of config.json that shapes the network.
type Config struct {
	Vocabulary    int     `json:"vocab_size"`
	Width         int     `json:"d_model"`
	HeadWidth     int     `json:"d_kv"`
	Inner         int     `json:"d_ff"`
	Layers        int     `json:"num_layers"`
	DecoderLayers int     `json:"num_decoder_layers"`
	Heads         int     `json:"num_heads"`
	Buckets       int     `json:"relative_attention_num_buckets"`
	MaxDistance   int     `json:"relative_attention_max_distance"`
	FeedForward   string  `json:"feed_forward_proj"` // relu in version 1.0, gated-gelu in 1.1
	Epsilon       float64 `json:"layer_norm_epsilon"`

	// Where config.json has these, they take the place of what FeedForward implies.
	Activation string `json:"dense_act_fn"`
	Gated      *bool  `json:"is_gated_act"`

	First int `json:"decoder_start_token_id"`
	End   int `json:"-"` // ends a prompt; package writer finds it

	// Version 1.0 scales its final states down, and maps them by its token embedding.
	// transformers 5 saves Tied as true for both versions, and Scaled beside it.
	Tied   bool  `json:"tie_word_embeddings"`
	Scaled *bool `json:"scale_decoder_outputs"`
}

// ReadConfig reads a folder's config.json, and refuses models that this package would get wrong.
func ReadConfig(dir string) (Config, error) {
	c := Config{ // transformers' defaults
		Vocabulary: 32128, Width: 512, HeadWidth: 64, Inner: 2048, Layers: 6, Heads: 8,
		Buckets: 32, MaxDistance: 128, FeedForward: "relu", Epsilon: 1e-6, Tied: true,
	}
	if err := pretrained.ReadConfig(dir, &c); err != nil {
		return c, err
	}
	c.DecoderLayers, c.Scaled = cmp.Or(c.DecoderLayers, c.Layers), cmp.Or(c.Scaled, new(c.Tied))
	switch activate, _ := c.activation(); {
	case activate == nil:
		return c, fmt.Errorf("this T5 has %s layers: use one with relu or gated-gelu",
			cmp.Or(c.Activation, c.FeedForward))
	case c.Buckets < 4 || c.MaxDistance <= c.Buckets/2:
		return c, errors.New("this T5 has too few relative positions: use a standard one")
	}
	return c, nil
}

// activation returns the MLP that FeedForward stands for, unless Activation or Gated says otherwise.
func (c Config) activation() (activate nn.Activation, gated bool) {
	name, gated := strings.CutPrefix(c.FeedForward, "gated-")
	if c.FeedForward == "gated-gelu" {
		name = "gelu_new"
	}
	if c.Gated != nil {
		gated = *c.Gated
	}
	return nn.Activations[cmp.Or(c.Activation, name)], gated
}

// The names of the tables that may be one.
const (
	sharedTable  = "shared"
	encoderTable = "encoder.embed_tokens"
	decoderTable = "decoder.embed_tokens"
	outputTable  = "lm_head"
)

// ownOutput reports whether the output layer is another table than the token embedding.
// The error is for an encoder and a decoder that do not share theirs.
func (c Config) ownOutput(stored *pretrained.Folder) (bool, error) {
	const weight = ".weight"
	tables := []string{sharedTable + weight, encoderTable + weight, decoderTable + weight}
	if c.Tied {
		tables = append(tables, outputTable+weight)
	}
	stored.Tie(tables...)
	for _, table := range []string{encoderTable, decoderTable} {
		if stored.Differ(sharedTable+weight, table+weight) {
			return false, fmt.Errorf("this T5's %s differs from its %s: use one with a single token embedding",
				table+weight, sharedTable+weight)
		}
	}
	return !c.Tied || stored.Differ(sharedTable+weight, outputTable+weight), nil
}
