package nn_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/torch"
)

// save writes a folder of 2 by 3 matrices, and returns their values.
func save(t *testing.T, names ...string) (dir string, values [][]float32) {
	dir = t.TempDir()
	tiny.Do(t, func() {
		w := nn.Load("", torch.Reference, func(w *nn.Weights) {
			w.Initialising(1, func() {
				for _, name := range names {
					values = append(values, w.Take(name, nn.Normal, 2, 3).Value.Floats())
				}
			})
		})
		defer w.Free()
		if err := w.Save(dir); err != nil {
			t.Error(err)
		}
	})
	return dir, values
}

func TestWeightsAreFoundUnderEveryKnownName(t *testing.T) {
	dir, want := save(t, "bert.plain", "bare", "bert.old.LayerNorm.gamma", nn.HeadPrefix+"head")
	tiny.Do(t, func() {
		nn.Load(dir, torch.Reference, func(w *nn.Weights) {
			w.Initialising(2, func() { // which must not replace what is stored
				names := []string{"bert.plain", "bert.bare", "bert.old.LayerNorm.weight", nn.HeadPrefix + "head"}
				for i, name := range names {
					if got := w.Take(name, nn.Zero, 2, 3).Value.Floats(); !slices.Equal(got, want[i]) {
						t.Errorf("%s: got %v, want %v", name, got, want[i])
					}
				}
			})
		}).Free()
	})
}

func TestAFailedLoadNamesTheCauseAndFreesItsWeights(t *testing.T) {
	whole, _ := save(t, "a", "b")
	cutTo := func(size func(int64) int64) string {
		dir, _ := save(t, "a", "b")
		path := filepath.Join(dir, nn.WeightsFile)
		info, err := os.Stat(path)
		if err == nil {
			err = os.Truncate(path, size(info.Size()))
		}
		if err != nil {
			t.Fatal(err)
		}
		return dir
	}
	for _, c := range []struct {
		dir, name string
		columns   int
		want      string
	}{
		{whole, "c", 3, "the weights lack c"},
		{whole, "b", 4, "b has shape [2 3]"},
		{t.TempDir(), "b", 3, "cannot read model.safetensors"},
		{cutTo(func(size int64) int64 { return size - 4 }), "b", 3, "cannot read model.safetensors"},
		{cutTo(func(int64) int64 { return 20 }), "b", 3, "cannot read model.safetensors"},
		{cutTo(func(int64) int64 { return 0 }), "b", 3, "cannot read model.safetensors"},
	} {
		before := torch.Live()
		err := torch.Do(func() error {
			nn.Load(c.dir, torch.Reference, func(w *nn.Weights) {
				w.Take("a", nn.Zero, 2, 3)
				w.Take(c.name, nn.Zero, 2, c.columns)
			})
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), c.want) || torch.Live() != before {
			t.Errorf("got %v and %d tensors left, want an error with %q", err, torch.Live()-before, c.want)
		}
	}
}

// Stages are told apart by the digests of their files.
func TestTheSameWeightsAreSavedAsTheSameBytes(t *testing.T) {
	var files [2][]byte
	for i := range files {
		dir := tiny.Folder(t, tiny.Spec{Type: "bert", Noise: 1})
		var err error
		files[i], err = os.ReadFile(filepath.Join(dir, nn.WeightsFile))
		if err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("the files differ")
	}
}

func TestBatchesKeepToTheBudget(t *testing.T) {
	got := nn.Batches([]int{2, 30, 5, 1, 4, 3, 2}, func(length int) int { return length }, 10)
	if want := [][]int{{30}, {5, 4}, {3, 2, 2, 1}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// From the second pass on, a layer adds to its gradient itself, a slice at a time.
func TestLinearLayersAddUpTheirGradients(t *testing.T) {
	tiny.Do(t, func() {
		var layers []nn.Linear
		w := nn.Load("", torch.Reference, func(w *nn.Weights) {
			w.Initialising(1, func() {
				layers = []nn.Linear{
					w.Linear("a", 20, 5000), w.Conv1D("b", 20, 5000), w.Unembedding(w.Embedding("c", 5000, 20)),
				}
			})
		})
		defer w.Free()
		for i, layer := range layers {
			layer.Weight.Value.Trainable()
			pass := func() *torch.Tensor {
				torch.Record(func() {
					layer.Forward(layers[0].Weight.Value.Detach().Narrow(0, 0, 7)).Tanh().Sum().Scale(50).Backward()
				})
				return layer.Weight.Value.Grad()
			}
			if want := pass().Scale(2).Floats(); parity.Distance(pass().Floats(), want) > 1e-4 || slices.Max(want) < 1 {
				t.Errorf("layer %d: two passes do not give twice the gradient of one", i)
			}
		}
	})
}
