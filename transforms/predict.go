package transforms

import (
	"context"

	"reask/internal/store"
	"reask/models/loaded"
	"reask/models/system"
	"reask/models/torch"
	"reask/schemas"
)

// Predict puts one part of the data through a rewriter, a reader, or both.
type Predict struct {
	Rewriter *schemas.Rewriting `json:"rewriter,omitempty"`
	Reader   *Reader            `json:"reader,omitempty"`
	Part     string             `json:"part"`
}

func init() { register(Predict{}) }

// Kind implements Task.
func (Predict) Kind() (string, int) { return "predict", 1 }

func (p Predict) shards(w *work) ([]string, error) { return w.blocks(DataInput, p.Part) }

func (p Predict) run(ctx context.Context, w *work) error {
	questions, err := w.shardQuestions()
	if err != nil {
		return err
	}
	return w.onModels(ctx, func(backend torch.Backend) (err error) {
		var s system.System
		if p.Rewriter != nil {
			if s.Rewriter, err = loaded.Rewriter(w.model(RewriterInput), *p.Rewriter, backend); err != nil {
				return err
			}
		}
		if p.Reader != nil {
			if s.Reader, err = p.Reader.load(w, backend); err != nil {
				return err
			}
		}
		predictions, err := s.Predict(ctx, questions, w.progress)
		if err != nil {
			return err
		}
		return store.WriteTable(w.out(w.shard), predictions)
	})
}
