package torch_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"reask/internal/seeded"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/torch"
)

func normal(name string, shape ...int) *torch.Tensor {
	values, stream := make([]float32, torch.CPU.Empty(torch.Float32, shape...).Len()), seeded.Stream(1, name)
	for i := range values {
		values[i] = float32(stream.NormFloat64())
	}
	return torch.CPU.Floats(values, shape...)
}

// eachKernels runs f with every set of kernels that this CPU has.
func eachKernels(t *testing.T, f func(torch.Kernels)) {
	tiny.Do(t, func() {
		for k := torch.AVX2; k <= torch.BestKernels(); k++ {
			torch.Using(k, func() { f(k) })
		}
	})
}

// differentiate gives f of x, and then the gradient of a random weighting of that.
func differentiate(x *torch.Tensor, f func(*torch.Tensor) *torch.Tensor) (values, gradient []float32) {
	torch.Record(func() {
		x := x.Detach()
		x.Trainable()
		y := f(x).To(torch.Float32)
		y.Dot(normal("weighting", y.Shape()...)).Backward()
		values, gradient = y.Floats(), x.Grad().Floats()
	})
	return values, gradient
}

// matchesLibtorch holds f and its gradient to libtorch's own operations in fp32.
func matchesLibtorch(
	t *testing.T, name string, x func() *torch.Tensor, f func(*torch.Tensor, torch.Backend) *torch.Tensor,
) {
	eachKernels(t, func(k torch.Kernels) {
		var want [2][]float32
		torch.Using(torch.Plain, func() {
			want[0], want[1] = differentiate(x(), func(x *torch.Tensor) *torch.Tensor { return f(x, torch.Reference) })
		})
		for precision, tolerance := range map[torch.DType]float64{torch.Float32: 3e-6, torch.BFloat16: 0.03} {
			values, gradient := differentiate(x(), func(x *torch.Tensor) *torch.Tensor {
				return f(x.To(precision), torch.Backend{Device: torch.CPU, Precision: precision})
			})
			for i, got := range [][]float32{values, gradient} {
				largest := float64(max(slices.Max(want[i]), -slices.Min(want[i])))
				if apart := parity.Distance(got, want[i]) / largest; !(apart <= tolerance) {
					t.Errorf("%s, %v in %v: %s %v off", name, k, precision, []string{"values", "gradients"}[i], apart)
				}
			}
		}
	})
}

// The sizes lie on both sides of the kernels' blocks, tiles and vectors.
var groups, groupTokens = []int{1, 33, 64, 150, 7}, 255

// branching has sequences of those sizes, and then more that leave each of them somewhere past its middle.
func branching() nn.PrefixTree {
	stream := seeded.Stream(1, "trees")
	var sequences [][]int
	for i, size := range groups {
		trunk := slices.Repeat([]int{i}, size)
		sequences = append(sequences, trunk)
		for branch := range size / 20 {
			shared := size/2 + 1 + stream.IntN(size/2-1)
			own := slices.Repeat([]int{10 + branch}, 1+stream.IntN(9))
			sequences = append(sequences, slices.Concat(trunk[:shared], own))
		}
	}
	return nn.NewPrefixTree(sequences, true)
}

func attendIn(layout nn.Layout, x *torch.Tensor, dropout float64) *torch.Tensor {
	qkv := x.Split(3)
	return layout.Attend(qkv[0], qkv[1], qkv[2], 3, dropout)
}

func attend(x *torch.Tensor, backend torch.Backend, dropout float64) *torch.Tensor {
	return attendIn(nn.NewLayout(backend, groups), x, dropout)
}

func TestAttentionMatchesLibtorch(t *testing.T) {
	tree := branching()
	for _, d := range []int{3, 24, 64, 80} {
		matchesLibtorch(t, fmt.Sprintf("heads of %d", d),
			func() *torch.Tensor { return normal("qkv", groupTokens, 9*d) },
			func(x *torch.Tensor, backend torch.Backend) *torch.Tensor { return attend(x, backend, 0) })
		matchesLibtorch(t, fmt.Sprintf("heads of %d in trees", d),
			func() *torch.Tensor { return normal("qkv", len(tree.IDs), 9*d) },
			func(x *torch.Tensor, backend torch.Backend) *torch.Tensor {
				return attendIn(nn.NewCausalLayout(backend, tree), x, 0)
			})
	}
}

func TestAttentionDropsTheSameWeightsInBothPasses(t *testing.T) {
	eachKernels(t, func(k torch.Kernels) {
		f := func(x *torch.Tensor) *torch.Tensor {
			torch.Seed(2)
			return attend(x, torch.Reference, 0.3)
		}
		x := normal("qkv", groupTokens, 72)
		step := normal("step", groupTokens, 72).Scale(0.01)
		weighting := normal("weighting", groupTokens, 24)
		_, gradient := differentiate(x, f)
		got := torch.CPU.Floats(gradient).Dot(step).Item()
		want := f(x.Add(step)).Sub(f(x.Sub(step))).Dot(weighting).Item() / 2
		if math.Abs(got/want-1) > 0.005 {
			t.Errorf("%v: the gradient promises a change of %v, and it is %v", k, got, want)
		}

		// With equal scores and values of 1, a token of the group of 150 gets Binomial(150, 0.7) / 105.
		x.Fill(1)
		shares := f(x).Narrow(0, 98, 150).Offset(-1)
		mean, variance := shares.Sum().Item()/3600, shares.Dot(shares).Item()/3600
		want = 0.3 / 0.7 / 150
		if math.Abs(mean) > 0.01 || math.Abs(variance/want-1) > 0.27 { // four deviations of 450 draws
			t.Errorf("%v: the weights' sums are %v from 1 with a variance of %v, want 0 and %v",
				k, mean, variance, want)
		}
	})
}

// cachedStep forks the sequences of a tree, drops the first, and gives their attention after two more tokens.
func cachedStep(backend torch.Backend, d int) []float32 {
	tree, precision := branching(), backend.Precision
	cache := nn.NewCache(backend, 1, tree)
	cache.Fill(0, normal("prompts", len(tree.IDs), 4*d).To(precision))
	prompts := []int{1, 1, 2, 4, 4, 4, 9}
	cache.Follow(torch.CPU.Ints(prompts))
	cache.Reserve(prompts, 2)
	for _, step := range []string{"first", "second"} {
		cache.Follow(torch.CPU.Ints([]int{1, 0, 2, 3, 3, 4, 6}))
		cache.Extend()
		cache.Store(0, normal(step, len(prompts), 4*d).To(precision))
	}
	return cache.Attention(2, nil)(0, normal("q", len(prompts), 2*d).To(precision)).Floats()
}

func TestAttentionToACacheMatchesLibtorch(t *testing.T) {
	eachKernels(t, func(k torch.Kernels) {
		for _, d := range []int{3, 24, 64} {
			for precision, tolerance := range map[torch.DType]float64{torch.Float32: 1e-5, torch.BFloat16: 0.03} {
				backend := torch.Backend{Device: torch.CPU, Precision: precision}
				got := cachedStep(backend, d)
				torch.Using(torch.Plain, func() {
					if apart := parity.Distance(got, cachedStep(backend, d)); !(apart <= tolerance) {
						t.Errorf("%v in %v, heads of %d: %v off", k, precision, d, apart)
					}
				})
			}
		}
	})
}

func TestGELUMatchesLibtorch(t *testing.T) {
	for _, approximate := range []bool{false, true} {
		for _, scale := range []float64{1, 100} {
			matchesLibtorch(t, fmt.Sprint("approximate ", approximate),
				func() *torch.Tensor { return normal("x", 50, 37).Scale(scale) },
				func(x *torch.Tensor, _ torch.Backend) *torch.Tensor { return x.GELU(approximate) })
		}
	}
}

func TestNormOfSumMatchesLibtorch(t *testing.T) {
	eachKernels(t, func(k torch.Kernels) {
		for _, precision := range []torch.DType{torch.Float32, torch.BFloat16} {
			x, y := normal("x", 9, 37).Offset(20), normal("y", 9, 37).To(precision)
			weight, bias := normal("weight", 37), normal("bias", 37)
			got := x.NormOfSum(y, weight, bias, 0.1).Floats()
			want := x.Add(y).LayerNorm(weight, bias, 0.1).Floats()
			if apart := parity.Distance(got, want); !(apart < 2e-5) {
				t.Errorf("%v in %v: %v off", k, precision, apart)
			}
		}
	})
}

// The matrices are large enough to be packed.
func TestLinearMatchesAProduct(t *testing.T) {
	input := func() *torch.Tensor { return normal("x, weight and bias", 601, 260) }
	matchesLibtorch(t, "linear", input, func(all *torch.Tensor, b torch.Backend) *torch.Tensor {
		x, weight, bias := all.Narrow(0, 0, 340), all.Narrow(0, 340, 260), all.Select(0, 600).To(torch.Float32)
		if !b.Device.HasKernels() {
			return x.MatMul(weight.Transpose(0, 1)).Add(bias)
		}
		return x.TrainedLinear(weight.Packed(), bias, torch.Trained{Weight: weight.To(torch.Float32), Bias: bias})
	})
}

func TestDropoutIsIndependentAndHasItsMaskAsGradient(t *testing.T) {
	const rows, columns, p = 300, 301, 0.1
	eachKernels(t, func(k torch.Kernels) {
		torch.Seed(4)
		ones := torch.CPU.Zeros(torch.Float32, rows, columns).Offset(1)
		mask, gradient := differentiate(ones, func(x *torch.Tensor) *torch.Tensor { return x.Dropout(p) })
		masked := normal("weighting", rows*columns).Mul(torch.CPU.Floats(mask)).Floats()
		if !slices.Equal(gradient, masked) {
			t.Errorf("%v: the gradient has another mask", k)
		}
		for lag, want := range map[int]float64{0: p, 1: p * p, 16: p * p, columns: p * p} {
			both, n := 0.0, float64(len(mask)-lag)
			for i := range mask[lag:] {
				if mask[i] == 0 && mask[i+lag] == 0 {
					both++
				}
			}
			if math.Abs(both/n-want) > 4.5*math.Sqrt(want/n) {
				t.Errorf("%v: %v of the elements are dropped along with the one %d further, want %v",
					k, both/n, lag, want)
			}
		}
	})
}

func TestTopKMatchesLibtorch(t *testing.T) {
	eachKernels(t, func(kernels torch.Kernels) {
		for _, c := range [][2]int{{1, 1}, {5, 5}, {1003, 1}, {1003, 10}, {1003, 128}, {1003, 129}} {
			x := normal("x", 4, c[0]).Offset(-100) // all below the zeros that pad a vector
			x.Select(1, 0).Fill(math.Inf(-1))
			_, got := x.TopK(c[1])
			torch.Using(torch.Plain, func() {
				if _, want := x.TopK(c[1]); !slices.Equal(got.Ints(), want.Ints()) {
					t.Errorf("%v, %d of %d: got %v, want %v", kernels, c[1], c[0], got.Ints(), want.Ints())
				}
			})
		}
	})
}

func TestKernelsLetANaNThrough(t *testing.T) {
	eachKernels(t, func(k torch.Kernels) {
		for _, precision := range []torch.DType{torch.Float32, torch.BFloat16} {
			x := normal("qkv", groupTokens, 72).To(precision)
			x.Select(0, 40).Select(0, 24).Fill(math.NaN()) // in a key
			for name, y := range map[string]*torch.Tensor{
				"attention": attend(x, torch.Backend{Device: torch.CPU, Precision: precision}, 0),
				"GELU":      x.GELU(false),
				"tanh GELU": x.GELU(true),
			} {
				if !math.IsNaN(y.Sum().Item()) {
					t.Errorf("%v in %v: %s hides it", k, precision, name)
				}
			}
		}
	})
}

func TestLargeTensorsKeepTheirValuesWhileOthersComeAndGo(t *testing.T) {
	tiny.Do(t, func() {
		stream, held := seeded.Stream(1), make([]*torch.Tensor, 12)
		for round := range 300 {
			i := stream.IntN(len(held))
			if held[i] != nil && torch.SumOfSquares(held[i].Offset(-i-1)).Item() != 0 {
				t.Errorf("round %d: tensor %d was overwritten", round, i)
			}
			held[i] = torch.Replace(held[i], func() *torch.Tensor {
				return torch.CPU.Zeros(torch.Float32, 1+stream.IntN(1<<stream.IntN(22))).Offset(i + 1)
			})
			if round%10 == 0 {
				torch.Trim()
			}
		}
	})
}
