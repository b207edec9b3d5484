package transforms

import (
	"cmp"
	"context"

	"reask/models/ppo"
	"reask/models/reward"
	"reask/models/rewriter"
	"reask/models/rloo"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// PPO trains a rewriter on a frozen reader's reward, with one rollout of each question.
type PPO struct {
	Fit
	Rewriter
	PPO schemas.PPO `json:"ppo"`
	Judge
}

// RLOO does so with several.
type RLOO struct {
	Fit
	Rewriter
	RLOO schemas.RLOO `json:"rloo"`
	Judge
}

// Judge is where a reward comes from.
type Judge struct {
	Reader Reader `json:"reader"`
	Signal string `json:"signal,omitempty"` // F1 if it is empty
}

func init() {
	register(PPO{})
	register(RLOO{})
}

// Kind implements Task.
func (PPO) Kind() (string, int) { return "ppo", 2 }

// Kind implements Task.
func (RLOO) Kind() (string, int) { return "rloo", 2 }

func (p PPO) run(ctx context.Context, w *work) error {
	return p.Fit.run(ctx, w, func(job train.Job, backend torch.Backend) ([]schemas.Step, error) {
		return p.reinforce(w, backend, p.Rewriter, rewriter.LoadWithValue,
			func(policy, reference *rewriter.Rewriter, judge reward.Reward, signal string) ([]schemas.Step, error) {
				return ppo.Train(ctx, job, p.PPO, policy, reference, judge, signal)
			})
	})
}

func (r RLOO) run(ctx context.Context, w *work) error {
	return r.Fit.run(ctx, w, func(job train.Job, backend torch.Backend) ([]schemas.Step, error) {
		return r.reinforce(w, backend, r.Rewriter, rewriter.Load,
			func(policy, reference *rewriter.Rewriter, judge reward.Reward, signal string) ([]schemas.Step, error) {
				return rloo.Train(ctx, job, r.RLOO, policy, reference, judge, signal)
			})
	})
}

// reinforce loads the reader, and the starting rewriter twice: frozen, and by load to be trained.
func (j Judge) reinforce(w *work, backend torch.Backend, start Rewriter, load loader,
	trainer func(policy, reference *rewriter.Rewriter, judge reward.Reward, signal string) ([]schemas.Step, error),
) ([]schemas.Step, error) {
	reader, err := j.Reader.load(w, backend)
	if err != nil {
		return nil, err
	}
	reference, err := start.load(w, backend, w.models.Rewriter)
	if err != nil {
		return nil, err
	}
	policy, err := start.load(w, backend, load)
	if err != nil {
		return nil, err
	}
	defer policy.Free()
	return trainer(policy, reference, reward.Of(reader), cmp.Or(j.Signal, schemas.F1Signal))
}
