package encoder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reask/models/nn"
	"reask/models/nn/pretrained"
)

// This file reads what is particular to the config.json of one model type.

// defaults are transformers' values for the keys that a file leaves out.
func defaults(modelType string) Config {
	c := Config{
		Vocabulary: 30522, Positions: 512, PositionType: "absolute", Segments: 2,
		Width: 768, Inner: 3072, Layers: 12, Heads: 12, Activation: "gelu", Epsilon: 1e-12, Padding: 1,
	}
	switch modelType {
	case "electra":
		c.Width, c.Inner, c.Heads = 256, 1024, 4
	case "deberta-v2":
		c.Width, c.Inner, c.Layers, c.Heads = 1536, 6144, 24, 24
		c.Vocabulary, c.Segments, c.Epsilon = 128100, 0, 1e-7
	}
	return c
}

// readOwnKeys follows the keys that mean something to this model type alone.
func (c *Config) readOwnKeys(dir string) error {
	switch c.ModelType {
	case "distilbert":
		return c.readDistilBERT(dir)
	case "electra":
		return c.readELECTRA(dir)
	case "deberta-v2":
		return c.readDeBERTa(dir)
	}
	return nil
}

func (c *Config) readDistilBERT(dir string) error {
	var file struct {
		Width      int    `json:"dim"`
		Inner      int    `json:"hidden_dim"`
		Layers     int    `json:"n_layers"`
		Heads      int    `json:"n_heads"`
		Activation string `json:"activation"`
	}
	err := pretrained.ReadConfig(dir, &file)
	c.Width, c.Inner = cmp.Or(file.Width, 768), cmp.Or(file.Inner, 3072)
	c.Layers, c.Heads = cmp.Or(file.Layers, 6), cmp.Or(file.Heads, 12)
	c.Activation, c.Segments = cmp.Or(file.Activation, "gelu"), 0
	return err
}

func (c *Config) readELECTRA(dir string) error {
	var file struct {
		Width int `json:"embedding_size"`
	}
	err := pretrained.ReadConfig(dir, &file)
	c.embeddingWidth = cmp.Or(file.Width, 128)
	return err
}

func (c *Config) readDeBERTa(dir string) error {
	file := struct {
		Relative       bool   `json:"relative_attention"`
		Absolute       bool   `json:"position_biased_input"`
		Terms          any    `json:"pos_att_type"`
		Shared         bool   `json:"share_att_key"`
		Norm           string `json:"norm_rel_ebd"`
		Buckets        int    `json:"position_buckets"`
		MaxDistance    int    `json:"max_relative_positions"`
		Convolution    int    `json:"conv_kernel_size"`
		EmbeddingWidth int    `json:"embedding_size"`
		HeadWidth      int    `json:"attention_head_size"`
		Pooler         string `json:"pooler_hidden_act"`
	}{Absolute: true, Pooler: "gelu"}
	if err := pretrained.ReadConfig(dir, &file); err != nil {
		return err
	}
	c.buckets = buckets{count: file.Buckets, maxDistance: file.MaxDistance}
	if file.MaxDistance < 1 {
		c.buckets.maxDistance = c.Positions
	}
	c.poolerActivation = file.Pooler

	terms := choices(file.Terms)
	for _, need := range []struct {
		met  bool
		what string
	}{
		{file.Relative, "relative_attention = true"},
		{!file.Absolute, "position_biased_input = false"},
		{slices.Contains(terms, "c2p") && slices.Contains(terms, "p2c"), "pos_att_type = p2c|c2p"},
		{file.Shared, "share_att_key = true"},
		{slices.Contains(choices(file.Norm), "layer_norm"), "norm_rel_ebd = layer_norm"},
		{c.buckets.grow(), "position_buckets from 2 to below twice the longest distance"},
		{file.Convolution <= 0, "no conv_kernel_size"},
		{file.EmbeddingWidth == 0 || file.EmbeddingWidth == c.Width, "embedding_size = hidden_size"},
		{file.HeadWidth == 0 || file.HeadWidth*c.Heads == c.Width, "an attention_head_size that fills hidden_size"},
		{nn.Activations[file.Pooler] != nil, "pooler_hidden_act = gelu or relu"},
	} {
		if !need.met {
			return fmt.Errorf("a DeBERTa must have %s in its %s, and this one does not: "+
				"use a model that was made from DeBERTa-v3 or mDeBERTa-v3", need.what, nn.ConfigFile)
		}
	}
	return nil
}

// choices reads an option that is a list, or a text such as "p2c|c2p".
func choices(option any) (chosen []string) {
	switch option := option.(type) {
	case string:
		for choice := range strings.SplitSeq(strings.ToLower(option), "|") {
			chosen = append(chosen, strings.TrimSpace(choice))
		}
	case []any:
		for _, choice := range option {
			chosen = append(chosen, fmt.Sprint(choice))
		}
	}
	return chosen
}
