package nn

import "reask/models/torch"

// Linear is x·W + b. Its result has the precision in which it multiplies.
type Linear struct {
	Weight, Bias *Parameter

	precision  torch.DType
	inputFirst bool // Weight is [in, out], and not PyTorch's usual [out, in]
}

// Linear takes a layer that multiplies in the backend's precision.
func (w *Weights) Linear(name string, in, out int) Linear {
	return Linear{w.Take(name+".weight", Normal, out, in), w.Take(name+".bias", Zero, out), w.Precision, false}
}

// Conv1D takes a linear layer that is stored as GPT-2 stores them.
func (w *Weights) Conv1D(name string, in, out int) Linear {
	return Linear{w.Take(name+".weight", Normal, in, out), w.Take(name+".bias", Zero, out), w.Precision, true}
}

// Head takes a layer that always multiplies in fp32: it is small, and its
// outputs are compared with one another.
func (w *Weights) Head(name string, fresh Init, in, out int) Linear {
	return Linear{w.Take(name+".weight", fresh, out, in), w.Take(name+".bias", Zero, out), torch.Float32, false}
}

// Forward maps [n, in] to [n, out].
func (l Linear) Forward(x *torch.Tensor) *torch.Tensor {
	weight := l.lowered(l.Weight)
	if !l.inputFirst {
		weight = weight.Transpose(0, 1)
	}
	return x.To(l.precision).Affine(weight, l.lowered(l.Bias))
}

func (l Linear) lowered(p *Parameter) *torch.Tensor {
	return p.Derived(func() *torch.Tensor { return p.Value.To(l.precision) })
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

// Forward gives fp32 [len(ids), width].
func (e Embedding) Forward(ids []int) *torch.Tensor {
	return e.Value.Rows(e.Value.Device().Ints(ids))
}

// Activation is a non-linearity.
type Activation func(*torch.Tensor) *torch.Tensor

// Activations holds the non-linearities by their names in config.json.
var Activations = map[string]Activation{
	"gelu":              func(x *torch.Tensor) *torch.Tensor { return x.GELU(false) },
	"gelu_new":          func(x *torch.Tensor) *torch.Tensor { return x.GELU(true) },
	"gelu_pytorch_tanh": func(x *torch.Tensor) *torch.Tensor { return x.GELU(true) },
	"relu":              (*torch.Tensor).ReLU,
}
