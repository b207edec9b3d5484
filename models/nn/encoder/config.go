package encoder

import (
	"errors"
	"fmt"
	"slices"

	"reask/models/nn"
	"reask/models/nn/pretrained"
	"reask/models/nn/tokenizer"
)

// Config is the part of config.json that shapes the network.
type Config struct {
	ModelType     string   `json:"model_type"`
	Architectures []string `json:"architectures"`
	Vocabulary    int      `json:"vocab_size"`
	Positions     int      `json:"max_position_embeddings"`
	PositionType  string   `json:"position_embedding_type"`
	Segments      int      `json:"type_vocab_size"`
	Width         int      `json:"hidden_size"`
	Inner         int      `json:"intermediate_size"`
	Layers        int      `json:"num_hidden_layers"`
	Heads         int      `json:"num_attention_heads"`
	Activation    string   `json:"hidden_act"`
	Epsilon       float64  `json:"layer_norm_eps"`
	Padding       int      `json:"pad_token_id"`

	// Of a classifier.
	Labels  map[int]string `json:"id2label"`
	Problem string         `json:"problem_type"`

	embeddingWidth   int     // of an ELECTRA
	buckets          buckets // of a DeBERTa, which has no absolute positions
	poolerActivation string  // of a DeBERTa
}

// ReadConfig reads a folder's config.json, and refuses models that this package would get wrong.
func ReadConfig(dir string) (Config, error) {
	var header struct {
		ModelType string `json:"model_type"`
		IsDecoder bool   `json:"is_decoder"`
	}
	if err := pretrained.ReadConfig(dir, &header); err != nil {
		return Config{}, err
	}
	if !Supports(header.ModelType) {
		return Config{ModelType: header.ModelType},
			fmt.Errorf("a reader must be a %s model, and this is of type %q", Types, header.ModelType)
	}
	c := defaults(header.ModelType)
	if err := pretrained.ReadConfig(dir, &c); err != nil {
		return Config{}, err
	}
	if err := c.readOwnKeys(dir); err != nil {
		return c, err
	}
	if c.Labels == nil {
		c.Labels = map[int]string{0: "LABEL_0", 1: "LABEL_1"}
	}
	if nn.Activations[c.Activation] == nil || c.PositionType != "absolute" {
		return c, fmt.Errorf("this model has %s activations and %s positions: "+
			"use one with gelu or relu, and absolute ones", c.Activation, c.PositionType)
	}
	if header.IsDecoder {
		return c, errors.New("this model has is_decoder set, so its tokens see only earlier ones: use an encoder")
	}
	if !pretrained.HasAdapter(dir) {
		return c, nil
	}
	// An adapter for a task brings its head, which the base's config.json does not tell of.
	adapter, err := pretrained.ReadAdapterConfig(dir)
	switch adapter.Task {
	case "QUESTION_ANS":
		c.Architectures = []string{c.Class()}
	case "SEQ_CLS":
		c.Architectures = []string{c.family().class + "ForSequenceClassification"}
	}
	return c, err
}

// LoadTokenizer opens the one in this model's folder.
func (c Config) LoadTokenizer(dir string) (*tokenizer.Tokenizer, error) {
	t, err := tokenizer.Load(dir)
	if err != nil {
		return nil, err
	}
	if t.Size() > c.Vocabulary {
		return nil, fmt.Errorf("%s: the tokenizer is not this model's: copy its own into the folder", dir)
	}
	// The heads read the first token, to classify and to abstain.
	before, _ := t.Single.Around()
	if len(before) == 0 || len(t.Pair[0].IDs) == 0 {
		return nil, fmt.Errorf("%s: the tokenizer is not this model's, "+
			"as it opens an input with no token such as [CLS]: copy its own into the folder", dir)
	}
	_, segments, _ := t.Pair.Fill([]int{0}, []int{0})
	_, ofOne, _ := t.Single.Fill([]int{0})
	if most := slices.Max(slices.Concat(segments, ofOne)); c.Segments > 1 && most >= c.Segments {
		return nil, fmt.Errorf("%s: the tokenizer gives the token type %d, and type_vocab_size is %d: "+
			"copy the model's own into the folder", dir, most, c.Segments)
	}
	return t, nil
}

// Class is the transformers class of this encoder with a span head.
func (c Config) Class() string { return c.family().class + "ForQuestionAnswering" }

// MaxTokens is the length of the longest sequence that the model can read.
func (c Config) MaxTokens() int { return c.Positions - c.firstPosition() }

// RoBERTa numbers its positions from after the padding token's id.
func (c Config) firstPosition() int {
	if c.family().likeRoBERTa {
		return c.Padding + 1
	}
	return 0
}
