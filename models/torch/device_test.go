package torch_test

import (
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/torch"
)

func TestNewBackendResolvesNames(t *testing.T) {
	for precision, want := range map[string]torch.DType{"fp32": torch.Float32, "bf16": torch.BFloat16} {
		got, err := torch.NewBackend("cpu", precision)
		if err != nil || got != (torch.Backend{Device: torch.CPU, Precision: want}) {
			t.Errorf("%s: got %v, %v", precision, got, err)
		}
	}
}

func TestTheAutomaticBackendComputes(t *testing.T) {
	backend, err := torch.NewBackend("auto", "auto")
	if err != nil {
		t.Fatal(err)
	}
	tiny.Do(t, func() {
		x := backend.Device.Floats([]float32{1, 2, 3, 4}, 2, 2).To(backend.Precision)
		product := x.MatMul(x).Transpose(0, 1)
		got := product.Floats()
		onBackend := product.Device() == backend.Device && product.DType() == backend.Precision
		if !slices.Equal(got, []float32{7, 15, 10, 22}) || !onBackend {
			t.Errorf("%v: got %v in %v on %v", backend, got, product.DType(), product.Device())
		}
	})
}

func TestNewBackendNamesTheRemedy(t *testing.T) {
	for _, c := range []struct{ device, precision, want string }{
		{"gpu", "auto", "use auto, cpu or cuda:N"},
		{"0", "auto", "use auto, cpu or cuda:N"},
		{"cuda:-1", "auto", "use auto, cpu or cuda:N"},
		{"cuda:200", "auto", "use the device cpu"},
		{"cpu", "fp16", "use auto, fp32, bf16 or int8"},
	} {
		if _, err := torch.NewBackend(c.device, c.precision); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s, %s: got %v, want an error with %q", c.device, c.precision, err, c.want)
		}
	}
}
