package encoder

import (
	"context"
	"slices"

	"reask/models/nn"
	"reask/models/torch"
)

// ReadRows returns a row of numbers for each input, in the inputs' order. forward maps a batch to [inputs, width],
// and gets inputs of similar length. Unlike the rest of this package, ReadRows takes the tensor thread by itself.
func ReadRows(
	ctx context.Context, w *nn.Weights, inputs []Input, forward func(batch []Input) *torch.Tensor,
) ([][]float32, error) {
	if len(inputs) == 0 {
		return nil, nil
	}
	length := func(index int) int { return len(inputs[index].IDs) }
	split := func(tokens int) [][]int { return nn.Batches(nn.IndicesBelow(len(inputs)), length, tokens) }
	batches, values, err := nn.Read(ctx, w, split, func(indices []int) *torch.Tensor {
		batch := make([]Input, len(indices))
		for i, index := range indices {
			batch[i] = inputs[index]
		}
		return forward(batch)
	})
	if err != nil {
		return nil, err
	}
	rows, width := make([][]float32, len(inputs)), len(values)/len(inputs)
	for i, index := range slices.Concat(batches...) {
		rows[index] = values[i*width:][:width:width]
	}
	return rows, nil
}
