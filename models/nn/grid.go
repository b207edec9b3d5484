package nn

import (
	"slices"

	"reask/models/torch"
)

// Masked is added to a score to take it out of a softmax. It is finite, so that
// a row with nothing left gives no NaN.
const Masked = -1e9

// Grid places sequences of packed tokens side by side, each in a row that is padded on the right.
type Grid struct {
	Rows, Columns int
	Padding       *torch.Tensor // fp32 [rows, columns]: 0 on tokens, Masked after them

	// Both are nil if tokens and cells coincide.
	cells  *torch.Tensor // for each token, a cell that has it
	tokens *torch.Tensor // for each cell, its token
}

// NewGrid has sequences of these sizes, which follow each other.
func NewGrid(device torch.Device, sizes []int) Grid {
	indices := IndicesBelow(sum(sizes))
	paths, start := make([][]int, len(sizes)), 0
	for i, size := range sizes {
		paths[i] = indices[start:][:size]
		start += size
	}
	return newGrid(device, paths, len(indices))
}

// Grid has a row for each of the tree's sequences, so a token that they share has several cells.
func (t PrefixTree) Grid(device torch.Device) Grid { return newGrid(device, t.Paths, len(t.IDs)) }

// newGrid takes the tokens of each row, and the count of all.
func newGrid(device torch.Device, paths [][]int, count int) Grid {
	g := Grid{Rows: len(paths), Columns: longest(paths)}
	padding := make([]float32, g.Rows*g.Columns)
	tokens := make([]int, g.Rows*g.Columns)
	cells := make([]int, count)
	for row, path := range paths {
		for column := range g.Columns {
			cell := row*g.Columns + column
			if column < len(path) {
				tokens[cell], cells[path[column]] = path[column], cell
			} else {
				// Any token would do. With the same one in all, a GPU's threads would queue to add up its gradient.
				tokens[cell], padding[cell] = cell%count, Masked
			}
		}
	}
	g.Padding = device.Floats(padding, g.Rows, g.Columns)
	if !slices.Equal(cells, tokens) || !slices.IsSorted(cells) {
		g.cells, g.tokens = device.Ints(cells), device.Ints(tokens)
	}
	return g
}

// Spread maps [tokens, width] to [rows, columns, width]. Padding holds other
// tokens' values, which the caller must mask.
func (g Grid) Spread(x *torch.Tensor) *torch.Tensor {
	if g.tokens != nil {
		x = x.Rows(g.tokens)
	}
	return x.Reshape(g.Rows, g.Columns, -1)
}

// gather undoes Spread.
func (g Grid) gather(x *torch.Tensor) *torch.Tensor {
	x = x.Reshape(g.Rows*g.Columns, -1)
	if g.cells != nil {
		x = x.Rows(g.cells)
	}
	return x
}

// SumRows adds up a number for each token [tokens] to one for each row [rows].
func (g Grid) SumRows(x *torch.Tensor) *torch.Tensor {
	return g.Spread(x).Select(2, 0).MaskedFill(g.Padding.Below(0), 0).SumOver(1)
}

// PadLeft makes a matrix of rows, which it pads on the left with repeats of their first element.
func PadLeft(device torch.Device, rows [][]int) *torch.Tensor {
	columns := longest(rows)
	all := make([]int, 0, len(rows)*columns)
	for _, row := range rows {
		for range columns - len(row) {
			all = append(all, row[0])
		}
		all = append(all, row...)
	}
	return device.Ints(all, len(rows), columns)
}

func longest(rows [][]int) (length int) {
	for _, row := range rows {
		length = max(length, len(row))
	}
	return length
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// IndicesBelow returns 0, 1, and so on up to count-1.
func IndicesBelow(count int) []int {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
