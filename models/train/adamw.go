package train

import (
	"cmp"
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

// group is the settings that some parameters share.
type group struct{ rate, decay float64 }

// NewAdamW makes the parameters trainable. Its state lives in the current scope.
func NewAdamW(parameters []*nn.Parameter, settings schemas.Training) *AdamW {
	o := &AdamW{settings: settings}
	for _, p := range parameters {
		p.Value.Trainable()
		o.slots = append(o.slots, slot{p, p.Value.ZerosLike(), p.Value.ZerosLike()})
	}
	return o
}

// gradients gives those that any backward pass has reached, and the slot of each.
func (o *AdamW) gradients() (gradients []*torch.Tensor, slots []slot) {
	for _, s := range o.slots {
		if g := s.Value.Grad(); g != nil {
			gradients, slots = append(gradients, g), append(slots, s)
		}
	}
	return gradients, slots
}

// Clear sets the gradients gathered so far to zero.
func (o *AdamW) Clear() {
	torch.Scope(func() {
		gradients, _ := o.gradients()
		torch.Zero(gradients...)
	})
}

// Update applies the gradients gathered so far, clears them, and returns their norm before clipping.
// It reads Accumulate's figures in the same wait for the device. If the loss or the norm is not
// finite, it leaves the weights as they are.
func (o *AdamW) Update(rate float64, accumulated *torch.Tensor) (figures []float32, norm float64) {
	torch.Scope(func() {
		gradients, slots := o.gradients()
		groups := map[group][][4]*torch.Tensor{}
		for i, s := range slots {
			s.Changed()
			own := group{rate: rate * cmp.Or(s.RateFactor, 1)}
			if len(s.Value.Shape()) > 1 {
				own.decay = o.settings.WeightDecay
			}
			groups[own] = append(groups[own], [4]*torch.Tensor{s.Value, gradients[i], s.mean, s.square})
		}
		read := torch.Cat(0, torch.SumOfSquares(gradients...).Reshape(1), accumulated).Floats()
		norm, figures = math.Sqrt(float64(read[0])), read[1:]
		if !finite(norm) || !finite(float64(figures[0])) {
			return
		}

		o.updates++
		clip := min(1, o.settings.Clip/(norm+1e-6))
		for own, parameters := range groups {
			torch.AdamW{
				Step: o.updates, Rate: own.rate, Decay: own.decay, Clip: clip,
				Beta1: beta1, Beta2: beta2, Epsilon: o.settings.Epsilon,
			}.Update(parameters)
		}
		torch.Zero(gradients...)
	})
	return figures, norm
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
