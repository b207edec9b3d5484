package rl

import (
	"context"
	"fmt"
	"math"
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

// byLength pays for a rewrite's length, as F1 and at half that as its probability.
func byLength(_ context.Context, attempts []reward.Attempt) ([]reward.Outcome, error) {
	outcomes := make([]reward.Outcome, len(attempts))
	for i, attempt := range attempts {
		outcomes[i].Score = float64(len(attempt.Rewrite.Text)%7) / 7
		outcomes[i].Dense = outcomes[i].Score / 2
	}
	return outcomes, nil
}

// withLearner lends use a policy that equals its reference, and whose samples often repeat.
func withLearner(t *testing.T, use func(*rloo, []schemas.Question) error) {
	dir := tiny.Folder(t, tiny.Spec{
		Type: "gpt2", Words: []string{"Question", "Rewrite", "who", "left"}, Seed: 1, Gain: 10, Noise: 0.3, Stop: 1.2,
	})
	settings := schemas.DefaultRewriting()
	settings.Decoding.MaxTokens = 8
	batch := make([]schemas.Question, 10)
	for i := range batch {
		batch[i].ID, batch[i].Question = fmt.Sprint(i), "who"+strings.Repeat(" left", i%5)
	}
	tiny.DoClean(t, func() (err error) {
		l := &rloo{
			Trainer:  Trainer{Reward: byLength, Signal: schemas.ScoreSignal, Job: train.Job{Seed: 1}},
			settings: schemas.RLOO{Samples: 4, Temperature: 0.7, Beta: 0.3},
		}
		for _, model := range []**rewriter.Rewriter{&l.Policy, &l.Reference} {
			if *model, err = rewriter.Load(dir, settings, torch.Reference); err != nil {
				return err
			}
			defer (*model).Free()
		}
		return use(l, batch)
	})
}

// takeGradient gives that of all parameters in a row, and clears it.
func takeGradient(l *rloo) (gradient []float32) {
	for _, p := range l.Policy.Parameters {
		gradient = append(gradient, p.Value.Grad().Floats()...)
		p.Value.Grad().Fill(0)
	}
	return gradient
}

func learnRLOO(t *testing.T, l *rloo, batch []schemas.Question) (step schemas.Step, gradient []float32) {
	for _, p := range l.Policy.Parameters {
		p.Value.Trainable()
	}
	step.Step = 1
	update := tiny.Gather(75, func(figures []float32) { step.Loss = float64(figures[0]) })
	if err := l.Learn(t.Context(), batch, &step, update); err != nil {
		t.Error(err)
	}
	return step, takeGradient(l)
}

// plainLoop puts each rollout through the model alone, repeats included.
func plainLoop(t *testing.T, l *rloo, batch []schemas.Question, scale float64) (loss, kl float64, repeats int) {
	k := l.settings.Samples
	groups, _ := l.Policy.RollOut(t.Context(), schemas.Queries(batch), rewriter.Rollouts{
		Samples: k, Temperature: l.settings.Temperature,
		Streams: func(q schemas.Query, sample int) *rand.Rand {
			return seeded.Stream(1, "rollout", 1, q.ID, sample)
		},
	})
	logProb := func(r *rewriter.Rewriter, e decode.Example) *torch.Tensor {
		states, _ := r.Model.States([]decode.Example{e}, 0)
		return r.Model.Logits(states).Scale(1 / l.settings.Temperature).LogSoftmax().Pick(e.Target).Sum()
	}
	n := float64(len(batch) * k)
	for i, rollouts := range groups {
		rewards, sum := make([]float64, k), 0.0
		for j, e := range rollouts {
			attempts := []reward.Attempt{{Rewrite: l.Policy.Usable(e.Target, batch[i].Query())}}
			outcome, _ := byLength(t.Context(), attempts)
			logRatio := logProb(l.Policy, e).Item() - logProb(l.Reference, e).Item()
			rewards[j] = scale*outcome[0].Score - l.settings.Beta*logRatio
			sum, kl = sum+rewards[j], kl+logRatio/n
		}
		for j, e := range rollouts {
			advantage := rewards[j] - (sum-rewards[j])/float64(k-1)
			torch.Record(func() {
				share := logProb(l.Policy, e).Scale(-advantage / n)
				share.Backward()
				loss += share.Item()
			})
		}
		repeats += k - len(newGroup(rollouts, nil).distinct)
	}
	return loss, kl, repeats
}

func TestRLOOsLossAndGradientMatchAPlainLoop(t *testing.T) {
	withLearner(t, func(l *rloo, batch []schemas.Question) error {
		for _, p := range l.Policy.Parameters {
			tiny.Jitter(p, 0.02, 2)
		}
		near := func(a, b float64) bool { return math.Abs(a-b) < 1e-4*(1+math.Abs(b)) }
		for signal, scale := range map[string]float64{
			schemas.ScoreSignal: 1, schemas.ProbabilitySignal: 0.5, schemas.NoSignal: 0,
		} {
			l.Signal = signal
			step, got := learnRLOO(t, l, batch)
			loss, kl, repeats := plainLoop(t, l, batch, scale)
			want := takeGradient(l)
			if repeats == 0 || kl == 0 || slices.Max(want) < 0.01 {
				t.Errorf("%s: %d repeats, a KL of %v and a gradient of at most %v show nothing",
					signal, repeats, kl, slices.Max(want))
			}
			same := slices.EqualFunc(got, want, func(a, b float32) bool { return near(float64(a), float64(b)) })
			if !near(step.Loss, loss) || !near(*step.KL, kl) || !same {
				t.Errorf("%s: loss %v and KL %v, want %v and %v; same gradient: %v",
					signal, step.Loss, *step.KL, loss, kl, same)
			}
		}
		return nil
	})
}

func TestTiedGroupsTeachNothingAndAreCounted(t *testing.T) {
	withLearner(t, func(l *rloo, batch []schemas.Question) error {
		l.Reward = func(_ context.Context, attempts []reward.Attempt) ([]reward.Outcome, error) {
			outcomes := make([]reward.Outcome, len(attempts))
			for i, attempt := range attempts { // by the question, and not by the rewrite
				outcomes[i].Score = 1 / float64(len(attempt.Of.Question))
			}
			return outcomes, nil
		}
		step, gradient := learnRLOO(t, l, batch)
		if *step.TieRate != 100 || math.Abs(*step.KL) > 1e-5 ||
			max(slices.Max(gradient), -slices.Min(gradient)) > 1e-5 {
			t.Errorf("%v%% tie, with a KL of %v and a gradient of up to %v",
				*step.TieRate, *step.KL, slices.Max(gradient))
		}
		l.Reward = byLength
		if step, _ := learnRLOO(t, l, batch); *step.TieRate == 100 {
			t.Error("unequal scores count as ties")
		}
		return nil
	})
}
