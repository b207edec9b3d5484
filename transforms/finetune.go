package transforms

import (
	"context"

	"reask/models/reader"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// Finetune teaches a reader the answers in its data.
type Finetune struct {
	Fit
	schemas.Reading
}

func init() { register(Finetune{}) }

// Kind implements Task.
func (Finetune) Kind() (string, int) { return "finetune", 1 }

func (f Finetune) run(ctx context.Context, w *work) error {
	return f.Fit.run(ctx, w, func(job train.Job, backend torch.Backend) ([]schemas.Step, error) {
		r, err := reader.LoadForTraining(w.model(ReaderInput), f.Reading, backend, f.Seed)
		if err != nil {
			return nil, err
		}
		defer r.Free()
		return r.Train(ctx, job)
	})
}
