package nn

import (
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/nlpodyssey/safetensors"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/torch"
)

// The files that reask writes into a model folder, beside its tokenizer's.
const (
	ConfigFile   = modelfiles.Config
	WeightsFile  = modelfiles.Safetensors
	HeadsFile    = modelfiles.Heads
	SettingsFile = modelfiles.Settings
)

// HeadPrefix starts the names of the parameters that go into HeadsFile.
const HeadPrefix = "reask."

func isHead(p *Parameter) bool { return strings.HasPrefix(p.Name, HeadPrefix) }

// SaveAdapter writes an adapter in peft's format, beside a copy of its base. task is peft's name for the kind of model.
func (w *Weights) SaveAdapter(dir, task string) error {
	names, err := store.ModelFiles(w.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if modelfiles.HoldsBase(name) && !store.Exists(store.Join(dir, name)) { // it is saved at each new best
			err = errors.Join(err, store.Copy(store.Join(w.dir, name), store.Join(dir, name)))
		}
	}
	return errors.Join(err, w.Save(dir), w.saveAdapterConfig(dir, task))
}

// Save writes the parameters that can be trained into the folder, in fp32.
func (w *Weights) Save(dir string) error {
	files := map[string]map[string]view{}
	for _, p := range w.Trainable() {
		name := WeightsFile
		if isHead(p) {
			name = HeadsFile
		} else if isFactor(p) {
			name = modelfiles.AdapterSafetensors
		}
		if files[name] == nil {
			files[name] = map[string]view{}
		}
		files[name][p.Name] = view{p.Value}
	}
	for name, views := range files {
		err := store.Write(store.Join(dir, name), func(out io.Writer) error {
			return safetensors.SerializeToWriter(views, map[string]string{"format": "pt"}, out)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// view copies a tensor out only when its turn comes to be written.
type view struct{ tensor *torch.Tensor }

func (v view) DType() safetensors.DType { return safetensors.F32 }
func (v view) Data() []byte             { return v.tensor.Bytes() }
func (v view) DataLen() uint64          { return 4 * uint64(v.tensor.Len()) }

func (v view) Shape() (shape []uint64) {
	for _, size := range v.tensor.Shape() {
		shape = append(shape, uint64(size))
	}
	return shape
}

// CopyConfig copies config.json, naming the class with which transformers loads
// the folder, and the type in which Save writes. untie is for a model that has come to have its own output layer.
func CopyConfig(from, to, class string, untie bool) error {
	var config map[string]json.RawMessage
	if err := store.ReadJSON(filepath.Join(from, ConfigFile), &config); err != nil {
		return err
	}
	config["architectures"] = json.RawMessage(`["` + class + `"]`)
	config["dtype"] = json.RawMessage(`"float32"`)
	if untie {
		config["tie_word_embeddings"] = json.RawMessage("false")
	}
	// The first is the older name of dtype. The second is a path on somebody's machine.
	// The labels are of the head that the model had before, and would size ours.
	for _, key := range []string{"torch_dtype", "_name_or_path", "id2label", "label2id", "num_labels"} {
		delete(config, key)
	}
	return store.WriteJSON(store.Join(to, ConfigFile), config)
}

// Remembered overwrites settings with the settings that reask saved in the folder, if it saved any.
func Remembered(dir string, settings any) error {
	return store.ReadOptionalJSON(filepath.Join(dir, SettingsFile), settings)
}
