package rl

import (
	"context"
	"slices"
	"testing"

	"reask/models/torch"
	"reask/models/train/reward"
	"reask/schemas"
)

func TestNoObjectiveHandsOverAModelThatValidatesBelowItsStart(t *testing.T) {
	batch := questions(8)
	rivals := map[string][]Rival{}
	for _, q := range batch {
		rivals[q.ID] = []Rival{{"who", 1}, {"left", 0}}
	}
	ctx := t.Context()
	for name, objective := range map[string]func(Trainer) ([]schemas.Step, error){
		"ppo":  func(l Trainer) ([]schemas.Step, error) { return l.PPO(ctx, schemas.DefaultPPO()) },
		"rloo": func(l Trainer) ([]schemas.Step, error) { return l.RLOO(ctx, schemas.DefaultRLOO()) },
		"grpo": func(l Trainer) ([]schemas.Step, error) { return l.GRPO(ctx, schemas.DefaultGRPO()) },
		"dpo":  func(l Trainer) ([]schemas.Step, error) { return l.DPO(ctx, schemas.DefaultDPO(), rivals) },
	} {
		l := newLearner(t, torch.Float32).Trainer
		l.Job.Train, l.Job.Validation, l.Job.Out = batch, questions(5), t.TempDir()
		l.Job.Settings.Steps, l.Job.Settings.Warmup, l.Job.Settings.LearningRate = 1, 0, 0.3
		queries := schemas.Queries(l.Job.Validation)
		start, err := l.Reference.Rewrite(ctx, queries)
		must(t, err)
		// Validation pays only for what the start writes, so any change is for the worse.
		l.Reward = func(ctx context.Context, attempts []reward.Attempt) ([]reward.Outcome, error) {
			if len(attempts) != len(queries) {
				return byPlace(ctx, attempts)
			}
			outcomes := make([]reward.Outcome, len(attempts))
			for i, attempt := range attempts {
				if outcomes[i].Counted = true; attempt.Rewrite == start[i] {
					outcomes[i].Score = 1
				}
			}
			return outcomes, nil
		}
		var steps []schemas.Step
		must(t, torch.Do(func() (err error) {
			steps, err = objective(l)
			return err
		}))
		saved, err := open(t, l.Job.Out, torch.Float32).Rewrite(ctx, queries)
		must(t, err)
		if last := steps[0]; *last.ValidationScore == 100 || last.Kept || !slices.Equal(saved, start) {
			t.Errorf("%s scored %v, and saved a model that writes %v, want %v",
				name, *last.ValidationScore, saved, start)
		}
	}
}
