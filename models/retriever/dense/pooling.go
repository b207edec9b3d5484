package dense

import (
	"math"

	"reask/models/nn/encoder"
	"reask/models/torch"
)

// The pooling modes, as sentence-transformers names them.
const (
	poolFirst    = "cls"
	poolLast     = "lasttoken"
	poolMax      = "max"
	poolMean     = "mean"
	poolRoot     = "mean_sqrt_len_tokens" // the sum over the root of the length
	poolWeighted = "weightedmean"         // by position, counted from 1
)

var poolingModes = []string{poolFirst, poolLast, poolMax, poolMean, poolRoot, poolWeighted}

// pool gives fp32 [inputs, modes·width]. It leaves out the first skip tokens of each input, but never the last.
func pool(encoded encoder.Output, inputs []encoder.Input, modes []string, skip int) *torch.Tensor {
	states := encoded.Spread(encoded.States) // [inputs, longest, width]
	rows, columns := encoded.Rows, encoded.Columns
	var parts []*torch.Tensor
	for _, mode := range modes {
		values := make([]float32, rows*columns)
		for row, input := range inputs {
			length := len(input.IDs)
			first := min(skip, length-1)
			for position := first; position < length; position++ {
				values[row*columns+position] = weight(mode, position, first, length)
			}
		}
		weights := states.Device().Floats(values, rows, 1, columns)
		if mode != poolMax {
			parts = append(parts, weights.MatMul(states).Reshape(rows, -1))
			continue
		}
		masked := states.Transpose(1, 2).MaskedFill(weights.Equals(0), math.Inf(-1)) // [inputs, width, longest]
		largest, _ := masked.Reshape(-1, columns).TopK(1)
		parts = append(parts, largest.Reshape(rows, -1))
	}
	return torch.Cat(1, parts...)
}

// weight is a token's share in the vector of the tokens from first to before end. For poolMax it is only not zero.
func weight(mode string, position, first, end int) float32 {
	count := float32(end - first)
	switch {
	case mode == poolFirst && position != first, mode == poolLast && position != end-1:
		return 0
	case mode == poolMean:
		return 1 / count
	case mode == poolRoot:
		return 1 / float32(math.Sqrt(float64(count)))
	case mode == poolWeighted:
		return float32(position+1) / (count * float32(first+1+end) / 2)
	}
	return 1
}

// normalize gives a vector the length 1, with PyTorch's guard for one of zeros.
func normalize(vector []float32) {
	length := max(norm(vector), 1e-12)
	for i, value := range vector {
		vector[i] = float32(float64(value) / length)
	}
}

func norm(vector []float32) float64 { return math.Sqrt(dot(vector, vector)) }

func dot(a, b []float32) (sum float64) {
	for i, value := range a {
		sum += float64(value) * float64(b[i])
	}
	return sum
}
