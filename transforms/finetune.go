package transforms

import (
	"context"
	"errors"

	"reask/models/reader"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// Finetune teaches a reader the answers in its data. Given predictions too, as
// inputs named after their parts, it asks their rewrites in place of the questions.
type Finetune struct {
	Fit
	schemas.Reading
}

func init() { register(Finetune{}) }

// Kind implements Task.
func (Finetune) Kind() (string, int) { return "finetune", 1 }

func (f Finetune) run(ctx context.Context, w *work) error {
	return f.Fit.run(ctx, w, func(job train.Job, backend torch.Backend) ([]schemas.Step, error) {
		if _, rewritten := w.Stage.Inputs[TrainPart]; rewritten {
			if err := errors.Join(askRewrites(w, job.Train, TrainPart), askRewrites(w, job.Validation, ValidationPart)); err != nil {
				return nil, err
			}
		}
		r, err := reader.LoadForTraining(w.model(ReaderInput), f.Reading, backend, f.Seed)
		if err != nil {
			return nil, err
		}
		defer r.Free()
		return r.Train(ctx, job)
	})
}

// askRewrites replaces the questions of a part. As in a test, histories stay as they were said.
func askRewrites(w *work, questions []schemas.Question, part string) error {
	predictions, err := rows[schemas.Prediction](w, part, part)
	for i, p := range predictions {
		questions[i].Question = p.Rewrite
	}
	return err
}
