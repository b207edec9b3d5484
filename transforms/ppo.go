package transforms

import (
	"context"

	"reask/models/loaded"
	"reask/models/ppo"
	"reask/models/reward"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// PPO trains a rewriter on a frozen reader's F1.
type PPO struct {
	Fit
	schemas.Rewriting
	PPO    schemas.PPO `json:"ppo"`
	Reader Reader      `json:"reader"`
}

func init() { register(PPO{}) }

// Kind implements Task.
func (PPO) Kind() (string, int) { return "ppo", 1 }

func (p PPO) run(ctx context.Context, w *work) error {
	return p.Fit.run(ctx, w, func(job train.Job, backend torch.Backend) ([]schemas.Step, error) {
		reader, err := p.Reader.load(w, backend)
		if err != nil {
			return nil, err
		}
		reference, err := loaded.Rewriter(w.model(RewriterInput), p.Rewriting, backend)
		if err != nil {
			return nil, err
		}
		policy, err := rewriter.LoadWithValue(w.model(RewriterInput), p.Rewriting, backend)
		if err != nil {
			return nil, err
		}
		defer policy.Free()
		return ppo.Train(ctx, job, p.PPO, policy, reference, reward.F1(reader))
	})
}
