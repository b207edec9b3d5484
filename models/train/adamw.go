package train

import (
	"math"

	"reask/models/nn"
	"reask/models/torch"
	"reask/schemas"
)

const beta1, beta2 = 0.9, 0.999

// AdamW is Adam with decoupled weight decay (Loshchilov and Hutter 2019), behind
// gradient clipping. As in transformers, biases and normalisation gains do not decay.
type AdamW struct {
	settings schemas.Training
	slots    []slot
	updates  int
}

type slot struct {
	*nn.Parameter
	mean, square *torch.Tensor // moving averages of the gradient and of its square
}

// NewAdamW makes the parameters trainable. Its state lives in the current scope.
func NewAdamW(parameters []*nn.Parameter, settings schemas.Training) *AdamW {
	o := &AdamW{settings: settings}
	for _, p := range parameters {
		p.Value.Trainable()
		o.slots = append(o.slots, slot{p, p.Value.ZerosLike(), p.Value.ZerosLike()})
	}
	return o
}

// Update applies the gradients gathered so far, clears them, and returns their
// norm before clipping. If that is not finite, it leaves the weights as they are.
func (o *AdamW) Update(rate float64) (norm float64) {
	torch.Scope(func() {
		var matrices, vectors [][4]*torch.Tensor
		var grads, squares []*torch.Tensor
		for _, s := range o.slots {
			g := s.Value.Grad()
			if g == nil {
				continue
			}
			s.Changed()
			grads, squares = append(grads, g), append(squares, g.Square().Reshape(1))
			if parameter := [4]*torch.Tensor{s.Value, g, s.mean, s.square}; len(g.Shape()) > 1 {
				matrices = append(matrices, parameter)
			} else {
				vectors = append(vectors, parameter)
			}
		}
		if norm = math.Sqrt(torch.Cat(0, squares...).Sum().Item()); !finite(norm) {
			return
		}
		o.updates++
		step := torch.AdamW{Step: o.updates, Rate: rate, Beta1: beta1, Beta2: beta2, Epsilon: o.settings.Epsilon, Clip: min(1, o.settings.Clip/(norm+1e-6))}
		step.Update(vectors)
		step.Decay = o.settings.WeightDecay
		step.Update(matrices)
		for _, g := range grads {
			g.Fill(0)
		}
	})
	return norm
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
