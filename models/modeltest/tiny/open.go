package tiny

import (
	"fmt"
	"os"
	"testing"

	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/nn/encoder"
	"reask/models/nn/writer"
	"reask/models/torch"
)

// Do is torch.Do for a test, which fails if the work does. The work may call
// t.Error but not t.Fatal, which would end the tensor thread.
func Do(t testing.TB, work func()) {
	t.Helper()
	if err := torch.Do(func() error { work(); return nil }); err != nil {
		t.Fatal(err)
	}
}

// DoClean is Do for work that returns an error, and must leave no tensor behind.
func DoClean(t testing.TB, work func() error) {
	t.Helper()
	before := torch.Live()
	if err := torch.Do(work); err != nil {
		t.Fatal(err)
	}
	if leaked := torch.Live() - before; leaked != 0 {
		t.Errorf("%d tensors were not freed", leaked)
	}
}

// Writer opens the GPT-2 or T5 in a folder until the test ends. Call it outside torch.Do.
func Writer(t testing.TB, dir string, backend torch.Backend) (model decode.Model, weights *nn.Weights) {
	t.Helper()
	network, err := writer.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	weights = open(t, dir, backend, func(w *nn.Weights) { model = network.New(w) })
	return model, weights
}

// Encoder opens the model in a folder, and its span head, until the test ends.
// Call it outside torch.Do.
func Encoder(
	t testing.TB, dir string, backend torch.Backend,
) (model *encoder.Model, span nn.Linear, weights *nn.Weights) {
	t.Helper()
	config, err := encoder.ReadConfig(dir)
	if err != nil {
		t.Fatal(err)
	}
	weights = open(t, dir, backend, func(w *nn.Weights) {
		model, span = encoder.New(config, w), w.Head("qa_outputs", nn.Normal, config.Width, 2)
	})
	return model, span, weights
}

func open(t testing.TB, dir string, backend torch.Backend, build func(*nn.Weights)) (weights *nn.Weights) {
	t.Helper()
	Do(t, func() { weights = nn.Load(dir, backend, build) })
	t.Cleanup(func() { Do(t, weights.Free) })
	return weights
}

// Gather stands in for a train.Update. It gathers the gradient in parts of so many tokens, applies
// nothing, and shows the figures, of which the first is the loss.
func Gather(tokens int, inspect func(figures []float32)) func(func(int) *torch.Tensor) ([]float32, error) {
	return func(gather func(int) *torch.Tensor) ([]float32, error) {
		figures := gather(tokens).Floats()
		inspect(figures)
		return figures, nil
	}
}

// GPUMemory is that of the GPU which tests imitate.
const GPUMemory = 80 << 30

// BothWays is a TestMain that runs a package's tests with the CPU's kernels, and then the way of a GPU.
func BothWays(m *testing.M) {
	if code := m.Run(); code != 0 {
		os.Exit(code)
	}
	fmt.Println("the same tests, the way of a GPU:")
	torch.ImitateGPU(GPUMemory)
	os.Exit(m.Run())
}
