package nn

import (
	"math"

	"reask/models/torch"
)

// Layout says which tokens of a batch see which.
//
// Networks hold a batch as one matrix [tokens, width], so that their linear layers spend nothing
// on padding. Our kernel and FlashAttention read that as it is. For libtorch's other attention
// it is spread over a grid, where a token that sequences share is in the row of each.
type Layout struct {
	Grid // a row for each sequence

	backend torch.Backend
	causal  bool
	pairs   int           // of a query and a key that it sees
	starts  *torch.Tensor // each group's first token; nil if only the grid can serve
	ends    *torch.Tensor // see torch.Attend
	mask    *torch.Tensor // of the grid's padding, unless causality hides that
}

// NewLayout has sequences of these sizes, in which every token sees all.
func NewLayout(backend torch.Backend, sizes []int) Layout {
	l := Layout{Grid: NewGrid(backend.Device, sizes), backend: backend, starts: startsOf(backend.Device, sizes)}
	l.mask = l.Padding.Reshape(l.Rows, 1, 1, l.Columns).To(backend.Precision)
	for _, size := range sizes {
		l.pairs += size * size
	}
	return l
}

// NewCausalLayout has the sequences of a tree, in which a token sees itself and those before it.
func NewCausalLayout(backend torch.Backend, tree PrefixTree) Layout {
	device := backend.Device
	l := Layout{Grid: tree.Grid(device), backend: backend, causal: true}
	for _, position := range tree.Positions {
		l.pairs += position + 1
	}
	if device.HasKernels() {
		l.starts, l.ends = startsOf(device, tree.sizes), device.Ints(tree.ends)
	} else if len(tree.sizes) == len(tree.Paths) { // nothing is shared
		l.starts = startsOf(device, tree.sizes)
	}
	return l
}

func startsOf(device torch.Device, sizes []int) *torch.Tensor {
	starts := make([]int, len(sizes)+1)
	for i, size := range sizes {
		starts[i+1] = starts[i] + size
	}
	if device.HasKernels() {
		return device.Ints(starts)
	}
	return device.Ints(starts).To(torch.Int32)
}

// Attend is multi-head scaled dot-product attention. q, k, v and the result are [tokens, width].
// With narrower k and v it is grouped-query attention, in which neighbouring heads share theirs.
// Where a device has kernels, q and the result may lack the first tokens, as torch.Attend says.
func (l Layout) Attend(q, k, v *torch.Tensor, heads int, dropout float64) *torch.Tensor {
	width := q.Shape()[1]
	kernelShares := l.backend.Device.HasKernels() && !torch.Recording()
	if sharing := width / k.Shape()[1]; sharing > 1 && !kernelShares {
		k, v = repeatHeads(k, heads/sharing, sharing), repeatHeads(v, heads/sharing, sharing)
	}
	count(2 * l.pairs * width)
	switch {
	case l.backend.Device.HasKernels():
		return torch.Attend(q, k, v, heads, l.starts, l.ends, dropout)
	case l.starts != nil && l.backend.HasFlashAttention(width/heads):
		return torch.FlashAttention(q, k, v, heads, l.starts, l.Columns, l.causal, dropout)
	default:
		return l.attend(q, l.Spread(k), l.Spread(v), heads, l.mask, l.causal, dropout)
	}
}

// AttendBiased is Attend with a bias as for torch.AttendBiased. It needs kernels, and records no gradient.
func (l Layout) AttendBiased(q, k, v, bias *torch.Tensor) *torch.Tensor {
	count(2 * l.pairs * q.Shape()[1])
	return torch.AttendBiased(q, k, v, l.starts, bias)
}

// AttendTo is attention from the grid's tokens q [tokens, width] to keys and values [rows, keys, width].
// The bias broadcasts to the scores [rows, heads, columns, keys], which have its precision.
func (g Grid) AttendTo(q, k, v *torch.Tensor, heads int, bias *torch.Tensor, dropout float64) *torch.Tensor {
	precision := bias.DType()
	q, k, v = q.To(precision), k.To(precision), v.To(precision)
	if !q.Device().HasKernels() {
		return g.attend(q, k, v, heads, bias, false, dropout)
	}
	// On a CPU libtorch would spell it out too, wherever the bias has a gradient, and with a slower dropout.
	scale := 1 / math.Sqrt(float64(q.Shape()[1]/heads))
	scores := splitHeads(g.Spread(q), heads).Scale(scale).MatMul(splitHeads(k, heads).Transpose(2, 3))
	weights := scores.Add(bias).Softmax().Dropout(dropout)
	return g.gather(weights.MatMul(splitHeads(v, heads)).Transpose(1, 2))
}

// attend is libtorch's fused attention from the grid's tokens to keys and values [rows, keys, width].
func (g Grid) attend(q, k, v *torch.Tensor, heads int, mask *torch.Tensor, causal bool, dropout float64) *torch.Tensor {
	torch.Counted.Scores += g.Rows * g.Columns * k.Shape()[1]
	q, k, v = splitHeads(g.Spread(q), heads), splitHeads(k, heads), splitHeads(v, heads)
	return g.gather(torch.Attention(q, k, v, mask, causal, dropout).Transpose(1, 2))
}

// repeatHeads maps [tokens, heads·d] to [tokens, heads·times·d].
func repeatHeads(x *torch.Tensor, heads, times int) *torch.Tensor {
	tokens := x.Shape()[0]
	return x.Reshape(tokens, heads, 1, -1).Expand(-1, -1, times, -1).Reshape(tokens, -1)
}

// attendGrouped is attend for keys and values of fewer heads, without a copy of them for each head of q:
// the queries that share a key are taken for so many more columns. The mask must have those too.
func (g Grid) attendGrouped(q, k, v *torch.Tensor, keyHeads int, mask *torch.Tensor) *torch.Tensor {
	torch.Counted.Scores += g.Rows * g.Columns * k.Shape()[1]
	d := k.Shape()[2] / keyHeads
	q = splitHeads(g.Spread(q), keyHeads).Reshape(g.Rows, keyHeads, -1, d) // [rows, keyHeads, columns·sharing, d]
	out := torch.Attention(q, splitHeads(k, keyHeads), splitHeads(v, keyHeads), mask, false, 0)
	return g.gather(out.Reshape(g.Rows, keyHeads, g.Columns, -1).Transpose(1, 2))
}

// splitHeads maps [rows, columns, width] to [rows, heads, columns, width/heads].
func splitHeads(x *torch.Tensor, heads int) *torch.Tensor {
	shape := x.Shape()
	return x.Reshape(shape[0], shape[1], heads, -1).Transpose(1, 2)
}
