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
		device, shape := p.Value.Device(), p.Value.Shape()
		o.slots = append(o.slots, slot{p, device.Zeros(torch.Float32, shape...), device.Zeros(torch.Float32, shape...)})
	}
	return o
}

// Update applies the gradients gathered so far, clears them, and returns their
// norm before clipping. If that is not finite, it leaves the weights as they are.
func (o *AdamW) Update(rate float64) (norm float64) {
	torch.Scope(func() {
		var slots []slot
		var grads, squares []*torch.Tensor
		for _, s := range o.slots {
			if g := s.Value.Grad(); g != nil {
				slots, grads, squares = append(slots, s), append(grads, g), append(squares, g.Dot(g).Reshape(1))
			}
		}
		if norm = math.Sqrt(torch.Cat(0, squares...).Sum().Item()); !finite(norm) {
			return
		}
		clip := min(1, o.settings.Clip/(norm+1e-6))
		o.updates++
		correction1 := 1 - math.Pow(beta1, float64(o.updates))
		correction2 := math.Sqrt(1 - math.Pow(beta2, float64(o.updates)))

		for i, s := range slots {
			// The in-place operations take no coefficients, so the gradient is
			// rescaled, and then reused as the denominator.
			g := grads[i]
			if clip < 1 {
				g.ScaleBy(clip)
			}
			s.mean.MoveTowards(g, 1-beta1)
			g.ScaleBy(math.Sqrt(1 - beta2))
			s.square.ScaleBy(beta2)
			s.square.AddProduct(g, g)

			if o.settings.WeightDecay > 0 && len(g.Shape()) > 1 {
				s.Value.ScaleBy(1 - rate*o.settings.WeightDecay)
			}
			// value -= rate · (mean/correction1) / (√square/correction2 + ε)
			g.SetSqrt(s.square)
			g.ShiftBy(o.settings.Epsilon * correction2)
			g.ScaleBy(-correction1 / (rate * correction2))
			s.Value.AddQuotient(s.mean, g)

			g.Fill(0)
			s.Changed()
		}
	})
	return norm
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
