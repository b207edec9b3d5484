package tiny

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/nlpodyssey/safetensors"

	"reask/internal/modelfiles"
	"reask/internal/seeded"
	"reask/internal/store"
)

// This file changes a tiny model's folder into the other forms that transformers and peft save.

// Tensors are those of a safetensors file, by name.
type Tensors map[string]safetensors.TensorView

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Random gives an fp32 tensor of normal noise, which is the same for the same name.
func Random(t testing.TB, name string, deviation float64, rows, columns int) safetensors.TensorView {
	values, stream := make([]float32, rows*columns), seeded.Stream(0, "random", name)
	for i := range values {
		values[i] = float32(deviation * stream.NormFloat64())
	}
	data, err := binary.Append(nil, binary.LittleEndian, values)
	must(t, err)
	view, err := safetensors.NewTensorView(safetensors.F32, []uint64{uint64(rows), uint64(columns)}, data)
	must(t, err)
	return view
}

// ReadTensors reads a folder's model.safetensors.
func ReadTensors(t testing.TB, dir string) Tensors {
	data, err := os.ReadFile(filepath.Join(dir, modelfiles.Safetensors))
	must(t, err)
	file, err := safetensors.Deserialize(data)
	must(t, err)
	tensors := Tensors{}
	for _, named := range file.Tensors() {
		tensors[named.Name] = named.TensorView
	}
	return tensors
}

// Write puts the tensors into a file of a folder.
func (tensors Tensors) Write(t testing.TB, dir, file string) {
	data, err := safetensors.Serialize(tensors, map[string]string{"format": "pt"})
	must(t, err)
	must(t, store.WriteBytes(filepath.Join(dir, file), data))
}

// EditTensors changes a folder's model.safetensors.
func EditTensors(t testing.TB, dir string, edit func(Tensors)) {
	tensors := ReadTensors(t, dir)
	edit(tensors)
	tensors.Write(t, dir, modelfiles.Safetensors)
}

// Set lays the keys of a JSON object over those of a folder's file, which it makes if need be.
func Set(t testing.TB, dir, file, object string) {
	keys, changes := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	if err := store.ReadJSON(filepath.Join(dir, file), &keys); !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	must(t, json.Unmarshal([]byte(object), &changes))
	maps.Copy(keys, changes)
	must(t, store.WriteJSON(filepath.Join(dir, file), keys))
}

// Adapter writes a random LoRA adapter of rank 2 and alpha 6 into a folder, with more tensors if they
// are given. Each module has the sizes of its input and output. options is JSON for its adapter_config.json.
func Adapter(t testing.TB, dir string, modules map[string][2]int, more Tensors, options string) {
	const rank, prefix = 2, "base_model.model."
	tensors := Tensors{}
	for name, tensor := range more {
		tensors[prefix+name] = tensor
	}
	targets := []string{}
	for module, sizes := range modules {
		a, b := ".lora_A.weight", ".lora_B.weight"
		if module == "transformer.wte" {
			a, b = ".lora_embedding_A", ".lora_embedding_B"
		}
		tensors[prefix+module+a] = Random(t, module+a, 0.2, rank, sizes[0])
		tensors[prefix+module+b] = Random(t, module+b, 0.2, sizes[1], rank)
		targets = append(targets, module)
	}
	tensors.Write(t, dir, modelfiles.AdapterSafetensors)
	must(t, store.WriteJSON(filepath.Join(dir, modelfiles.AdapterConfig), map[string]any{
		"peft_type": "LORA", "r": rank, "lora_alpha": 6, "target_modules": targets,
	}))
	Set(t, dir, modelfiles.AdapterConfig, options)
}
