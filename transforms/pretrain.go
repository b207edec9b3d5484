package transforms

import (
	"context"

	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// Pretrain teaches a rewriter the rewrites in its data: a split's own, or the winners of Select.
type Pretrain struct {
	Fit
	Rewriter
}

func init() { register(Pretrain{}) }

// Kind implements Task.
func (Pretrain) Kind() (string, int) { return "pretrain", 1 }

func (p Pretrain) run(ctx context.Context, w *work) error {
	return p.Fit.run(ctx, w, func(job train.Job, backend torch.Backend) ([]schemas.Step, error) {
		r, err := p.load(w, backend, rewriter.Load)
		if err != nil {
			return nil, err
		}
		defer r.Free()
		return r.Train(ctx, job)
	})
}
