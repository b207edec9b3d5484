// Package classifier labels texts, such as reviews by their sentiment, with a model
// that was trained elsewhere. A model is loaded and freed inside torch.Do.
package classifier

import (
	"context"
	"fmt"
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
	Encoder   *encoder.Model
	Head      encoder.ClassHead
	Tokenizer *tokenizer.Tokenizer
}

// Describe returns a model's labels in lower case, or nil if the model does not pick one label of several.
func Describe(dir string) (labels []string, err error) {
	config, err := encoder.ReadConfig(dir)
	picksOne := config.Problem != "multi_label_classification" && config.Problem != "regression"
	if err != nil || !config.Classifies() || !picksOne || len(config.Labels) < 2 {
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
	if c.Tokenizer, err = config.LoadTokenizer(dir); err != nil {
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
	room := max(0, c.Encoder.MaxTokens()-len(c.Encoder.Single(c.Tokenizer, nil).IDs))
	inputs := parallel.Map(texts, func(text string) encoder.Input {
		ids := c.Tokenizer.IDs(text)
		return c.Encoder.Single(c.Tokenizer, ids[:min(len(ids), room)])
	})
	return c.Classify(ctx, inputs)
}

// Classify scores each label for each input.
func (c *Classifier) Classify(ctx context.Context, inputs []encoder.Input) (logits [][]float32, err error) {
	return encoder.ReadRows(ctx, c.Weights, inputs, func(batch []encoder.Input) *torch.Tensor {
		return c.Head.Forward(c.Encoder.FirstStates(batch))
	})
}
