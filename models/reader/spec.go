package reader

import (
	"cmp"
	"errors"
	"iter"

	"reask/internal/datasets"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/torch"
	"reask/schemas"
)

// Spec is a frozen reader as a consumer.
type Spec struct {
	schemas.Reading
	// Tuned replaces Threshold with the one that the reader's training chose,
	// which is not known when keys are made.
	Tuned bool        `json:"tuned,omitempty"`
	Model models.File `json:"model" role:"reader"`
}

// ErrNoHead is why a language model cannot be a reader as it is.
var ErrNoHead = errors.New(
	"this model has no heads for these answers: train it first, or use one that was tuned on SQuAD")

func init() { models.Register(Spec{}) }

// Kind implements models.Spec.
func (Spec) Kind() models.Kind {
	return models.Kind{Name: "reader", Version: 1, Tensors: true, Signal: schemas.ProbabilitySignal}
}

// ForData implements models.DataSpec.
func (s Spec) ForData(part, _ iter.Seq[schemas.Dialogue]) (models.Spec, string, error) {
	return s, "", cmp.Or(datasets.NeedPassages(part), datasets.NeedAnswers(part))
}

// OpenConsumer implements models.ConsumerSpec.
func (s Spec) OpenConsumer(env models.Env) (models.Consumer, error) { return s.Open(env) }

// Open returns the reader, which shares its weights with all other readers of the same folder.
func (s Spec) Open(env models.Env) (*Reader, error) {
	if s.Tuned {
		dir, err := env.Path(s.Model)
		if err != nil {
			return nil, err
		}
		remembered, _, err := Describe(dir)
		if err != nil {
			return nil, err
		}
		s.Threshold = remembered.Threshold
	}
	kind := "reader with " + s.Heads
	r, err := loaded.Get(env, kind, s.Model, func(dir string, backend torch.Backend) (*Reader, error) {
		return Load(dir, s.Reading, backend)
	})
	if err != nil {
		return nil, err
	}
	return r.With(s.Reading)
}
