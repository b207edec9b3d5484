package torch_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/torch"
)

// relative is the largest difference, as a share of the largest value that is wanted.
func relative(got, want []float32) float64 {
	return parity.Distance(got, want) / float64(max(slices.Max(want), -slices.Min(want)))
}

// The sizes lie on both sides of the kernel's panels, tiles and blocks of rows.
var products = [][3]int{{1, 7, 5}, {6, 32, 64}, {17, 33, 47}, {200, 2501, 300}} // rows, in, out

func TestAWeightOfBF16StaysSmallAndMultipliesInFP32(t *testing.T) {
	eachKernels(t, func(k torch.Kernels) {
		for _, size := range products {
			x, bias := normal("x", size[0], size[1]), normal("bias", size[2])
			weight := normal("weight", size[2], size[1]).To(torch.BFloat16)
			frozen := torch.Reference.Freeze(weight)
			got, gotGradient := differentiate(x, func(x *torch.Tensor) *torch.Tensor {
				return frozen.Multiply(x, bias)
			})
			want, wantGradient := differentiate(x, func(x *torch.Tensor) *torch.Tensor {
				return x.MatMul(weight.To(torch.Float32).Transpose(0, 1)).Add(bias)
			})
			if apart := max(relative(got, want), relative(gotGradient, wantGradient)); !(apart < 1e-5) {
				t.Errorf("%v, %v: %v off", k, size, apart)
			}
			last := frozen.Multiply(x.Narrow(0, size[0]-1, 1), bias).Floats()
			if !slices.Equal(last, got[len(got)-size[2]:]) {
				t.Errorf("%v, %v: a row's result depends on the others", k, size)
			}
			if frozen.Bytes() > 2*size[1]*(size[2]+32) {
				t.Errorf("%v, %v: it takes %d bytes", k, size, frozen.Bytes())
			}
			frozen.Free()
		}
	})
}

func TestAFrozenWeightOfAnyTypePassesGradientsOn(t *testing.T) {
	var frozen []*torch.Frozen
	matchesLibtorch(t, "a large matrix", func() *torch.Tensor { return normal("x", 9, 300) },
		func(x *torch.Tensor, backend torch.Backend) *torch.Tensor {
			frozen = append(frozen, backend.Freeze(normal("weight", 400, 300)))
			return frozen[len(frozen)-1].Multiply(x, nil)
		})
	tiny.Do(t, func() {
		for _, f := range frozen {
			f.Free()
		}
	})
}

var int8Backend = torch.Backend{Device: torch.CPU, Precision: torch.Float32, Int8: true}

// roundedToInt8 rounds each block of a matrix's rows so that its largest value is 127 steps.
func roundedToInt8(matrix *torch.Tensor, block int) *torch.Tensor {
	values := matrix.Floats()
	for row := range slices.Chunk(values, matrix.Shape()[1]) {
		for part := range slices.Chunk(row, block) {
			step := max(slices.Max(part), -slices.Min(part)) / 127
			for i := range part {
				part[i] = step * float32(math.RoundToEven(float64(part[i]/step)))
			}
		}
	}
	return torch.CPU.Floats(values, matrix.Shape()...)
}

func TestInt8IsExactButForRoundingEachRowOfTheWeightAndWithVNNIEachBlockOfTheInput(t *testing.T) {
	eachKernels(t, func(k torch.Kernels) {
		for _, size := range products {
			x := normal("x", size[0], size[1])
			weight, bias := normal("weight", size[2], size[1]), normal("bias", size[2])
			frozen, input := int8Backend.Freeze(weight), x
			if k == torch.AVX512BF16 {
				input = roundedToInt8(x, 64)
			}
			got := frozen.Multiply(x, bias).Floats()
			want := input.MatMul(roundedToInt8(weight, size[1]).Transpose(0, 1)).Add(bias).Floats()
			if apart := relative(got, want); !(apart < 5e-4) {
				t.Errorf("%v, %v: %v off", k, size, apart)
			}
			last := frozen.Multiply(x.Narrow(0, size[0]-1, 1), bias).Floats()
			if !slices.Equal(last, got[len(got)-size[2]:]) {
				t.Errorf("%v, %v: a row's result depends on the others", k, size)
			}
			frozen.Free()
		}
	})
}

func TestInt8TakesAndGivesBF16(t *testing.T) {
	lowered := torch.Backend{Device: torch.CPU, Precision: torch.BFloat16, Int8: true}
	eachKernels(t, func(k torch.Kernels) {
		for _, size := range products {
			x, weight := normal("x", size[0], size[1]).To(torch.BFloat16), normal("weight", size[2], size[1])
			wide, narrow := int8Backend.Freeze(weight), lowered.Freeze(weight)
			want := wide.Multiply(x, nil).To(torch.BFloat16).To(torch.Float32).Floats()
			if got := narrow.Multiply(x, nil).To(torch.Float32).Floats(); !slices.Equal(got, want) {
				t.Errorf("%v, %v: %v off", k, size, relative(got, want))
			}
			wide.Free()
			narrow.Free()
		}
	})
}

func TestAddLoweredIsAddToTheLastBit(t *testing.T) {
	eachKernels(t, func(k torch.Kernels) {
		y := normal("y", 7, 41).To(torch.BFloat16)
		for _, x := range []*torch.Tensor{normal("x", 7, 41), normal("column", 7, 1)} {
			if !slices.Equal(x.AddLowered(y).Floats(), x.Add(y).Floats()) {
				t.Errorf("%v: the sums with %v differ", k, x.Shape())
			}
		}
	})
}

func TestBiasedAttentionMatchesLibtorch(t *testing.T) {
	const heads, width, reach = 3, 3 * 20, 99
	sizes := []int{1, 100, 33}
	eachKernels(t, func(k torch.Kernels) {
		qkv, bias := normal("qkv", 134, 3*width).Split(3), normal("bias", heads, 2*reach+1)
		got, start := nn.NewLayout(torch.Reference, sizes).AttendBiased(qkv[0], qkv[1], qkv[2], bias), 0
		for _, n := range sizes {
			own := func(x *torch.Tensor) *torch.Tensor {
				return x.Narrow(0, start, n).Reshape(1, n, heads, -1).Transpose(1, 2)
			}
			places := torch.CPU.Range(0, n)
			offsets := places.Sub(places.Reshape(n, 1)).Offset(reach).Reshape(-1)
			mask := bias.Transpose(0, 1).Rows(offsets).Transpose(0, 1).Reshape(1, heads, n, n)
			want := torch.Attention(own(qkv[0]), own(qkv[1]), own(qkv[2]), mask.Clone(), false, 0)
			if apart := relative(own(got).Floats(), want.Floats()); !(apart < 1e-5) {
				t.Errorf("%v, %d tokens: %v off", k, n, apart)
			}
			start += n
		}
	})
}

func TestInt8NeitherOverflowsNorHidesANaN(t *testing.T) {
	const in = 20000
	eachKernels(t, func(k torch.Kernels) {
		frozen := int8Backend.Freeze(torch.CPU.Full(1, torch.Float32, 1, in))
		defer frozen.Free()
		x := torch.CPU.Full(1, torch.Float32, 3, in)
		x.Select(0, 1).Fill(0)
		x.Select(0, 2).Select(0, 5).Fill(math.NaN())
		y := frozen.Multiply(x, nil).Floats()
		if !(math.Abs(float64(y[0])/in-1) < 1e-3) || y[1] != 0 || !math.IsNaN(float64(y[2])) {
			t.Errorf("%v: got %v", k, y)
		}
	})
}

func TestALlamasKernelsMatchLibtorch(t *testing.T) {
	for _, half := range []int{3, 32, 41} {
		x := func() *torch.Tensor { return normal("x", 5, 4*half).Scale(3) }
		matchesLibtorch(t, fmt.Sprint("SwiGLU of ", half), x, func(x *torch.Tensor, _ torch.Backend) *torch.Tensor {
			return torch.SwiGLU(x.Split(2)[0], x.Split(2)[1])
		})
		matchesLibtorch(t, fmt.Sprint("rotation of ", half), x, func(x *torch.Tensor, _ torch.Backend) *torch.Tensor {
			angles := normal("angles", 5, half)
			return x.Rotate(angles.Cos(), angles.Sin())
		})
		matchesLibtorch(t, fmt.Sprint("RMSNorm of ", half), x, func(x *torch.Tensor, b torch.Backend) *torch.Tensor {
			return x.RMSNorm(normal("gain", 4*half), 0.1, b.Precision)
		})
	}
}

// Its branches are longer than any tile of keys, so that later ones skip some.
func TestGroupedAttentionInAWideTreeMatchesLibtorch(t *testing.T) {
	var sequences [][]int
	for branch := range 4 {
		sequences = append(sequences, slices.Concat(make([]int, 170), slices.Repeat([]int{1 + branch}, 150)))
	}
	tree := nn.NewPrefixTree(sequences, true)
	matchesLibtorch(t, "three queries to a key", func() *torch.Tensor { return normal("qkv", len(tree.IDs), 10*8) },
		func(x *torch.Tensor, backend torch.Backend) *torch.Tensor {
			q, k, v := x.Narrow(1, 0, 48), x.Narrow(1, 48, 16), x.Narrow(1, 64, 16)
			return nn.NewCausalLayout(backend, tree).Attend(q, k, v, 6, 0)
		})
}
