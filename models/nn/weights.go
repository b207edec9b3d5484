// Package nn holds what the networks share: weights in Hugging Face folders,
// basic layers, and attention over packed sequences.
package nn

import (
	"math/rand/v2"
	"slices"
	"strings"

	"reask/internal/seeded"
	"reask/models/torch"
)

// Parameter is one weight tensor.
type Parameter struct {
	Name  string        // as transformers names it
	Value *torch.Tensor // the fp32 master copy

	packed *torch.Tensor // see Linear
}

// Changed must be called after Value was written to.
func (p *Parameter) Changed() {
	p.packed.Free()
	p.packed = nil
}

// Weights owns the parameters of one model, which its layers take by name.
type Weights struct {
	torch.Backend
	Budgets
	Parameters []*Parameter

	linears    []Linear
	vocabulary int // of its output layer, if it has one
	dir        string
	stored     map[string]storedTensor // only while the network is being built
	seed       *uint64                 // see Initialising
}

// Load opens a model folder and calls build, which makes the network by taking
// its parameters. The caller must Free the weights. With an empty dir nothing is
// stored, and every parameter has to be taken while Initialising.
func Load(dir string, backend torch.Backend, build func(*Weights)) *Weights {
	w := &Weights{Backend: backend, dir: dir}
	built := false
	defer func() {
		if w.stored = nil; !built {
			w.Free()
		}
	}()
	if dir != "" {
		stored, release, err := mapFolder(dir)
		if err != nil {
			torch.Failf("%w", err)
		}
		defer release()
		w.stored = stored
	}
	build(w)
	w.planBudgets()
	built = true
	return w
}

// Initialising runs build such that parameters which the folder lacks get fresh
// values drawn from the seed. At other times a missing parameter is an error.
func (w *Weights) Initialising(seed uint64, build func()) {
	defer func(before *uint64) { w.seed = before }(w.seed)
	w.seed = &seed
	build()
}

// Init draws one fresh value of a parameter.
type Init func(*rand.Rand) float64

// The initialisations of BERT and GPT-2.
var (
	Normal Init = func(r *rand.Rand) float64 { return 0.02 * r.NormFloat64() }
	Zero   Init = func(*rand.Rand) float64 { return 0 }
	One    Init = func(*rand.Rand) float64 { return 1 }
)

// Take returns the named parameter, which must have this shape.
func (w *Weights) Take(name string, fresh Init, shape ...int) *Parameter {
	p := &Parameter{Name: name}
	torch.Scope(func() {
		stored, found := w.find(name)
		switch {
		case found && !slices.Equal(stored.shape, shape):
			torch.Failf("%s: %s has shape %v, but config.json implies %v: the two files are of different models",
				w.dir, name, stored.shape, shape)
		case found:
			p.Value = stored.load(w.Device).Retain()
		case w.seed == nil:
			torch.Failf("%s: the weights lack %s: name a model that has it, or train this one", w.dir, name)
		default:
			p.Value = w.Device.Empty(torch.Float32, shape...).Retain()
			values, stream := make([]float32, p.Value.Len()), seeded.Stream(*w.seed, "initialise", name)
			for i := range values {
				values[i] = float32(fresh(stream))
			}
			p.Value.Set(w.Device.Floats(values, shape...))
		}
	})
	w.Parameters = append(w.Parameters, p)
	return p
}

// Checkpoints converted from TensorFlow use these names.
var oldNames = strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")

// find also tries the name without its first part, as a model without a head is saved.
func (w *Weights) find(name string) (storedTensor, bool) {
	_, bare, _ := strings.Cut(name, ".")
	for _, candidate := range []string{name, bare, oldNames.Replace(name), oldNames.Replace(bare)} {
		if stored, found := w.stored[candidate]; found {
			return stored, true
		}
	}
	return storedTensor{}, false
}

// FirstStored gives the first of these layers whose weight the folder has, or else the first of all.
func (w *Weights) FirstStored(layers ...string) string {
	return layers[max(0, slices.IndexFunc(layers, func(layer string) bool { _, found := w.find(layer + ".weight"); return found }))]
}

// Freeze keeps only the packed weights of the linear layers. In bf16 that is a third of
// the memory, and the model can no longer be trained or saved. It returns the bytes that are left.
func (w *Weights) Freeze() (bytes int) {
	for _, p := range w.Parameters {
		bytes += p.Value.Len() * torch.Float32.Size()
	}
	for _, l := range w.linears {
		bytes -= l.Weight.Value.Len() * (torch.Float32.Size() - l.precision.Size())
		l.packed()
		l.Weight.Value.Free()
	}
	torch.Trim()
	return bytes
}

// Free releases all parameters.
func (w *Weights) Free() {
	for _, p := range w.Parameters {
		p.Changed()
		p.Value.Free()
	}
}
