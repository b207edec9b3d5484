// Package reader finds the answer to a question in a passage, and learns to.
// A model is loaded, trained and freed inside torch.Do. To answer, it enters that by itself.
package reader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/nn/tokenizer"
	"reask/models/torch"
	"reask/schemas"
)

// Reader is an encoder with answer heads, and the settings that it is used with.
type Reader struct {
	Settings schemas.Reading
	*nn.Weights

	dir       string
	tokenizer *tokenizer.Tokenizer
	config    encoder.Config
	network   network
}

// Describe checks a model folder without loading its weights. It returns the
// settings that the model remembers or else the defaults, and whether it can
// answer without being trained first.
func Describe(dir string) (settings schemas.Reading, ready bool, err error) {
	settings = schemas.DefaultReading()
	config, err := encoder.ReadConfig(dir)
	if err != nil {
		return settings, false, err
	}
	err = nn.Remembered(dir, &settings)
	// A config that names no class leaves it to Load to find the head or not.
	ready = len(config.Architectures) == 0 ||
		slices.ContainsFunc(config.Architectures, func(class string) bool {
			return strings.HasSuffix(class, "ForQuestionAnswering")
		})
	return settings, ready, err
}

// Load opens a reader for answering. The caller must Free it.
func Load(dir string, settings schemas.Reading, backend torch.Backend) (*Reader, error) {
	return load(dir, settings, backend, func(r *Reader, w *nn.Weights) { r.network.takeHeads(w, settings.Heads) })
}

// LoadForTraining is Load, with the heads that the folder lacks drawn from the seed.
func LoadForTraining(dir string, settings schemas.Reading, backend torch.Backend, seed uint64) (*Reader, error) {
	return load(dir, settings, backend, func(r *Reader, w *nn.Weights) {
		w.Initialising(seed, func() {
			r.network.takeHeads(w, settings.Heads)
			if settings.Heads == schemas.SpanHeads {
				r.network.takeAnswerability(w)
			}
		})
	})
}

func load(
	dir string, settings schemas.Reading, backend torch.Backend, takeHeads func(*Reader, *nn.Weights),
) (r *Reader, err error) {
	r = &Reader{dir: dir}
	if r.config, err = encoder.ReadConfig(dir); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if r, err = r.With(settings); err != nil {
		return nil, err
	}
	if r.tokenizer, err = r.config.LoadTokenizer(dir); err != nil {
		return nil, err
	}
	// A query takes up to half of a window, and the passage needs some of the rest.
	if added := len(r.config.Pair(r.tokenizer, nil, nil).IDs); added >= minWindowTokens/2 {
		return nil, fmt.Errorf("%s: the tokenizer adds %d special tokens to an input: use one that adds under %d",
			dir, added, minWindowTokens/2)
	}
	r.Weights = nn.Load(dir, backend, func(w *nn.Weights) {
		r.network.encoder = encoder.New(r.config, w)
		takeHeads(r, w)
	})
	return r, nil
}

// With returns a reader that has the same network and other settings, which must name the same heads.
func (r Reader) With(settings schemas.Reading) (*Reader, error) {
	r.Settings = settings
	if r.windowTokens() < minWindowTokens {
		return nil, fmt.Errorf("%s: window_tokens is %d and the model reads %d: both must be at least %d",
			r.dir, settings.WindowTokens, r.config.MaxTokens(), minWindowTokens)
	}
	return &r, nil
}

// Save writes a folder that Load and transformers open.
func (r *Reader) Save(dir string) error {
	return cmp.Or(
		r.Weights.Save(dir),
		nn.CopyConfig(r.dir, dir, r.config.Class(), false),
		tokenizer.Copy(r.dir, dir),
		store.WriteJSON(store.Join(dir, nn.SettingsFile), r.Settings),
	)
}

// CaseCounts is false for a reader whose tokenizer lower-cases what it reads.
func (r *Reader) CaseCounts() bool { return !slices.Equal(r.tokenizer.IDs("A"), r.tokenizer.IDs("a")) }
