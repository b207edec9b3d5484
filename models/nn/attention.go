package nn

import (
	"math"
	"slices"

	"reask/models/torch"
)

// Masked is added to a score to take it out of a softmax. It is finite, so that
// a row with nothing left gives no NaN.
const Masked = -1e9

// Layout says which tokens of a batch see which.
//
// Networks hold a batch as one matrix [tokens, width], group after group, so that
// nothing is spent on padding. A token sees no other group than its own.
type Layout struct {
	Grid // a row for each group

	pairs        int           // of a query and a key that it sees
	starts, ends *torch.Tensor // for our kernel
	mask         *torch.Tensor // for libtorch; broadcasts to [groups, heads, longest, longest]
}

// NewLayout has groups of these sizes. Without ends, every token sees its whole group.
// With them, token j is seen by the tokens from j to before ends[j]: each group is
// a tree, listed depth first, in which a token sees itself and its ancestors.
func NewLayout(backend torch.Backend, sizes, ends []int) Layout {
	device := backend.Device
	l, starts := Layout{Grid: NewGrid(device, sizes)}, []int{0}
	for i, size := range sizes {
		if starts = append(starts, starts[i]+size); ends == nil {
			l.pairs += size * size
		}
	}
	for j, end := range ends {
		l.pairs += end - j
	}

	switch {
	case device.HasKernels():
		if l.starts = device.Ints(starts); ends != nil {
			l.ends = device.Ints(ends)
		}
	case ends == nil:
		l.mask = l.Padding.Reshape(l.Rows, 1, 1, l.Columns).To(backend.Precision)
	default:
		mask := slices.Repeat([]float32{Masked}, l.Rows*l.Columns*l.Columns)
		for group, size := range sizes {
			for key, end := range ends[starts[group]:][:size] {
				for query := key; query < end-starts[group]; query++ {
					mask[(group*l.Columns+query)*l.Columns+key] = 0
				}
			}
		}
		l.mask = device.Floats(mask, l.Rows, 1, l.Columns, l.Columns).To(backend.Precision)
	}
	return l
}

// Attend is multi-head scaled dot-product attention. q, k, v and the result are [tokens, width].
func (l Layout) Attend(q, k, v *torch.Tensor, heads int, dropout float64) *torch.Tensor {
	d := q.Shape()[1] / heads
	count(2 * l.pairs * heads * d)
	if l.starts != nil {
		return torch.Attend(q, k, v, heads, l.starts, l.ends, dropout)
	}
	if dropout > 0 {
		return l.AttendTo(q, l.Spread(k), l.Spread(v), heads, l.mask, dropout)
	}
	split := func(x *torch.Tensor) *torch.Tensor { return splitHeads(l.Spread(x), heads) } // [groups, heads, longest, d]
	return l.gather(torch.Attention(split(q), split(k), split(v), l.mask).Transpose(1, 2))
}

// AttendTo is attention, spelled out, from the grid's tokens q [tokens, width] to keys and values
// [rows, keys, width]. The bias broadcasts to the scores [rows, heads, columns, keys], which have its precision.
func (g Grid) AttendTo(q, k, v *torch.Tensor, heads int, bias *torch.Tensor, dropout float64) *torch.Tensor {
	split := func(x *torch.Tensor) *torch.Tensor { return splitHeads(x.To(bias.DType()), heads) }
	scores := split(g.Spread(q)).Scale(1 / math.Sqrt(float64(q.Shape()[1]/heads))).MatMul(split(k).Transpose(2, 3))
	return g.gather(scores.Add(bias).Softmax().Dropout(dropout).MatMul(split(v)).Transpose(1, 2))
}

// splitHeads maps [rows, columns, width] to [rows, heads, columns, width/heads].
func splitHeads(x *torch.Tensor, heads int) *torch.Tensor {
	shape := x.Shape()
	return x.Reshape(shape[0], shape[1], heads, -1).Transpose(1, 2)
}

// Recollection says which rows of a cache each query sees.
type Recollection struct {
	slots *torch.Tensor
	bias  *torch.Tensor // for our kernel; may be nil
	mask  *torch.Tensor // for libtorch; broadcasts to [1, heads, queries, rows]
}

// NewRecollection takes slots [queries, n], padded on the left with repeats of the first, in a cache of this many rows.
func NewRecollection(backend torch.Backend, slots *torch.Tensor, rows int) Recollection {
	if backend.Device.HasKernels() {
		return Recollection{slots: slots}
	}
	return Recollection{slots: slots, mask: maskOf(slots, backend.Device.Zeros(backend.Precision, 1, slots.Shape()[0], slots.Shape()[1]), rows)}
}

// Biased adds fp32 [queries, n, heads] to the scores. Repeats of a slot must have the same bias.
func (r Recollection) Biased(bias *torch.Tensor) Recollection {
	if r.bias = bias; r.mask != nil {
		r.mask = maskOf(r.slots, bias.Transpose(1, 2).Transpose(0, 1).To(r.mask.DType()), r.mask.Shape()[3])
	}
	return r
}

// maskOf puts values [heads, queries, n] at their slots, and Masked elsewhere. Masking the
// whole cache costs a GPU less than copying each query's part of it.
func maskOf(slots, values *torch.Tensor, rows int) *torch.Tensor {
	device, heads, queries := slots.Device(), values.Shape()[0], values.Shape()[1]
	mask := device.Empty(values.DType(), heads, queries, rows)
	mask.Fill(Masked)
	return mask.Scatter(slots.Add(device.Zeros(torch.Int64, heads, 1, 1)), values).Reshape(1, heads, queries, rows)
}

// Attend is attention from q [queries, width] to a cache [rows, 2·width], keys before values.
func (r Recollection) Attend(q, cache *torch.Tensor, heads int) *torch.Tensor {
	if r.mask == nil {
		return torch.Recall(q, cache, heads, r.slots, r.bias)
	}
	queries, width := q.Shape()[0], q.Shape()[1]
	kv := splitHeads(cache.Reshape(1, -1, 2*width), 2*heads)
	attended := torch.Attention(splitHeads(q.Reshape(1, queries, width), heads), kv.Narrow(1, 0, heads), kv.Narrow(1, heads, heads), r.mask)
	return attended.Transpose(1, 2).Reshape(queries, width)
}
