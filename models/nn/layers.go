package nn

import "reask/models/torch"

// Work counts the floating-point operations of all matrix products so far, with those
// of their backward passes. It leaves out padding, and attention to a cache.
var Work float64

func count(multiplications int) {
	if Work += 2 * float64(multiplications); torch.Recording() {
		Work += 4 * float64(multiplications)
	}
}

// Multiply is x·Wᵀ + bias in a precision, for x [n, in]. matrix makes W [out, in] from
// the parameter's value alone, as it is packed only once for each value.
func (p *Parameter) Multiply(x, bias *torch.Tensor, precision torch.DType, matrix func() *torch.Tensor) *torch.Tensor {
	var weight *torch.Tensor
	if torch.Recording() {
		weight = matrix()
	}
	y := x.To(precision).Linear(p.pack(precision, matrix), weight, bias)
	count(x.Len() * y.Shape()[1])
	return y
}

func (p *Parameter) pack(precision torch.DType, matrix func() *torch.Tensor) *torch.Tensor {
	if p.packed == nil {
		torch.Scope(func() { p.packed = matrix().Detach().To(precision).Packed().Retain() })
	}
	return p.packed
}

// Linear is x·W + b. Its result has the precision in which it multiplies.
type Linear struct {
	Weight, Bias *Parameter

	precision  torch.DType
	inputFirst bool // Weight is [in, out], and not PyTorch's usual [out, in]
}

// Linear takes a layer that multiplies in the backend's precision.
func (w *Weights) Linear(name string, in, out int) Linear {
	l := Linear{w.Take(name+".weight", Normal, out, in), w.Take(name+".bias", Zero, out), w.Precision, false}
	w.linears = append(w.linears, l)
	return l
}

// Conv1D takes a linear layer that is stored as GPT-2 stores them.
func (w *Weights) Conv1D(name string, in, out int) Linear {
	l := Linear{w.Take(name+".weight", Normal, in, out), w.Take(name+".bias", Zero, out), w.Precision, true}
	// In memory it is turned like the others, so that training transposes nothing.
	torch.Scope(func() {
		defer l.Weight.Value.Free()
		l.Weight.Value = l.Weight.Value.ColumnMajor().Retain()
	})
	w.linears = append(w.linears, l)
	return l
}

// Head takes a layer that always multiplies in fp32: it is small, and its
// outputs are compared with one another.
func (w *Weights) Head(name string, fresh Init, in, out int) Linear {
	return Linear{w.Take(name+".weight", fresh, out, in), w.Take(name+".bias", Zero, out), torch.Float32, false}
}

// Forward maps [n, in] to [n, out].
func (l Linear) Forward(x *torch.Tensor) *torch.Tensor {
	return l.Weight.Multiply(x, l.Bias.Value, l.precision, l.matrix)
}

func (l Linear) matrix() *torch.Tensor {
	if l.inputFirst {
		return l.Weight.Value.Transpose(0, 1)
	}
	return l.Weight.Value
}

// LayerNorm standardises each token's vector.
type LayerNorm struct {
	Weight, Bias *Parameter

	epsilon float64
}

// LayerNorm takes a normalisation layer.
func (w *Weights) LayerNorm(name string, width int, epsilon float64) LayerNorm {
	return LayerNorm{w.Take(name+".weight", One, width), w.Take(name+".bias", Zero, width), epsilon}
}

// Forward maps fp32 [n, width] to the same.
func (l LayerNorm) Forward(x *torch.Tensor) *torch.Tensor {
	return x.LayerNorm(l.Weight.Value, l.Bias.Value, l.epsilon)
}

// Embedding is a table with a vector for each id.
type Embedding struct{ *Parameter }

// Embedding takes a table.
func (w *Weights) Embedding(name string, ids, width int) Embedding {
	return Embedding{w.Take(name+".weight", Normal, ids, width)}
}

// Forward maps ids [n] to fp32 [n, width].
func (e Embedding) Forward(ids *torch.Tensor) *torch.Tensor { return e.Value.Rows(ids) }

// Activation is a non-linearity.
type Activation func(*torch.Tensor) *torch.Tensor

// Activations holds the non-linearities by their names in config.json.
var Activations = map[string]Activation{
	"gelu":              func(x *torch.Tensor) *torch.Tensor { return x.GELU(false) },
	"gelu_new":          func(x *torch.Tensor) *torch.Tensor { return x.GELU(true) },
	"gelu_pytorch_tanh": func(x *torch.Tensor) *torch.Tensor { return x.GELU(true) },
	"relu":              (*torch.Tensor).ReLU,
}
