package encoder

import (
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

// Forward gives logits, fp32 [inputs, labels].
func (h ClassHead) Forward(encoded Output) *torch.Tensor {
	return h.Out.Forward(h.activate(h.Pool.Forward(encoded.Spread(encoded.States).Select(1, 0))))
}
