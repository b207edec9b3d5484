package llama

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"reask/models/nn/pretrained"
)

// classes has, for each model type, the transformers class that loads a saved Model.
var classes = map[string]string{"llama": "LlamaForCausalLM", "qwen2": "Qwen2ForCausalLM", "qwen3": "Qwen3ForCausalLM"}

// Reads reports whether this package has the network of a model type.
func Reads(modelType string) bool { return classes[modelType] != "" }

// Config is the part of config.json that shapes the network.
type Config struct {
	ModelType     string  `json:"model_type"`
	Vocabulary    int     `json:"vocab_size"`
	Positions     int     `json:"max_position_embeddings"`
	Width         int     `json:"hidden_size"`
	Inner         int     `json:"intermediate_size"`
	Layers        int     `json:"num_hidden_layers"`
	Heads         int     `json:"num_attention_heads"`
	KeyHeads      int     `json:"num_key_value_heads"`
	HeadWidth     int     `json:"head_dim"`
	Activation    string  `json:"hidden_act"`
	Epsilon       float64 `json:"rms_norm_eps"`
	AttentionBias bool    `json:"attention_bias"`
	MLPBias       bool    `json:"mlp_bias"`
	Tied          bool    `json:"tie_word_embeddings"`
	Rotary        Rotary  `json:"rope_parameters"`
}

// Rotary sets the rotary position embedding (Su et al. 2021, "RoFormer").
type Rotary struct {
	Base    float64 `json:"rope_theta"`
	Type    string  `json:"rope_type"`
	OldType string  `json:"type"`
	Factor  float64 `json:"factor"`

	// Llama 3 slows only the waves that are long beside the positions that it was first trained on.
	Low       float64 `json:"low_freq_factor"`
	High      float64 `json:"high_freq_factor"`
	Positions float64 `json:"original_max_position_embeddings"`
}

// Class is the transformers class that loads a saved Model.
func (c Config) Class() string { return classes[c.ModelType] }

// ReadConfig reads a folder's config.json, and refuses what this package does not carry out.
func ReadConfig(dir string) (Config, error) {
	file := struct {
		Config
		// transformers 4 has these in place of rope_parameters.
		Base    float64 `json:"rope_theta"`
		Scaling *Rotary `json:"rope_scaling"`

		Sliding bool `json:"use_sliding_window"`
	}{Config: Config{Positions: 2048, Activation: "silu", Epsilon: 1e-6}}
	if err := pretrained.ReadConfig(dir, &file); err != nil {
		return Config{}, err
	}
	c := file.Config
	if file.Scaling != nil {
		c.Rotary = *file.Scaling
	}
	c.Rotary.Base = cmp.Or(c.Rotary.Base, file.Base, 10000)
	c.Rotary.Type = cmp.Or(c.Rotary.Type, c.Rotary.OldType, "default")
	c.KeyHeads = cmp.Or(c.KeyHeads, c.Heads)
	if c.ModelType == "qwen3" {
		c.HeadWidth = cmp.Or(c.HeadWidth, 128)
	}
	c.HeadWidth = cmp.Or(c.HeadWidth, c.Width/max(1, c.Heads))

	switch {
	case min(c.Vocabulary, c.Width, c.Inner, c.Layers, c.Heads, c.KeyHeads, c.HeadWidth) < 1,
		c.Heads%c.KeyHeads != 0, c.HeadWidth%2 != 0:
		return c, errors.New("the sizes in config.json are missing or do not fit each other: save the model again")
	case c.Activation != "silu":
		return c, fmt.Errorf("the hidden_act %q is not supported: use a model with silu", c.Activation)
	case file.Sliding:
		return c, errors.New("sliding-window attention is not supported: use a model without use_sliding_window")
	case !slices.Contains([]string{"default", "linear", "llama3"}, c.Rotary.Type):
		return c, fmt.Errorf("the rope_type %q is not supported: use a model with default, linear or llama3",
			c.Rotary.Type)
	}
	return c, nil
}

// frequencies gives the angle by which each pair of a head's elements turns from one position to the next.
func (r Rotary) frequencies(headWidth int) []float32 {
	frequencies := make([]float32, headWidth/2)
	for i := range frequencies {
		frequency := math.Pow(r.Base, -2*float64(i)/float64(headWidth))
		switch r.Type {
		case "linear":
			frequency /= r.Factor
		case "llama3":
			turns := r.Positions * frequency / (2 * math.Pi)
			kept := min(1, max(0, (turns-r.Low)/(r.High-r.Low)))
			frequency *= kept + (1-kept)/r.Factor
		}
		frequencies[i] = float32(frequency)
	}
	return frequencies
}

// The tables at the network's two ends.
const (
	tokenTable  = "model.embed_tokens"
	outputTable = "lm_head"
)
