package transforms

import (
	"context"

	"reask/internal/store"
	"reask/models/nn"
	"reask/models/system"
	"reask/models/torch"
	"reask/schemas"
)

// Predict puts one part of the data through a rewriter, a reader, or both. Where it
// has the output of Join or Perturb, those rewrites come first.
type Predict struct {
	Rewriter   *Rewriter `json:"rewriter,omitempty"`
	Reader     *Reader   `json:"reader,omitempty"`
	Labels     []string  `json:"labels,omitempty"` // in place of Reader, for a classifier: what the data calls each of its own
	Part       string    `json:"part"`
	OwnAnswers bool      `json:"own_answers,omitempty"` // in the history, in place of the gold ones
}

func init() { register(Predict{}) }

// Kind implements Task. Without a rewriter there are no fallbacks to record, so the first version stands.
func (p Predict) Kind() (string, int) {
	if p.Rewriter == nil {
		return "predict", 1
	}
	return "predict", 2
}

func (p Predict) blocks(w *work) ([]string, error) { return w.blocks(DataInput, p.Part) }

func (p Predict) run(ctx context.Context, w *work) error {
	dialogues, err := w.blockDialogues()
	if err != nil {
		return err
	}
	s := system.System{Given: map[string]schemas.Prediction{}}
	if _, joined := w.Stage.Inputs[RewritesInput]; joined {
		rewrites, err := store.ReadTable[schemas.Prediction](w.in(RewritesInput, w.block))
		if err != nil {
			return err
		}
		for _, row := range rewrites {
			s.Given[row.ID] = row
		}
	}
	predict := func() (err error) {
		var predictions []schemas.Prediction
		if p.OwnAnswers {
			predictions, err = s.Converse(ctx, dialogues, w.progress)
		} else {
			predictions, err = s.Predict(ctx, schemas.Questions(dialogues...), w.progress)
		}
		if err != nil {
			return err
		}
		return store.WriteTable(w.out(w.block), predictions)
	}
	if p.Rewriter == nil && p.Reader == nil && p.Labels == nil {
		return predict()
	}
	return w.onModels(ctx, func(backend torch.Backend) (err error) {
		s.AtOnce = nn.QuestionsAtOnce(backend.Device)
		if p.Rewriter != nil {
			if s.Rewriter, err = p.Rewriter.load(w, backend, w.models.Rewriter); err != nil {
				return err
			}
		}
		if p.Reader != nil {
			if s.Reader, err = p.Reader.load(w, backend); err != nil {
				return err
			}
		}
		if p.Labels != nil {
			if s.Reader, err = labeller(w, backend, p.Labels); err != nil {
				return err
			}
		}
		return predict()
	})
}
