package nn

import (
	"math"
	"slices"

	"reask/models/torch"
)

// Masked is added to a score to take it out of a softmax. It is finite, so that
// a row with nothing left gives no NaN.
const Masked = -1e9

// Grid places packed tokens in a padded rectangle.
//
// Networks hold a batch as one matrix [tokens, width], sequence after sequence,
// so that their linear layers spend nothing on padding. Only attention needs
// the sequences side by side.
type Grid struct {
	Rows, Columns int

	cells  *torch.Tensor // for each token its cell; nil if tokens and cells coincide
	tokens *torch.Tensor // for each cell its token; padding repeats the first one
}

// NewGrid puts token i into cell cells[i], counted row by row. Cells must ascend.
func NewGrid(device torch.Device, rows, columns int, cells []int) Grid {
	grid := Grid{Rows: rows, Columns: columns}
	if len(cells) < rows*columns {
		tokens := make([]int, rows*columns)
		for token, cell := range cells {
			tokens[cell] = token
		}
		grid.cells, grid.tokens = device.Ints(cells), device.Ints(tokens)
	}
	return grid
}

// Pack joins sequences, and gives each a row of the grid, padded on the right.
// It also returns each token's position in its sequence.
func Pack(device torch.Device, sequences [][]int) (ids, positions []int, grid Grid) {
	columns := 0
	for _, sequence := range sequences {
		columns = max(columns, len(sequence))
	}
	var cells []int
	for row, sequence := range sequences {
		for position := range sequence {
			positions = append(positions, position)
			cells = append(cells, row*columns+position)
		}
	}
	return slices.Concat(sequences...), positions, NewGrid(device, len(sequences), columns, cells)
}

// Spread maps [tokens, width] to [rows, columns, width]. Padding holds finite
// values that the caller must mask.
func (g Grid) Spread(x *torch.Tensor) *torch.Tensor {
	if g.cells != nil {
		x = x.Rows(g.tokens)
	}
	return x.Reshape(g.Rows, g.Columns, -1)
}

// SplitHeads maps [tokens, width] to [rows, heads, columns, width/heads].
func (g Grid) SplitHeads(x *torch.Tensor, heads int) *torch.Tensor {
	return g.Spread(x).Reshape(g.Rows, g.Columns, heads, -1).Transpose(1, 2)
}

// JoinHeads undoes SplitHeads.
func (g Grid) JoinHeads(x *torch.Tensor) *torch.Tensor {
	x = x.Transpose(1, 2).Reshape(g.Rows*g.Columns, -1)
	if g.cells != nil {
		x = x.Rows(g.cells)
	}
	return x
}

// PaddingMask is fp32 [rows, columns]: 0 on the sequences' tokens, Masked after them.
func (g Grid) PaddingMask(device torch.Device, sequences [][]int) *torch.Tensor {
	mask := slices.Repeat([]float32{Masked}, g.Rows*g.Columns)
	for row, sequence := range sequences {
		clear(mask[row*g.Columns:][:len(sequence)])
	}
	return device.Floats(mask, g.Rows, g.Columns)
}

// Attend is scaled dot-product attention. q is [rows, heads, queries, d], k and v
// are [rows, heads, keys, d], and the mask broadcasts to [rows, heads, queries, keys].
func Attend(q, k, v, mask *torch.Tensor, dropout float64) *torch.Tensor {
	if dropout == 0 {
		return torch.Attention(q, k, v, mask)
	}
	// With dropout, libtorch's fused call falls back to fp32 on a CPU.
	scale := 1 / math.Sqrt(float64(q.Shape()[3]))
	return q.Scale(scale).MatMul(k.Transpose(2, 3)).Add(mask).Softmax().Dropout(dropout).MatMul(v)
}

// Batches groups items of similar length, longest first, such that no group has
// more than budget tokens once padded. An item beyond the budget goes alone.
func Batches[T any](items []T, length func(T) int, budget int) [][]T {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b T) int { return length(b) - length(a) })
	var batches [][]T
	for len(items) > 0 {
		size := min(len(items), max(1, budget/length(items[0])))
		batches, items = append(batches, items[:size]), items[size:]
	}
	return batches
}
