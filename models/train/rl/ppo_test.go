package rl

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn/gpt2"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/schemas"
)

func TestFirstRatioIsExactlyOneAndFirstKLExactlyZero(t *testing.T) {
	for _, precision := range []torch.DType{torch.Float32, torch.BFloat16} {
		t.Run(precision.String(), func(t *testing.T) {
			l, batch := newLearner(t, precision), questions(8)
			l.Job.Settings.Dropout = 0.5
			l.Policy.LimitTraining(60)
			if step := learn(t, l, batch, nil); *step.KL != 0 {
				t.Errorf("the first KL is %v", *step.KL)
			}

			learnsFromWhatItObserved(t, l, batch)
		})
	}
}

// learnsFromWhatItObserved checks that the log-probabilities of learning are exactly those observed before it.
func learnsFromWhatItObserved(t *testing.T, l *ppo, batch []schemas.Question) {
	examples := rollOut(t, l, batch)
	tiny.Do(t, func() {
		optimiser := train.NewAdamW(l.Policy.Parameters, l.Job.Settings)
		for round := range 2 { // the second would meet any copy of the weights that outlived an update
			parts := split(examples, blank(len(examples)), l.Policy.Training.Tokens)
			l.observe(parts)
			for _, p := range parts {
				var old []float64
				for _, r := range p.rollouts {
					old = append(old, r.logProbs...)
				}
				torch.Record(func() {
					_, _, logProbs := evaluate(l.Policy.Model, p.examples, l.settings.Temperature)
					equal := func(a float64, b float32) bool { return a == float64(b) }
					if !slices.EqualFunc(old, logProbs.Floats(), equal) {
						t.Errorf("round %d: observed %v, but learned from %v", round, old, logProbs.Floats())
					}
					logProbs.Sum().Backward()
				})
			}
			optimiser.Update(0.01, torch.CPU.Zeros(torch.Float32, 1))
		}
	})
}

func TestGradientFlowsThroughThePrompt(t *testing.T) {
	l := newLearner(t, torch.Float32)
	learn(t, l, questions(6), func([]float32) {
		// The first position is in every prompt, and never predicts a token of a rewrite.
		if first := l.Policy.Model.(*gpt2.Model).Places.Value.Grad().Select(0, 0); !(first.Dot(first).Item() > 0) {
			t.Error("the first position has no gradient")
		}
	})
}

// With no reward and no divergence, any gradient would be that of a further loss, such as MIXER's.
func TestNothingPullsTowardsTheOriginalQuestion(t *testing.T) {
	l := newLearner(t, torch.Float32)
	l.Reward, l.settings.Miss = scoring(func(int, string) float64 { return 0 }), 0
	learn(t, l, questions(6), func(losses []float32) {
		loss := losses[0]
		for name, gradient := range parity.Gradients(l.Policy.Parameters) {
			if loss != 0 || gradient[0] != 0 {
				t.Errorf("the loss is %v, and %s has a gradient of norm %v", loss, name, gradient[0])
			}
		}
	})
}

// Alone in its part, a rollout has no padding at all.
func TestPaddingAndAccumulationLeaveTheGradientAlone(t *testing.T) {
	gather := func(batchTokens int) (loss float64, gradients parity.Sketches) {
		l := newLearner(t, torch.Float32)
		l.Policy.LimitTraining(batchTokens)
		tiny.Do(t, func() { jitter(l.Policy, 0.03, 2) })
		learn(t, l, questions(10), func(losses []float32) {
			loss, gradients = float64(losses[0]), parity.Gradients(l.Policy.Parameters)
		})
		return loss, gradients
	}
	wantLoss, want := gather(1)
	loss, got := gather(10000)
	if got.Match(t, "gradient", want, 1e-4); !near([]float64{loss}, []float64{wantLoss}) {
		t.Errorf("the loss is %v in one part and %v in many", loss, wantLoss)
	}
}

// A token drawn from p has a mean surprise of p's entropy. Drawn from anything sharper or
// flatter than what scores it, it has not; and a least length would allow no early end.
func TestRolloutsAreScoredByTheDistributionThatWasSampled(t *testing.T) {
	for _, temperature := range []float64{0.7, 1.3} {
		l := newLearner(t, torch.Float32)
		l.settings.Temperature = temperature
		examples := rollOut(t, l, questions(400))
		tiny.Do(t, func() {
			_, logs, chosen := evaluate(l.Policy.Model, examples, l.settings.Temperature)
			p := logs.Exp()
			means := p.Mul(logs).SumOver(1)
			deviation := math.Sqrt(p.Mul(logs).Mul(logs).SumOver(1).Sub(means.Mul(means)).Sum().Item())
			// Four deviations fail one seed in 16,000.
			if z := chosen.Sub(means).Sum().Item() / deviation; !(math.Abs(z) < 4) {
				t.Errorf("temperature %v: log-probabilities are %.1f deviations from their expectation", temperature, z)
			}

			end, ends := l.Policy.Model.(*gpt2.Model).Vocabulary-1, 0.0
			for _, e := range examples {
				if slices.Contains(e.Target, end) {
					ends++
				}
			}
			if want := p.Select(1, end).Sum().Item(); !(math.Abs(ends-want) < 4*math.Sqrt(want)) {
				t.Errorf("temperature %v: %v rewrites end, want about %.0f", temperature, ends, want)
			}
		})
	}
}

// The policy is keener to end than its reference. Were it kept from ending, every
// token would be likelier under the reference, and the penalty would be a reward.
func TestKLDoesNotRunNegativeWhateverTheDecodingSettings(t *testing.T) {
	l, reluctant := newLearner(t, torch.Float32), spec
	reluctant.Stop = 0.5
	l.Reference, l.settings.Updates = open(t, tiny.Folder(t, reluctant), torch.Float32), 1
	if step := learn(t, l, questions(200), nil); !(*step.KL > 0.3) {
		t.Errorf("the KL is %v", *step.KL)
	}
}

func TestAJudgesErrorStopsTraining(t *testing.T) {
	l, broken := newLearner(t, torch.Float32), errors.New("the reader broke")
	l.Job.Train, l.Job.Validation, l.Job.Out = questions(2), questions(2), t.TempDir()
	err := torch.Do(func() error {
		l.Reward = func(context.Context, []reward.Attempt) ([]reward.Outcome, error) { return nil, broken }
		_, err := l.PPO(t.Context(), l.settings)
		return err
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

// trainForDigits pays for each rewrite that holds a digit.
func trainForDigits(t *testing.T, adjust func(*schemas.PPO)) (steps []schemas.Step, gain float64) {
	l := newLearner(t, torch.Float32)
	l.Job.Train, l.Job.Validation, l.Job.Out = questions(32), questions(5), t.TempDir()
	l.Job.Settings.Batch = 32
	l.Job.Settings.Epochs = 25
	l.Job.Settings.ValidateEvery = 25
	l.Job.Settings.LearningRate = 3e-3
	l.settings.Beta, l.settings.Horizon = 0.01, 320
	adjust(&l.settings)
	l.Reward = scoring(func(_ int, rewrite string) float64 {
		if strings.ContainsAny(rewrite, "0123456789") {
			return 1
		}
		return 0
	})
	must(t, torch.Do(func() (err error) {
		steps, err = l.PPO(t.Context(), l.settings)
		return err
	}))
	for i := range 5 {
		gain += (*steps[len(steps)-1-i].Reward - *steps[i].Reward) / 5
	}
	return steps, gain
}

func TestThePolicyLearnsFromTheRewardAndNotFromAPlacebo(t *testing.T) {
	steps, gain := trainForDigits(t, func(*schemas.PPO) {})
	_, placebo := trainForDigits(t, func(s *schemas.PPO) { s.ShuffleRewards = true })
	t.Logf("the reward rose by %.0f points, and by %.0f when shuffled", gain, placebo)
	if gain < 40 || placebo > gain/2 {
		t.Error("want a rise of 40 points, and less than half of it when shuffled")
	}
	if last := steps[len(steps)-1]; !last.Kept || *last.ValidationScore != 100 {
		t.Errorf("the last model validates at %v, and is kept: %v", *last.ValidationScore, last.Kept)
	}
}

func TestEachStepUsesTheBetaThatTheLastOneLeft(t *testing.T) {
	l := newLearner(t, torch.Float32)
	l.settings.Horizon, l.settings.TargetKL = 8, 0.01
	first := learn(t, l, questions(8), nil) // a KL of zero is far below the target
	tiny.Do(t, func() { jitter(l.Policy, 0.2, 2) })
	second, third := learn(t, l, questions(8), nil), learn(t, l, questions(8), nil)
	got, want := []float64{*first.Beta, *second.Beta, *third.Beta}, []float64{0.2, 0.2 * 0.8, 0.2 * 0.8 * 1.2}
	if !near(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
