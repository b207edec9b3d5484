// Package doctor checks that a backend computes what libtorch's own operations do in fp32 on the CPU.
package doctor

import (
	"math"
	"strings"

	"reask/internal/seeded"
	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/nn/encoder"
	"reask/models/nn/gpt2"
	"reask/models/nn/llama"
	"reask/models/nn/t5"
	"reask/models/torch"
)

// Heads of 64 are what the published models have, and decide which kernels a GPU takes.
const width, heads, layers, vocabulary, positions = 128, 2, 2, 300, 64

// At their usual size, random layers change so little that a wrong one would hardly show.
const gain = 4

// Lengths differ, so that padding and masks take part.
var lengths = []int{37, 16, 5}

// Check compares a forward and a backward pass of one small random network.
type Check struct {
	Network string `json:"network"`
	// These are distances from the reference, relative to its length.
	Outputs   float64 `json:"outputs"`
	Gradients float64 `json:"gradients"`
	Passed    bool    `json:"passed"`
}

// tolerance is some hundred roundings of fp32, whose order differs between
// devices, and a few of bf16, which keeps 8 bits.
var tolerance = map[torch.DType]float64{torch.Float32: 1e-4, torch.BFloat16: 3e-2}

// network takes its parameters, and returns its forward pass over the sequences.
type network func(w *nn.Weights, sequences [][]int) func() *torch.Tensor

func reader(w *nn.Weights, sequences [][]int) func() *torch.Tensor {
	model := encoder.New(encoder.Config{
		ModelType: "bert", Vocabulary: vocabulary, Positions: positions, Segments: 2,
		Width: width, Inner: 4 * width, Heads: heads, Layers: layers, Epsilon: 1e-5, Activation: "gelu",
	}, w)
	var inputs []encoder.Input
	for _, ids := range sequences {
		inputs = append(inputs, encoder.Input{IDs: ids, Second: 3})
	}
	return func() *torch.Tensor { return model.Forward(inputs, 0).States }
}

func rewriter(w *nn.Weights, sequences [][]int) func() *torch.Tensor {
	return writing(gpt2.New(gpt2.Config{
		Vocabulary: vocabulary, Positions: positions,
		Width: width, Inner: 4 * width, Heads: heads, Layers: layers, Epsilon: 1e-5, Activation: "gelu_new",
		Tied: true,
	}, w), sequences)
}

func chatModel(w *nn.Weights, sequences [][]int) func() *torch.Tensor {
	return writing(llama.New(llama.Config{
		Vocabulary: vocabulary, Width: width, Inner: 4 * width, Layers: layers, Epsilon: 1e-5, Tied: true,
		Heads: heads, KeyHeads: heads / 2, HeadWidth: width / heads, Rotary: llama.Rotary{Base: 10000},
	}, w), sequences)
}

func encoderDecoder(w *nn.Weights, sequences [][]int) func() *torch.Tensor {
	config := t5.Config{
		Vocabulary: vocabulary, Width: width, HeadWidth: width / heads, Inner: 4 * width, Heads: heads,
		Layers: layers, DecoderLayers: layers, Buckets: 8, MaxDistance: 20,
		FeedForward: "gated-gelu", Epsilon: 1e-6, End: 1, Tied: true, Scaled: new(true),
	}
	for _, ids := range sequences {
		ids[promptTokens-1] = config.End
	}
	model := t5.New(config, w)
	// T5 does not scale its scores down. Its own initialisation does, by making the queries smaller.
	for _, p := range w.Parameters {
		if strings.HasSuffix(p.Name, ".q.weight") {
			p.Value.ScaleBy(1 / math.Sqrt(width/heads))
		}
	}
	return writing(model, sequences)
}

const promptTokens = 3

// writing reads the sequences apart, and then two with the same beginning, which take another way through attention.
func writing(model decode.Model, sequences [][]int) func() *torch.Tensor {
	var apart []decode.Example
	for _, ids := range sequences {
		apart = append(apart, decode.Example{Prompt: ids[:promptTokens], Target: ids[promptTokens:]})
	}
	alike := []decode.Example{apart[0], {Prompt: apart[0].Prompt, Target: apart[2].Target}}
	return func() *torch.Tensor {
		first, _ := model.States(apart, 0)
		second, _ := model.States(alike, 0)
		return model.Logits(torch.Cat(0, first, second))
	}
}

// replayed takes a step several times as decoding does, which on a GPU is a CUDA graph.
func replayed(w *nn.Weights, sequences [][]int) func() *torch.Tensor {
	table := w.Embedding("table", vocabulary, width)
	matrix := w.Take("matrix", nn.Normal, width, width)
	return func() *torch.Tensor {
		start := table.Forward(w.Device.Ints(sequences[0]))
		state, turn := start.Detach().Clone(), matrix.Value.Detach()
		replay := torch.Replay{Device: w.Device, Step: func() { state.Set(state.MatMul(turn).Tanh()) }}
		for range 4 {
			replay.Run()
		}
		return start.Add(state.MatMul(matrix.Value))
	}
}

// Examine checks every kind of network on a backend.
func Examine(backend torch.Backend) (checks []Check, err error) {
	err = torch.Do(func() error {
		checks = []Check{
			compare("reader", reader, backend), compare("rewriter", rewriter, backend),
			compare("llama", chatModel, backend), compare("t5", encoderDecoder, backend),
			compare("replay", replayed, backend),
		}
		return nil
	})
	return checks, err
}

func compare(name string, build network, backend torch.Backend) Check {
	outputs, gradients := pass(build, backend)
	var wantOutputs, wantGradients []float32
	torch.Using(torch.Plain, func() { wantOutputs, wantGradients = pass(build, torch.Reference) })
	c := Check{Network: name, Outputs: distance(outputs, wantOutputs), Gradients: distance(gradients, wantGradients)}
	c.Passed = max(c.Outputs, c.Gradients) <= tolerance[backend.Precision]
	return c
}

// pass gives a network's outputs, and the gradient of a random weighting of them.
func pass(build network, backend torch.Backend) (outputs, gradients []float32) {
	random := seeded.Stream(0, "doctor")
	sequences := make([][]int, len(lengths))
	for i, length := range lengths {
		sequences[i] = random.Perm(vocabulary)[:length]
	}
	var forward func() *torch.Tensor
	weights := nn.Load("", backend, func(w *nn.Weights) { w.Initialising(0, func() { forward = build(w, sequences) }) })
	defer weights.Free()
	for _, p := range weights.Parameters {
		if len(p.Value.Shape()) > 1 {
			p.Value.ScaleBy(gain)
		}
	}
	torch.Record(func() {
		for _, p := range weights.Parameters {
			p.Value.Trainable()
		}
		out := forward()
		outputs = out.Floats()
		weighting := make([]float32, len(outputs))
		for i := range weighting {
			weighting[i] = float32(random.NormFloat64())
		}
		out.Reshape(-1).Dot(backend.Device.Floats(weighting)).Backward()
		for _, p := range weights.Parameters {
			gradients = append(gradients, p.Value.Grad().Floats()...)
		}
	})
	return outputs, gradients
}

// distance is 1 where there is no telling, as for a NaN.
func distance(got, want []float32) float64 {
	var apart, length float64
	for i := range want {
		apart, length = apart+math.Pow(float64(got[i]-want[i]), 2), length+math.Pow(float64(want[i]), 2)
	}
	if relative := math.Sqrt(apart / length); relative < 1 {
		return relative
	}
	return 1
}
