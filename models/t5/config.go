package t5

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"reask/internal/store"
	"reask/models/nn"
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
	First         int     `json:"decoder_start_token_id"`
	End           int     `json:"eos_token_id"`

	// Version 1.0 scales its final states down, and maps them by its token embedding.
	// transformers 5 saves Tied as true for both versions, and Scaled beside it.
	Tied   bool  `json:"tie_word_embeddings"`
	Scaled *bool `json:"scale_decoder_outputs"`
}

// ReadConfig reads a folder's config.json, and refuses models that this package would get wrong.
func ReadConfig(dir string) (Config, error) {
	c := Config{ // transformers' defaults
		Vocabulary: 32128, Width: 512, HeadWidth: 64, Inner: 2048, Layers: 6, Heads: 8,
		Buckets: 32, MaxDistance: 128, FeedForward: "relu", Epsilon: 1e-6, End: 1, Tied: true,
	}
	if err := store.ReadJSON(filepath.Join(dir, nn.ConfigFile), &c); err != nil {
		return c, err
	}
	c.DecoderLayers, c.Scaled = cmp.Or(c.DecoderLayers, c.Layers), cmp.Or(c.Scaled, new(c.Tied))
	switch activate, _ := c.activation(); {
	case activate == nil:
		return c, fmt.Errorf("this T5 has %s layers: use one with relu or gated-gelu", c.FeedForward)
	case c.Buckets < 4 || c.MaxDistance <= c.Buckets/2:
		return c, errors.New("this T5 has too few relative positions: use a standard one")
	}
	return c, nil
}

func (c Config) activation() (activate nn.Activation, gated bool) {
	if c.FeedForward == "gated-gelu" {
		return nn.Activations["gelu_new"], true
	}
	name, gated := strings.CutPrefix(c.FeedForward, "gated-")
	return nn.Activations[name], gated
}
