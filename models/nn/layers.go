package nn

import "reask/models/torch"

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

// OfSum is Forward of x + y.
func (l LayerNorm) OfSum(x, y *torch.Tensor) *torch.Tensor {
	return x.NormOfSum(y, l.Weight.Value, l.Bias.Value, l.epsilon)
}

// RMSNorm scales each token's vector to a mean square of one.
type RMSNorm struct {
	Weight *Parameter

	epsilon   float64
	precision torch.DType
}

// RMSNorm takes the normalisation layer of T5 and Llama.
func (w *Weights) RMSNorm(name string, width int, epsilon float64) RMSNorm {
	return RMSNorm{w.Take(name+".weight", One, width), epsilon, w.Precision}
}

// Forward maps fp32 [n, width] to the same.
func (l RMSNorm) Forward(x *torch.Tensor) *torch.Tensor {
	return x.RMSNorm(l.Weight.Value, l.epsilon, torch.Float32)
}

// Lowered is Forward for the products that follow, whose precision its result has.
func (l RMSNorm) Lowered(x *torch.Tensor) *torch.Tensor {
	return x.RMSNorm(l.Weight.Value, l.epsilon, l.precision)
}

// Embedding is a table with a vector for each id.
type Embedding struct{ *Parameter }

// Embedding takes a table.
func (w *Weights) Embedding(name string, ids, width int) Embedding {
	return Embedding{w.takeAsStored(name+".weight", Normal, ids, width)}
}

// Forward maps ids [n] to fp32 [n, width].
func (e Embedding) Forward(ids *torch.Tensor) *torch.Tensor {
	vectors := e.Value.Rows(ids)
	if vectors.DType() != torch.Float32 {
		return vectors.To(torch.Float32)
	}
	return vectors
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
