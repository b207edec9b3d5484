package rewriter

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/torch"
	"reask/schemas"
)

// Spec is how the network in a folder is used as a rewriter.
type Spec struct {
	schemas.Rewriting
	// Swept lists the settings, such as "decoding.beams", that a sweep chooses. They
	// are not known when keys are made, and come from the model's folder.
	Swept []string    `json:"swept,omitempty"`
	Model models.File `json:"model" role:"rewriter"`
}

func init() { models.Register(Spec{}) }

// Kind implements models.Spec.
func (Spec) Kind() models.Kind { return models.Kind{Name: "rewriter", Version: 1, Tensors: true} }

// OpenRewriter implements models.RewriterSpec.
func (s Spec) OpenRewriter(env models.Env) (models.Rewriter, error) { return s.Open(env) }

// Open returns the frozen rewriter, which shares its weights with all other rewriters of the same folder.
func (s Spec) Open(env models.Env) (*Rewriter, error) {
	_, settings, err := s.Locate(env)
	if err != nil {
		return nil, err
	}
	r, err := loaded.Get(env, "rewriter", s.Model, func(dir string, on torch.Backend) (*Rewriter, error) {
		return Load(dir, settings, on)
	})
	if err != nil {
		return nil, err
	}
	return r.With(settings)
}

// Locate returns the model's folder on this machine, and the settings that the model is used with.
func (s Spec) Locate(env models.Env) (dir string, settings schemas.Rewriting, err error) {
	if dir, err = env.Path(s.Model); err != nil {
		return "", settings, err
	}
	settings, err = s.settings(dir)
	return dir, settings, err
}

// settings returns the settings with which the model in a folder is used.
func (s Spec) settings(dir string) (settings schemas.Rewriting, err error) {
	if len(s.Swept) == 0 {
		return s.Rewriting, nil
	}
	remembered, _, err := Describe(dir)
	var given, chosen map[string]map[string]any
	if err := errors.Join(err, recode(s.Rewriting, &given), recode(remembered, &chosen)); err != nil {
		return settings, err
	}
	for _, path := range s.Swept {
		group, key, _ := strings.Cut(path, ".")
		given[group][key] = chosen[group][key]
	}
	err = recode(given, &settings)
	return settings, err
}

func recode(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}

// ForSampling has the defaults in place of the settings that Sample ignores, which so stay out of a key.
func (s Spec) ForSampling() Spec {
	defaults := schemas.DefaultRewriting().Decoding
	s.Decoding.Beams = defaults.Beams
	s.Decoding.Guesses = defaults.Guesses
	s.Decoding.Avoid = defaults.Avoid
	s.Decoding.RepetitionPenalty = defaults.RepetitionPenalty
	s.Decoding.LengthPenalty = defaults.LengthPenalty
	return s
}

// ForTraining does the same for Train, to which only the longest target matters.
func (s Spec) ForTraining() Spec {
	defaults := schemas.DefaultRewriting().Decoding
	defaults.MaxTokens = s.Decoding.MaxTokens
	defaults.MinTokens = min(defaults.MinTokens, defaults.MaxTokens-1)
	if slices.Contains(s.Swept, "decoding.max_tokens") { // which may turn out to be below the default least
		defaults.MinTokens = s.Decoding.MinTokens
	}
	s.Decoding = defaults
	return s
}

// Differing lists the settings that are not known until one of several specs is chosen.
func Differing(specs []Spec) (paths []string) {
	leaves := func(s Spec) map[string]string {
		text, _ := json.Marshal(s.Rewriting) // it has entered a key
		return store.Leaves(text)
	}
	first := leaves(specs[0])
	for _, spec := range specs {
		paths = append(paths, spec.Swept...)
		other := leaves(spec)
		for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(first)), maps.Keys(other)) {
			if first[path] != other[path] {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
