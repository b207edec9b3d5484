// Package nn holds what the networks share: weights in Hugging Face folders,
// basic layers, and attention over packed sequences.
package nn

import (
	"math/rand/v2"
	"slices"
	"strings"

	"reask/internal/seeded"
	"reask/models/nn/pretrained"
	"reask/models/torch"
)

// Parameter is one weight tensor.
type Parameter struct {
	Name string // as transformers names it
	// Value is the fp32 master copy. A matrix that is stored in bf16 stays so until it is trained.
	Value *torch.Tensor
	// RateFactor multiplies the learning rate for this parameter, unless it is 0.
	RateFactor float64

	// See Linear.
	packed  *torch.Tensor
	frozen  *torch.Frozen
	centre  *torch.Tensor // of a frozen output layer
	adapter *adapter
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
	Stored     *pretrained.Folder // only while the network is being built

	linears    []Linear
	outputs    []Linear // its output layer, if it has one
	widths     []int    // of each linear layer's input and output together
	vocabulary int      // of the output layer
	lora       *lora    // nil unless an adapter is trained
	frozen     bool
	kept       []*torch.Tensor // see Keep
	dir        string
	seed       *uint64 // see Initialising
}

// Load opens a model folder and calls build, which makes the network by taking
// its parameters. The caller must Free the weights. With an empty dir nothing is
// stored, and every parameter has to be taken while Initialising.
func Load(dir string, backend torch.Backend, build func(*Weights)) *Weights {
	return (&Weights{Backend: backend}).open(dir, build)
}

func (w *Weights) open(dir string, build func(*Weights)) *Weights {
	w.Stored = &pretrained.Folder{}
	w.dir = dir
	if dir != "" {
		stored, err := pretrained.Open(dir)
		if err != nil {
			torch.Failf("%w", err)
		}
		w.Stored = stored
	}
	built := false
	defer func() {
		w.Stored.Close()
		w.Stored = nil
		if !built {
			w.Free()
		}
	}()
	build(w)
	if err := w.Stored.CheckAdapterUsed(); err != nil {
		torch.Failf("%s: %w", dir, err)
	}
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
	p := w.takeAsStored(name, fresh, shape...)
	p.widen()
	return p
}

// widen makes Value fp32.
func (p *Parameter) widen() {
	if p.Value.DType() != torch.Float32 {
		torch.Scope(func() { p.Value.Become(p.Value.To(torch.Float32)) })
	}
}

func (w *Weights) takeAsStored(name string, fresh Init, shape ...int) *Parameter {
	p := &Parameter{Name: name}
	torch.Scope(func() {
		stored, found := w.Stored.Find(name)
		switch {
		case found && !slices.Equal(stored.Shape, shape):
			torch.Failf("%s: %s has shape %v, but config.json implies %v: the two files are of different models",
				w.dir, name, stored.Shape, shape)
		case found:
			p.Value = w.load(name, stored).Retain()
		case w.seed == nil:
			torch.Failf("%s: the weights lack %s: "+
				"name a model that has it, or train this one if that is a reader's head", w.dir, name)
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

var floatTypes = map[string]torch.DType{
	pretrained.Float32: torch.Float32, pretrained.Float16: torch.Float16, pretrained.BFloat16: torch.BFloat16,
}

func (w *Weights) upload(name string, stored pretrained.Tensor) *torch.Tensor {
	dtype, known := floatTypes[stored.Type]
	if !known {
		torch.Failf("%s: %s has elements of the type %s: save the model in float32, float16 or bfloat16",
			w.dir, name, stored.Type)
	}
	defer stored.Evict()
	value := w.Device.FromBytes(stored.Bytes(), dtype, stored.Shape...)
	if dtype == torch.Float16 {
		return value.To(torch.Float32)
	}
	return value
}

// load gives a stored weight with an adapter's update merged in, unless that adapter is to be trained further.
func (w *Weights) load(name string, stored pretrained.Weight) *torch.Tensor {
	value, u := w.upload(name, stored.Tensor), stored.Update
	if u == nil {
		return value
	}
	shape := []int{u.B.Shape[0], u.A.Shape[1]}
	transposed := u.Transposed || isConv1D(name)
	if transposed {
		slices.Reverse(shape)
	}
	if !slices.Equal(shape, stored.Shape) {
		torch.Failf("%s: the adapter takes %s to have shape %v, but it has %v: the adapter is for another model",
			w.dir, name, shape, stored.Shape)
	}
	if w.lora != nil {
		w.lora.stored[name] = u
		return value
	}
	update := w.upload(name, u.B).To(torch.Float32).MatMul(w.upload(name, u.A).To(torch.Float32)).Scale(u.Scale)
	if transposed {
		update = update.Transpose(0, 1)
	}
	return value.To(torch.Float32).Add(update)
}

// isConv1D knows GPT-2's layers, which are stored as [in, out]. peft, too, goes by the layer and not by fan_in_fan_out.
func isConv1D(name string) bool { return strings.HasPrefix(name, "transformer.h.") }

// Has reports whether the network has taken the named parameter.
func (w *Weights) Has(name string) bool {
	return slices.ContainsFunc(w.Parameters, func(p *Parameter) bool { return p.Name == name })
}

// Trainable gives the parameters that training changes, in fp32: an adapter's and the heads', or else all.
func (w *Weights) Trainable() (parameters []*Parameter) {
	for _, p := range w.Parameters {
		if w.lora == nil || isFactor(p) || isHead(p) {
			p.widen()
			parameters = append(parameters, p)
		}
	}
	return parameters
}

// Freeze keeps only the packed weights of the linear layers, so that the model can no longer be
// trained or saved. It returns the bytes that are left.
func (w *Weights) Freeze() (bytes int) {
	for _, l := range w.linears {
		if l.Weight.frozen == nil {
			l.freeze(w.Backend)
			l.Weight.Value.Free()
		}
	}
	for _, p := range w.Parameters {
		if p.frozen != nil {
			bytes += p.frozen.Bytes()
		} else {
			bytes += p.Value.Len() * p.Value.DType().Size()
		}
	}
	for _, l := range w.outputs { // whose table is also an embedding
		bytes += l.freeze(w.Backend)
	}
	w.frozen = true
	torch.Trim()
	return bytes
}

// IsFrozen is true after Freeze.
func (w *Weights) IsFrozen() bool { return w.frozen }

// Keep gives the same tensor, to live as long as the weights.
func (w *Weights) Keep(t *torch.Tensor) *torch.Tensor {
	w.kept = append(w.kept, t.Retain())
	return w.kept[len(w.kept)-1]
}

// Free releases all parameters.
func (w *Weights) Free() {
	for _, p := range w.Parameters {
		p.free()
	}
	for _, t := range w.kept {
		t.Free()
	}
}

func (p *Parameter) free() {
	p.Changed()
	p.Value.Free()
	p.frozen.Free()
	p.centre.Free()
	p.adapter.free()
}
