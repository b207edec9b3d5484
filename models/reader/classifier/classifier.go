// Package classifier labels texts, such as reviews by their sentiment, with a model
// that was trained elsewhere. A model is loaded and freed inside torch.Do.
package classifier

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"reask/internal/parallel"
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/nn/tokenizer"
	"reask/models/torch"
)

// Classifier is an encoder with a head that picks one label.
type Classifier struct {
	*nn.Weights
	Encoder *encoder.Model
	Head    encoder.ClassHead

	tokenizer *tokenizer.Tokenizer
}

// Describe returns a model's labels in lower case, or nil if the model does not pick one label of several.
func Describe(dir string) (labels []string, err error) {
	config, err := encoder.ReadConfig(dir)
	classifies := slices.ContainsFunc(config.Architectures, func(class string) bool {
		return strings.HasSuffix(class, "ForSequenceClassification")
	})
	picksOne := config.Problem != "multi_label_classification" && config.Problem != "regression"
	if err != nil || !classifies || !picksOne || len(config.Labels) < 2 {
		return nil, err
	}
	for i := range len(config.Labels) {
		labels = append(labels, strings.ToLower(config.Labels[i]))
	}
	return labels, nil
}

// Load opens a classifier. The caller must Free it.
func Load(dir string, backend torch.Backend) (*Classifier, error) {
	config, err := encoder.ReadConfig(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	c := &Classifier{}
	if c.tokenizer, err = config.LoadTokenizer(dir); err != nil {
		return nil, err
	}
	c.Weights = nn.Load(dir, backend, func(w *nn.Weights) {
		c.Encoder = encoder.New(config, w)
		c.Head = config.NewClassHead(w)
	})
	return c, nil
}

// Logits scores each label for each text. It reads as much of a text's beginning as the model can.
func (c *Classifier) Logits(ctx context.Context, texts []string) (logits [][]float32, err error) {
	if len(texts) == 0 {
		return nil, nil
	}
	room := max(0, c.Encoder.MaxTokens()-len(c.Encoder.Single(c.tokenizer, nil).IDs))
	inputs := parallel.Map(texts, func(text string) encoder.Input {
		ids := c.tokenizer.IDs(text)
		return c.Encoder.Single(c.tokenizer, ids[:min(len(ids), room)])
	})
	length := func(input encoder.Input) int { return len(input.IDs) }
	split := func(tokens int) [][]encoder.Input { return nn.Chunks(inputs, length, tokens) }
	_, values, err := nn.Read(ctx, c.Weights, split, func(batch []encoder.Input) *torch.Tensor {
		return c.Head.Forward(c.Encoder.Forward(batch, 0))
	})
	return slices.Collect(slices.Chunk(values, len(c.Encoder.Labels))), err
}
