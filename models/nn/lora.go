package nn

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/nn/pretrained"
	"reask/models/torch"
	"reask/schemas"
)

// LoRA trains two thin factors beside each linear layer, which itself stays frozen
// (Hu et al. 2021, "LoRA: Low-Rank Adaptation of Large Language Models").

// adapter is one layer's share.
type adapter struct {
	trained factors
	start   *factors // what training began with; nil if that added nothing
	scale   float64
	of      *lora
}

type factors struct{ down, up *Parameter } // peft's A and B

// inUse is nil where nothing is added to a layer, as for one without an adapter.
func (a *adapter) inUse() *factors {
	switch {
	case a == nil:
		return nil
	case a.of.off:
		return a.start
	}
	return &a.trained
}

func (a *adapter) free() {
	if a != nil && a.start != nil {
		a.start.down.free()
		a.start.up.free()
	}
}

// lora is what a model's adapters share.
type lora struct {
	schemas.LoRA
	seed      uint64
	continued bool                          // the folder has an adapter, whose layers and ranks stand
	stored    map[string]*pretrained.Update // by parameter, until its layer is adapted
	layers    []string                      // the last part of each linear layer's name
	adapted   []string                      // likewise
	off       bool
}

// LoadWithLoRA is Load for a model of which only an adapter is trained: the folder's own, or else a new one.
func LoadWithLoRA(
	dir string, backend torch.Backend, settings schemas.LoRA, seed uint64, build func(*Weights),
) *Weights {
	l := &lora{LoRA: settings, seed: seed, continued: pretrained.HasAdapter(dir)}
	l.stored = map[string]*pretrained.Update{}
	return (&Weights{Backend: backend, lora: l}).open(dir, func(w *Weights) {
		build(w)
		if err := l.check(w.Stored); err != nil {
			torch.Failf("%s: %w", dir, err)
		}
		torch.Trim()
	})
}

func (l *lora) check(stored *pretrained.Folder) error {
	if others := append(slices.Sorted(maps.Keys(l.stored)), stored.Replaced()...); len(others) > 0 {
		return fmt.Errorf("its adapter changes %s, and only one of linear layers can be trained further: "+
			"remove train.lora, or merge the adapter with peft's merge_and_unload", others[0])
	}
	for _, target := range l.Targets {
		if !slices.Contains(l.layers, target) {
			return fmt.Errorf("train.lora.targets has %q, and this model has no such layer: use some of %s",
				target, strings.Join(slices.Compact(slices.Sorted(slices.Values(l.layers))), ", "))
		}
	}
	return nil
}

// adapt freezes a layer, and gives it an adapter if it is to have one.
func (w *Weights) adapt(l Linear, in, out int) {
	l.freeze(w.Backend)
	l.Weight.Value.Free()

	module := strings.TrimSuffix(l.Weight.Name, ".weight")
	layer := module[strings.LastIndex(module, ".")+1:]
	w.lora.layers = append(w.lora.layers, layer)
	stored := w.lora.stored[l.Weight.Name]
	delete(w.lora.stored, l.Weight.Name)
	targeted := len(w.lora.Targets) == 0 || slices.Contains(w.lora.Targets, layer)
	switch {
	case stored != nil:
		trained, start := w.storedFactors(module, stored), w.storedFactors(module, stored)
		l.Weight.adapter = &adapter{trained, &start, stored.Scale, w.lora}
		w.Parameters = append(w.Parameters, trained.down, trained.up)
	case targeted && !w.lora.continued:
		scale := w.lora.Alpha / float64(w.lora.Rank)
		l.Weight.adapter = &adapter{w.freshFactors(module, in, out), nil, scale, w.lora}
		w.lora.adapted = append(w.lora.adapted, layer)
	}
}

const factorPrefix = "base_model.model."

// factorName is peft's, for the factor A or B.
func factorName(module, factor string) string {
	return factorPrefix + module + ".lora_" + factor + ".weight"
}

func isFactor(p *Parameter) bool { return strings.HasPrefix(p.Name, factorPrefix) }

// freshFactors starts them as peft does, so that they add nothing.
func (w *Weights) freshFactors(module string, in, out int) (f factors) {
	uniform := func(r *rand.Rand) float64 { return (2*r.Float64() - 1) / math.Sqrt(float64(in)) }
	w.Initialising(w.lora.seed, func() {
		f.down = w.Take(factorName(module, "A"), uniform, w.lora.Rank, in)
		f.up = w.Take(factorName(module, "B"), Zero, out, w.lora.Rank)
	})
	return f
}

func (w *Weights) storedFactors(module string, stored *pretrained.Update) factors {
	upload := func(factor string, values pretrained.Tensor) *Parameter {
		p := &Parameter{Name: factorName(module, factor)}
		torch.Scope(func() { p.Value = w.upload(p.Name, values).To(torch.Float32).Retain() })
		return p
	}
	return factors{upload("A", stored.A), upload("B", stored.B)}
}

// HasLoRA is true of weights from LoadWithLoRA.
func (w *Weights) HasLoRA() bool { return w.lora != nil }

// AsLoaded runs f with the model that training began from. A new adapter is switched off for that.
func (w *Weights) AsLoaded(f func()) {
	defer func(before bool) { w.lora.off = before }(w.lora.off)
	w.lora.off = true
	f()
}

// saveAdapterConfig writes what peft needs beside the factors. task is peft's name for the kind of model.
func (w *Weights) saveAdapterConfig(dir, task string) error {
	l, path := w.lora, store.Join(dir, modelfiles.AdapterConfig)
	if l.continued {
		return store.Copy(store.Join(w.dir, modelfiles.AdapterConfig), path)
	}
	return store.WriteJSON(path, map[string]any{
		"peft_type": "LORA", "task_type": task, "base_model_name_or_path": nil,
		"r": l.Rank, "lora_alpha": l.Alpha, "lora_dropout": 0, "bias": "none",
		"target_modules": slices.Compact(slices.Sorted(slices.Values(l.adapted))),
		"fan_in_fan_out": isConv1D(w.linears[0].Weight.Name),
	})
}
