package nn

import (
	"slices"

	"reask/models/torch"
)

// Chunks cuts items, in their order, into runs of at most budget tokens. An item beyond the budget goes alone.
func Chunks[T any](items []T, length func(T) int, budget int) (chunks [][]T) {
	start, tokens := 0, 0
	for i, item := range items {
		if tokens += length(item); tokens > budget && i > start {
			chunks, start, tokens = append(chunks, items[start:i:i]), i, length(item)
		}
	}
	if start < len(items) {
		chunks = append(chunks, items[start:])
	}
	return chunks
}

// Batches is Chunks of items of similar length, longest first, which spares a Grid padding.
func Batches[T any](items []T, length func(T) int, budget int) [][]T {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b T) int { return length(b) - length(a) })
	return Chunks(items, length, budget)
}

// Room is how many tokens go through a model at once in training, given the setting
// batch_tokens. In fp32 each takes about twice the memory.
func (w *Weights) Room(batchTokens int) int {
	if w.Precision == torch.Float32 {
		return batchTokens / 2
	}
	return batchTokens
}

// Grid places groups of packed tokens side by side, each in a row that is padded on the right.
type Grid struct {
	Rows, Columns int
	Padding       *torch.Tensor // fp32 [rows, columns]: 0 on tokens, Masked after them

	cells  *torch.Tensor // for each token its cell; nil if tokens and cells coincide
	tokens *torch.Tensor // for each cell its token; padding repeats the first one
}

// NewGrid has groups of these sizes.
func NewGrid(device torch.Device, sizes []int) Grid {
	g := Grid{Rows: len(sizes), Columns: slices.Max(sizes)}
	padding, tokens := slices.Repeat([]float32{Masked}, g.Rows*g.Columns), make([]int, g.Rows*g.Columns)
	var cells []int
	for row, size := range sizes {
		for cell := row * g.Columns; cell < row*g.Columns+size; cell++ {
			padding[cell], tokens[cell] = 0, len(cells)
			cells = append(cells, cell)
		}
	}
	if g.Padding = device.Floats(padding, g.Rows, g.Columns); len(cells) < len(tokens) {
		g.cells, g.tokens = device.Ints(cells), device.Ints(tokens)
	}
	return g
}

// Spread maps [tokens, width] to [rows, columns, width]. Padding holds finite
// values that the caller must mask.
func (g Grid) Spread(x *torch.Tensor) *torch.Tensor {
	if g.cells != nil {
		x = x.Rows(g.tokens)
	}
	return x.Reshape(g.Rows, g.Columns, -1)
}

// gather undoes Spread.
func (g Grid) gather(x *torch.Tensor) *torch.Tensor {
	if x = x.Reshape(g.Rows*g.Columns, -1); g.cells != nil {
		x = x.Rows(g.cells)
	}
	return x
}
