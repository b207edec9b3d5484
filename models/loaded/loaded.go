// Package loaded keeps the reader, the rewriter and the classifier that were used last, so that
// the shards of a stage share one copy of each. Everything here runs inside
// torch.Do, which also keeps callers from meeting.
package loaded

import (
	"reask/models/classifier"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

// slot holds at most one model.
type slot[Model interface{ Free() }] struct {
	key   any // nil while empty
	model Model
}

var (
	readers     slot[*reader.Reader]
	rewriters   slot[*rewriter.Rewriter]
	classifiers slot[*classifier.Classifier]
)

// Reader returns a frozen reader, which is valid until the next call of Reader or Clear.
func Reader(dir string, settings schemas.Reading, backend torch.Backend) (*reader.Reader, error) {
	return readers.get([3]any{dir, settings, backend}, func() (*reader.Reader, error) {
		r, err := reader.Load(dir, settings, backend)
		if err == nil {
			r.Weights.Freeze()
		}
		return r, err
	})
}

// Rewriter returns a frozen rewriter, which is valid until the next call of Rewriter or Clear.
func Rewriter(dir string, settings schemas.Rewriting, backend torch.Backend) (*rewriter.Rewriter, error) {
	return rewriters.get([3]any{dir, settings, backend}, func() (*rewriter.Rewriter, error) {
		r, err := rewriter.Load(dir, settings, backend)
		if err == nil {
			r.Weights.Freeze()
		}
		return r, err
	})
}

// Classifier returns a frozen classifier, which is valid until the next call of Classifier or Clear.
func Classifier(dir string, backend torch.Backend) (*classifier.Classifier, error) {
	return classifiers.get([2]any{dir, backend}, func() (*classifier.Classifier, error) {
		c, err := classifier.Load(dir, backend)
		if err == nil {
			c.Weights.Freeze()
		}
		return c, err
	})
}

// Clear frees all models, as before training, which needs the room.
func Clear() {
	readers.clear()
	rewriters.clear()
	classifiers.clear()
	torch.Trim()
}

func (s *slot[Model]) get(key any, load func() (Model, error)) (_ Model, err error) {
	if s.key != key {
		s.clear()
		if s.model, err = load(); err == nil {
			s.key = key
		}
	}
	return s.model, err
}

func (s *slot[Model]) clear() {
	if s.key != nil {
		s.model.Free()
	}
	*s = slot[Model]{}
}
