package keywords

import (
	"embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/nlpodyssey/safetensors"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/schemas"
)

// SettingsFile marks a folder as that of a keywords model. Its weights are in model.safetensors, beside those of
// any encoder.
const SettingsFile = "keywords.json"

// Settings is the content of SettingsFile.
type Settings struct {
	Features int               `json:"features"`          // the version of their definitions
	Form     string            `json:"form"`              // that validated best
	Encoding *schemas.Encoding `json:"encoder,omitempty"` // nil without an encoder
	Vocabulary
}

// Model is a network with its vocabulary. It is safe for concurrent use.
type Model struct {
	Settings
	Network Network[[]float32]
}

// Weigh gives the weight of each term. It is for a model without an encoder.
func (m *Model) Weigh(c *Conversation) []float32 { return forward(&m.Network, m.Describe(c)) }

// builtIn is made by "make keywords". docs/keywords.md credits the data that it learnt from.
//
//go:embed builtin/keywords.json builtin/model.safetensors
var builtIn embed.FS

// BuiltIn returns the model that reask comes with.
var BuiltIn = sync.OnceValues(func() (*Model, error) {
	files, err := fs.Sub(builtIn, "builtin")
	if err != nil {
		return nil, err
	}
	return read(files)
})

// IsFolder reports whether a folder holds a keywords model.
func IsFolder(dir string) bool { return store.Exists(store.Join(dir, SettingsFile)) }

// Load reads the model in a folder on this machine.
func Load(dir string) (*Model, error) {
	m, err := read(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return m, nil
}

// Describe reads only the settings of the model in a folder on this machine.
func Describe(dir string) (Settings, error) {
	settings, err := readSettings(os.DirFS(dir))
	if err != nil {
		return settings, fmt.Errorf("%s: %w", dir, err)
	}
	return settings, nil
}

func damaged(file string, cause error) error {
	return fmt.Errorf("%s is not that of a keywords model (%w): export the model again", file, cause)
}

func readSettings(files fs.FS) (s Settings, err error) {
	text, err := fs.ReadFile(files, SettingsFile)
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	switch {
	case s.Features > featuresVersion:
		return s, fmt.Errorf("%s is from a later release of reask: upgrade this one", SettingsFile)
	case err != nil:
		return s, damaged(SettingsFile, err)
	case s.Features < 1 || CheckForm(s.Form) != nil:
		return s, damaged(SettingsFile, errors.New("it needs features and a form"))
	case s.Encoding != nil && (s.Encoding.Layers < 1 || s.Encoding.Tokens < 1):
		return s, damaged(SettingsFile, errors.New("its encoder needs layers and tokens"))
	}
	s.index()
	return s, nil
}

func read(files fs.FS) (*Model, error) {
	settings, err := readSettings(files)
	if err != nil {
		return nil, err
	}
	m := &Model{Settings: settings}
	data, err := fs.ReadFile(files, modelfiles.Safetensors)
	if err == nil {
		err = m.decode(data)
	}
	if err != nil {
		return nil, damaged(modelfiles.Safetensors, err)
	}
	return m, nil
}

func (m *Model) decode(data []byte) error {
	tensors, err := safetensors.Deserialize(data)
	if err != nil {
		return err
	}
	isUnusable := func(value float32) bool { return !(math.Abs(float64(value)) < 1e4) }
	for _, slot := range m.Network.Slots(len(m.Common)) {
		tensor, found := tensors.Tensor(slot.Name)
		if !found || tensor.DType() != safetensors.F32 || len(tensor.Data()) != 4*slot.Rows*Width {
			return fmt.Errorf("it needs %s, as %d rows of %d in fp32", slot.Name, slot.Rows, Width)
		}
		*slot.Matrix = make([]float32, slot.Rows*Width)
		if _, err := binary.Decode(tensor.Data(), binary.LittleEndian, *slot.Matrix); err != nil {
			return err
		}
		if slices.ContainsFunc(*slot.Matrix, isUnusable) {
			return fmt.Errorf("%s has values that no training gives", slot.Name)
		}
	}
	return nil
}

// Save writes the settings into a folder. Without an encoder it adds the config.json by which a folder is known
// as a model's.
func (s Settings) Save(dir string) error {
	if s.Encoding == nil {
		config := map[string]string{"model_type": "reask-keywords"}
		if err := store.WriteJSON(store.Join(dir, modelfiles.Config), config); err != nil {
			return err
		}
	}
	return store.WriteJSON(store.Join(dir, SettingsFile), s)
}
