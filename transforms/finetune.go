package transforms

import (
	"context"
	"errors"
	"slices"

	"reask/models/reader"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// Finetune teaches a reader the answers in its data. Given predictions too, as
// inputs named after their parts, it asks their rewrites in place of the questions,
// or with EXCORD beside them.
type Finetune struct {
	Fit
	schemas.Reading
	EXCORD *schemas.EXCORD `json:"excord,omitempty"`
}

func init() { register(Finetune{}) }

// Kind implements Task.
func (Finetune) Kind() (string, int) { return "finetune", 1 }

func (f Finetune) run(ctx context.Context, w *work) error {
	return f.Fit.run(ctx, w, func(job train.Job, backend torch.Backend) ([]schemas.Step, error) {
		if _, rewritten := w.Stage.Inputs[TrainPart]; rewritten && f.EXCORD == nil {
			if err := errors.Join(askRewrites(w, job.Train, TrainPart), askRewrites(w, job.Validation, ValidationPart)); err != nil {
				return nil, err
			}
		}
		dir, err := w.model(ReaderInput)
		if err != nil {
			return nil, err
		}
		r, err := reader.LoadForTraining(dir, f.Reading, backend, f.Seed)
		if err != nil {
			return nil, err
		}
		defer r.Free()
		if f.EXCORD == nil {
			return r.Train(ctx, job)
		}
		rewritten, err := rewrittenThroughout(w, job.Train)
		if err != nil {
			return nil, err
		}
		return r.TrainConsistent(ctx, job, *f.EXCORD, rewritten)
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

// rewrittenThroughout gives the training questions by id, rewritten along with those in their histories.
func rewrittenThroughout(w *work, questions []schemas.Question) (map[string]schemas.Question, error) {
	questions = slices.Clone(questions)
	err := askRewrites(w, questions, TrainPart)
	turns := make([]schemas.Turn, len(questions))
	for i, q := range questions {
		turns[i] = q.Turn
	}
	rewritten := map[string]schemas.Question{}
	for _, q := range schemas.Questions(schemas.Group(turns)...) {
		rewritten[q.ID] = q
	}
	return rewritten, err
}
