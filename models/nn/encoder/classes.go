package encoder

import (
	"slices"
	"strings"

	"reask/models/nn"
	"reask/models/torch"
)

// ClassHead is transformers' head for classifying a sequence by its first token.
type ClassHead struct {
	Pool, Out nn.Linear

	activate nn.Activation
}

// NewClassHead takes the head of a model that has Labels.
func (c Config) NewClassHead(w *nn.Weights) ClassHead {
	head := c.family().head
	if head.activate == nil {
		head.activate = nn.Activations[c.poolerActivation]
	}
	return ClassHead{
		Pool:     w.Head(head.pool, nn.Normal, c.Width, c.Width),
		Out:      w.Head(head.out, nn.Normal, c.Width, len(c.Labels)),
		activate: head.activate,
	}
}

// Forward maps a model's FirstStates to logits, fp32 [inputs, labels].
func (h ClassHead) Forward(first *torch.Tensor) *torch.Tensor {
	return h.Out.Forward(h.activate(h.Pool.Forward(first)))
}

// Classifies reports whether the model was saved with a ClassHead.
func (c Config) Classifies() bool {
	return slices.ContainsFunc(c.Architectures, func(class string) bool {
		return strings.HasSuffix(class, "ForSequenceClassification")
	})
}

// ScoresPairs reports whether the model is a cross-encoder, which is one whose ClassHead gives a single score.
func (c Config) ScoresPairs() bool { return c.Classifies() && len(c.Labels) == 1 }
