package rl

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"reask/internal/seeded"
	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/schemas"
)

// spec is a GPT-2 whose rewrites have anything from one token to the limit.
var spec = tiny.Spec{
	Type: "gpt2", Words: []string{"Question", "Rewrite", "who", "left"}, Seed: 1, Gain: 10, Noise: 0.3, Stop: 1.2,
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open loads a rewriter with a value head. Its decoding would reshape any sample that obeyed it.
func open(t *testing.T, dir string, precision torch.DType) (r *rewriter.Rewriter) {
	t.Helper()
	settings := schemas.DefaultRewriting()
	settings.Decoding = schemas.Decoding{Beams: 3, MinTokens: 5, MaxTokens: 8, RepetitionPenalty: 2}
	must(t, torch.Do(func() (err error) {
		r, err = rewriter.Parts{Value: true}.Load(dir, settings, torch.Backend{Device: torch.CPU, Precision: precision})
		return err
	}))
	t.Cleanup(func() { tiny.Do(t, r.Free) })
	return r
}

// newLearner starts from a policy that equals its reference.
func newLearner(t *testing.T, precision torch.DType) *ppo {
	t.Helper()
	dir, settings := tiny.Folder(t, spec), schemas.DefaultPPO()
	job := train.Job{Settings: schemas.DefaultRewriterTraining(schemas.MethodPPO), Seed: 1}
	l := &ppo{
		Trainer: Trainer{
			Job: job, Policy: open(t, dir, precision), Reference: open(t, dir, precision),
			Reward: byPlace, Signal: schemas.ScoreSignal,
		},
		settings: settings, beta: settings.Beta,
	}
	tiny.Do(t, func() {
		for _, p := range l.Policy.Parameters {
			p.Value.Trainable()
		}
	})
	return l
}

// jitter moves every weight, those of the value head included. Call it inside torch.Do.
func jitter(r *rewriter.Rewriter, deviation float64, seed uint64) {
	for _, p := range r.Parameters {
		tiny.Jitter(p, deviation, seed)
	}
}

// questions have prompts of several lengths.
func questions(count int) []schemas.Question {
	batch := make([]schemas.Question, count)
	for i := range batch {
		batch[i].ID, batch[i].Question = fmt.Sprint(i), "who"+strings.Repeat(" left", i%5)
	}
	return batch
}

// scoring makes a reward of a function of an attempt's place and its rewrite.
func scoring(f1 func(place int, rewrite string) float64) reward.Reward {
	return func(_ context.Context, attempts []reward.Attempt) ([]reward.Outcome, error) {
		outcomes := make([]reward.Outcome, len(attempts))
		for i, attempt := range attempts {
			outcomes[i].Score, outcomes[i].Counted = f1(i, attempt.Rewrite.Text), true
		}
		return outcomes, nil
	}
}

// byPlace gives 0, 0.5 and 1 in turn.
var byPlace = scoring(func(place int, _ string) float64 { return float64(place%3) / 2 })

// learn takes step 1. In place of each update it calls inspect, and clears the gradient.
func learn(t *testing.T, l *ppo, batch []schemas.Question, inspect func(losses []float32)) schemas.Step {
	t.Helper()
	step := schemas.Step{Step: 1}
	must(t, torch.Do(func() error {
		return l.Learn(t.Context(), batch, &step, tiny.Gather(l.Policy.Training.Tokens, func(losses []float32) {
			if inspect != nil {
				inspect(losses)
			}
			for _, p := range l.Policy.Parameters {
				p.Value.Grad().Fill(0)
			}
		}))
	}))
	return step
}

// rollOut gives the rewrites that step 1 draws.
func rollOut(t *testing.T, l *ppo, batch []schemas.Question) (examples []decode.Example) {
	t.Helper()
	must(t, torch.Do(func() error {
		groups, err := l.Policy.RollOut(t.Context(), schemas.Queries(batch), rewriter.Rollouts{
			Samples: 1, Temperature: l.settings.Temperature,
			Streams: func(q schemas.Query, _ int) *rand.Rand {
				return seeded.Stream(l.Job.Seed, "rollout", 1, q.ID)
			},
		})
		examples = slices.Concat(groups...)
		return err
	}))
	return examples
}

func blank(count int) (rollouts []*rollout) {
	for range count {
		rollouts = append(rollouts, &rollout{})
	}
	return rollouts
}
