package nn

import (
	"math/bits"

	"reask/models/torch"
)

// count adds a product to torch.Counted. Its backward pass takes two more of that size.
func count(multiplications int) {
	torch.Counted.Work += 2 * float64(multiplications)
	if torch.Recording() {
		torch.Counted.Work += 4 * float64(multiplications)
	}
}

// Linear is x·W + b. Its result has the precision in which it multiplies.
type Linear struct {
	Weight, Bias *Parameter // Bias may be nil

	precision  torch.DType
	inputFirst bool // Weight is [in, out], and not PyTorch's usual [out, in]
	centred    bool // see Unembedding
	widened    bool // its result is fp32, though it is not centred
}

// Linear takes a layer that multiplies in the backend's precision.
func (w *Weights) Linear(name string, in, out int) Linear {
	l := w.Projection(name, in, out)
	l.Bias = w.Take(name+".bias", Zero, out)
	return l
}

// Projection takes a Linear without a bias.
func (w *Weights) Projection(name string, in, out int) Linear {
	l := Linear{Weight: w.takeAsStored(name+".weight", Normal, out, in), precision: w.Precision}
	w.add(l, in, out)
	return l
}

func (w *Weights) add(l Linear, in, out int) {
	w.linears = append(w.linears, l)
	w.widths = append(w.widths, in+out)
	if w.lora != nil {
		w.adapt(l, in, out)
	} else if w.Freezes {
		l.freeze(w.Backend)
		l.Weight.Value.Free()
	}
}

// Conv1D takes a linear layer that is stored as GPT-2 stores them.
func (w *Weights) Conv1D(name string, in, out int) Linear {
	l := Linear{
		Weight:     w.Take(name+".weight", Normal, in, out),
		Bias:       w.Take(name+".bias", Zero, out),
		precision:  w.Precision,
		inputFirst: true,
	}
	// In memory it is turned like the others, so that training transposes nothing.
	torch.Scope(func() {
		defer l.Weight.Value.Free()
		l.Weight.Value = l.Weight.Value.ColumnMajor().Retain()
	})
	w.add(l, in, out)
	return l
}

// Head takes a layer that always multiplies in fp32: it is small, and its
// outputs are compared with one another.
func (w *Weights) Head(name string, fresh Init, in, out int) Linear {
	return Linear{
		Weight:    w.Take(name+".weight", fresh, out, in),
		Bias:      w.Take(name+".bias", Zero, out),
		precision: torch.Float32,
	}
}

// Unembedding is the layer that maps states to fp32 logits by an embedding's own table.
//
// GPT-2's logits share an offset of about -100, where bf16 has steps of 0.5. So the
// product is taken with the table less a typical row, and that row's share is added
// in fp32. Any row would do: the sum is the same, and so is its gradient.
// A table of bf16 is left as it is, since the model was trained with that rounding.
func (w *Weights) Unembedding(e Embedding) Linear {
	w.vocabulary = e.Value.Shape()[0]
	rounds := w.Precision != torch.Float32 || w.Int8
	l := Linear{Weight: e.Parameter, precision: w.Precision, centred: rounds && e.Value.DType() == torch.Float32}
	l.widened = !l.centred && w.Precision != torch.Float32
	w.outputs = append(w.outputs, l)
	if w.lora != nil {
		l.freeze(w.Backend)
	}
	return l
}

// Forward maps [n, in] to [n, out].
func (l Linear) Forward(x *torch.Tensor) *torch.Tensor {
	rows, device := x.Shape()[0], x.Device()
	if !device.IsGPU() || !torch.Recording() || rows == roundRows(rows) {
		return l.multiply(x)
	}
	// cuBLAS takes about 3 ms to choose a kernel for a shape that is new to it, which is more than the
	// product takes. Each training batch has its own number of tokens, so rows of zeros make shapes recur.
	zeros := device.Zeros(x.DType(), roundRows(rows)-rows, x.Shape()[1])
	return l.multiply(torch.Cat(0, x, zeros)).Narrow(0, 0, rows)
}

// roundRows rounds up to a multiple of 256, or of up to an eighth of the number if that is more.
func roundRows(rows int) int {
	step := max(256, 1<<bits.Len(uint(rows))/16)
	return roundUp(rows, step)
}

func (l Linear) multiply(x *torch.Tensor) *torch.Tensor {
	// A CPU's memory is at its peak in training, and casting a weight again costs it little beside a pass.
	reuse := x.Device().IsGPU()
	var y *torch.Tensor
	switch f := l.Weight.adapter.inUse(); {
	case f != nil:
		y = l.Weight.frozen.MultiplyAdapted(x, l.packedBias(), f.down.Value, f.up.Value, l.Weight.adapter.scale)
		count(x.Shape()[0] * (f.down.Value.Len() + f.up.Value.Len()))
	case l.Weight.frozen != nil:
		y = l.Weight.frozen.Multiply(x, l.packedBias())
	case torch.Recording():
		y = x.To(l.precision).TrainedLinear(l.packed(), l.packedBias(), l.trained(reuse))
		if !reuse {
			l.Weight.Changed()
		}
	default:
		y = x.To(l.precision).Linear(l.packed(), l.packedBias())
	}
	multiplications := x.Len() * y.Shape()[1]
	count(multiplications)
	if l.Weight.frozen != nil && torch.Recording() { // its backward pass has no product for the weight
		torch.Counted.Work -= 2 * float64(multiplications)
	}

	switch {
	case l.widened:
		return y.To(torch.Float32)
	case !l.centred:
		return y
	case !reuse && l.Weight.frozen == nil: // the backward pass has the whole table, and so the centre's share too
		x = x.Detach()
	}
	return x.MatMul(l.centre().Reshape(-1, 1)).AddLowered(y)
}

// freeze packs the weight for good, and returns its bytes.
func (l Linear) freeze(backend torch.Backend) int {
	p := l.Weight
	p.Changed()
	torch.Scope(func() {
		if l.centred {
			p.centre = l.centre().Retain()
		}
		p.frozen = backend.Freeze(l.matrix())
	})
	return p.frozen.Bytes()
}

// matrix is the weight [out, in], less its centre if it has one.
func (l Linear) matrix() *torch.Tensor {
	matrix := l.outputFirst(l.Weight.Value.Detach())
	if !l.centred {
		return matrix
	}
	return torch.Compute(func() *torch.Tensor { return matrix.Sub(l.centre()).To(l.precision) })
}

func (l Linear) trained(reuse bool) torch.Trained {
	t := torch.Trained{Weight: l.outputFirst(l.Weight.Value), Sum: l.outputFirst(l.Weight.Value.Grad()), Reuse: reuse}
	if l.Bias != nil {
		t.Bias = l.Bias.Value
	}
	return t
}

// packed is the weight as it is multiplied with. It is kept until the weight changes.
func (l Linear) packed() *torch.Tensor {
	if l.Weight.packed == nil {
		torch.Scope(func() { l.Weight.packed = l.matrix().To(l.precision).Packed().Retain() })
	}
	return l.Weight.packed
}

// packedBias is the bias as it is added, or nil. oneDNN takes it in fp32.
func (l Linear) packedBias() *torch.Tensor {
	switch {
	case l.Bias == nil:
		return nil
	case !l.Bias.Value.Device().IsGPU():
		return l.Bias.Value
	case l.Bias.packed == nil:
		l.Bias.packed = l.Bias.Value.Detach().To(l.precision).Retain()
	}
	return l.Bias.packed
}

func (l Linear) outputFirst(t *torch.Tensor) *torch.Tensor {
	if l.inputFirst && t != nil {
		return t.Transpose(0, 1)
	}
	return t
}

func (l Linear) centre() *torch.Tensor {
	if l.Weight.centre != nil {
		return l.Weight.centre
	}
	rows := min(l.Weight.Value.Shape()[0], 256)
	return l.Weight.Value.Detach().Narrow(0, 0, rows).SumOver(0).Scale(1 / float64(rows))
}
