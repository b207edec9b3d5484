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
	l, starts := Layout{Grid: newGrid(device, sizes)}, []int{0}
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
	split := func(x *torch.Tensor) *torch.Tensor { return splitHeads(l.Spread(x), heads) } // [groups, heads, longest, d]
	if dropout == 0 {
		return l.gather(torch.Attention(split(q), split(k), split(v), l.mask).Transpose(1, 2))
	}
	scores := split(q).Scale(1 / math.Sqrt(float64(d))).MatMul(split(k).Transpose(2, 3))
	return l.gather(scores.Add(l.mask).Softmax().Dropout(dropout).MatMul(split(v)).Transpose(1, 2))
}

// splitHeads maps [rows, columns, width] to [rows, heads, columns, width/heads].
func splitHeads(x *torch.Tensor, heads int) *torch.Tensor {
	shape := x.Shape()
	return x.Reshape(shape[0], shape[1], heads, -1).Transpose(1, 2)
}

// Recollection says which rows of a cache each query sees.
type Recollection struct {
	slots *torch.Tensor // for our kernel
	mask  *torch.Tensor // for libtorch; [1, 1, queries, rows]
}

// NewRecollection takes slots [queries, n], padded on the left with repeats of the first, in a cache of this many rows.
func NewRecollection(backend torch.Backend, slots *torch.Tensor, rows int) Recollection {
	if backend.Device.HasKernels() {
		return Recollection{slots: slots}
	}
	// Masking the whole cache costs a GPU less than copying each query's part of it.
	queries := slots.Shape()[0]
	mask := backend.Device.Empty(backend.Precision, queries, rows)
	mask.Fill(Masked)
	return Recollection{mask: mask.Scatter(slots, backend.Device.Zeros(backend.Precision, slots.Shape()...)).Reshape(1, 1, queries, rows)}
}

// Attend is attention from q [queries, width] to a cache [rows, 2·width], keys before values.
func (r Recollection) Attend(q, cache *torch.Tensor, heads int) *torch.Tensor {
	if r.slots != nil {
		return torch.Recall(q, cache, heads, r.slots)
	}
	queries, width := q.Shape()[0], q.Shape()[1]
	kv := splitHeads(cache.Reshape(1, -1, 2*width), 2*heads)
	attended := torch.Attention(splitHeads(q.Reshape(1, queries, width), heads), kv.Narrow(1, 0, heads), kv.Narrow(1, heads, heads), r.mask)
	return attended.Transpose(1, 2).Reshape(queries, width)
}
