package nn

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/nlpodyssey/safetensors"

	"reask/internal/store"
	"reask/models/torch"
)

// The files of a model folder, beside its tokenizer's.
const (
	ConfigFile   = "config.json"
	WeightsFile  = "model.safetensors"
	HeadsFile    = "heads.safetensors" // parameters that transformers has no place for
	SettingsFile = "reask.json"        // how a model that reask trained is to be used
)

// HeadPrefix starts the names of the parameters that go into HeadsFile.
const HeadPrefix = "reask."

type storedTensor struct {
	dtype torch.DType
	shape []int
	data  []byte
	file  []byte // the mapping that holds it
}

// load copies the tensor, and lets go of the pages that it read, which would double the memory of loading.
func (s storedTensor) load(device torch.Device) *torch.Tensor {
	defer func() { _ = syscall.Madvise(s.file, syscall.MADV_DONTNEED) }() // it is only advice
	return device.FromBytes(s.data, s.dtype, s.shape...).To(torch.Float32)
}

var floatTypes = map[safetensors.DType]torch.DType{
	safetensors.F32: torch.Float32, safetensors.F16: torch.Float16, safetensors.BF16: torch.BFloat16,
}

// mapFolder maps the folder's weight files into memory, until release is called.
func mapFolder(dir string) (tensors map[string]storedTensor, release func(), err error) {
	var mapped [][]byte
	release = func() {
		for _, data := range mapped {
			_ = syscall.Munmap(data) // fails only for what was never mapped
		}
	}
	tensors = map[string]storedTensor{}
	for _, name := range []string{WeightsFile, HeadsFile} {
		data, err := mapFile(filepath.Join(dir, name))
		if name == HeadsFile && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var file safetensors.SafeTensors
		if err == nil {
			mapped = append(mapped, data)
			file, err = safetensors.Deserialize(data)
		}
		if err != nil {
			release()
			return nil, nil, fmt.Errorf("%s: cannot read %s (%w): save or download the model again", dir, name, err)
		}
		for _, named := range file.Tensors() {
			view := named.TensorView
			if dtype, ok := floatTypes[view.DType()]; ok {
				tensors[named.Name] = storedTensor{dtype, convert[int](view.Shape()), view.Data(), data}
			}
		}
	}
	return tensors, release, nil
}

func mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE)
}

// Save writes the parameters into the folder, in fp32.
func (w *Weights) Save(dir string) error {
	files := map[string]map[string]view{}
	for _, p := range w.Parameters {
		name := WeightsFile
		if strings.HasPrefix(p.Name, HeadPrefix) {
			name = HeadsFile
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
func (v view) Shape() []uint64          { return convert[uint64](v.tensor.Shape()) }
func (v view) Data() []byte             { return v.tensor.Bytes() }
func (v view) DataLen() uint64          { return 4 * uint64(v.tensor.Len()) }

func convert[To, From int | uint64](from []From) []To {
	to := make([]To, len(from))
	for i, value := range from {
		to[i] = To(value)
	}
	return to
}

// CopyConfig copies config.json, naming the class with which transformers loads
// the folder, and the type in which Save writes.
func CopyConfig(from, to, class string) error {
	var config map[string]json.RawMessage
	if err := store.ReadJSON(filepath.Join(from, ConfigFile), &config); err != nil {
		return err
	}
	config["architectures"] = json.RawMessage(`["` + class + `"]`)
	config["dtype"] = json.RawMessage(`"float32"`)
	// The first is the older name of dtype. The second is a path on somebody's machine.
	// The labels are of the head that the model had before, and would size ours.
	for _, key := range []string{"torch_dtype", "_name_or_path", "id2label", "label2id", "num_labels"} {
		delete(config, key)
	}
	return store.WriteJSON(store.Join(to, ConfigFile), config)
}

// Remembered overwrites settings with those that reask saved in the folder, if any.
func Remembered(dir string, settings any) error {
	if err := store.ReadJSON(filepath.Join(dir, SettingsFile), settings); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
