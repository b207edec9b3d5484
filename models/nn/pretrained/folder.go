// Package pretrained finds the weights in a Hugging Face folder as transformers does: whole
// or in shards, as safetensors or a PyTorch pickle, and under a LoRA adapter. It needs no libtorch.
package pretrained

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/nlpodyssey/safetensors"

	"reask/internal/modelfiles"
	"reask/internal/store"
)

// Folder is the weights of a model, mapped into memory. The zero Folder has no weights.
type Folder struct {
	base    map[string]Tensor
	adapter adapter
	mapped  [][]byte
}

// Weight is a parameter as a folder gives it.
type Weight struct {
	Tensor
	Update *Update // nil unless an adapter adds to the tensor
}

// Open maps a folder's weights. The caller must Close it.
func Open(dir string) (*Folder, error) {
	f := &Folder{base: map[string]Tensor{}}
	err := f.read(dir, firstIn(dir, modelfiles.Weights), f.base)
	if err == nil && store.Exists(filepath.Join(dir, modelfiles.Heads)) {
		err = f.read(dir, modelfiles.Heads, f.base)
	}
	if err == nil && HasAdapter(dir) {
		err = f.readAdapter(dir)
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return f, nil
}

// Close ends the use of the folder's tensors.
func (f *Folder) Close() {
	for _, data := range f.mapped {
		_ = syscall.Munmap(data) // fails only for what was never mapped
	}
	f.mapped = nil
}

// firstIn returns the first of these files that a folder has, or else the first name.
func firstIn(dir string, names []string) string {
	present := func(name string) bool { return store.Exists(filepath.Join(dir, name)) }
	return names[max(0, slices.IndexFunc(names, present))]
}

// read adds the tensors of a file, or of the shards that it lists.
func (f *Folder) read(dir, name string, tensors map[string]Tensor) error {
	unreadable := func(name string, err error) error {
		return fmt.Errorf("cannot read %s (%w): save or download the model again", name, err)
	}
	files := []string{name}
	if modelfiles.IsIndex(name) {
		index, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			files, err = modelfiles.Shards(index)
		}
		if err != nil {
			return unreadable(name, err)
		}
	}
	for _, file := range files {
		data, err := store.Map(filepath.Join(dir, file))
		if err != nil {
			return unreadable(file, err)
		}
		f.mapped = append(f.mapped, data)
		parse := parseSafetensors
		if filepath.Ext(file) == ".bin" {
			parse = parseTorch
		}
		found, err := parse(data)
		if err != nil {
			return unreadable(file, err)
		}
		for key, tensor := range found {
			tensor.file = data
			tensors[key] = tensor
		}
	}
	return nil
}

func parseSafetensors(data []byte) (map[string]Tensor, error) {
	file, err := safetensors.Deserialize(data)
	if err != nil {
		return nil, err
	}
	tensors := map[string]Tensor{}
	for _, named := range file.Tensors() {
		tensor := Tensor{Type: named.TensorView.DType().String(), data: named.TensorView.Data()}
		for _, size := range named.TensorView.Shape() {
			tensor.Shape = append(tensor.Shape, int(size))
		}
		tensors[named.Name] = tensor
	}
	return tensors, nil
}

// Checkpoints converted from TensorFlow use these names.
var oldNames = strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")

// lookUp also tries the name without its first part, as a model without a head is saved.
func lookUp[Value any](values map[string]Value, name string) (value Value, key string, found bool) {
	_, bare, _ := strings.Cut(name, ".")
	for _, key := range []string{name, bare, oldNames.Replace(name), oldNames.Replace(bare)} {
		value, found := values[key]
		if found {
			return value, key, true
		}
	}
	return value, "", false
}

// Find gives a parameter by its name in transformers.
func (f *Folder) Find(name string) (weight Weight, found bool) {
	weight.Tensor, _, found = lookUp(f.base, name)
	replacement, key, replaced := lookUp(f.adapter.replacements, name)
	if replaced {
		weight.Tensor, found = replacement, true
		delete(f.adapter.unused, key)
	}
	weight.Update, key, _ = lookUp(f.adapter.updates, name)
	delete(f.adapter.unused, key)
	return weight, found
}

// Tie makes each of these parameters that the folder lacks an alias of the first parameter that the folder has.
// A file holds a tied table once, under any of its names. What an adapter does to one is not shared.
func (f *Folder) Tie(names ...string) {
	var table *Tensor
	var lacking []string
	for _, name := range names {
		tensor, _, found := lookUp(f.base, name)
		if !found {
			lacking = append(lacking, name)
		} else if table == nil {
			table = &tensor
		}
	}
	if table == nil {
		return
	}
	for _, name := range lacking {
		f.base[name] = *table
	}
}

// OwnOutput reports whether a language model's output layer is other than its token embedding.
// tied is what config.json says.
func (f *Folder) OwnOutput(tied bool, embedding, output string) bool {
	if !tied {
		return true
	}
	f.Tie(embedding, output)
	return f.Differ(embedding, output)
}

// Differ reports whether the folder has both parameters, with other values.
// transformers then leaves them untied, whatever config.json says.
func (f *Folder) Differ(first, second string) bool {
	a, hasFirst := f.Find(first)
	b, hasSecond := f.Find(second)
	if !hasFirst || !hasSecond {
		return false
	}
	return !a.equal(b.Tensor) || !a.Update.equal(b.Update)
}
