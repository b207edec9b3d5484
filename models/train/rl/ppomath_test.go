package rl

import (
	"math"
	"slices"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/schemas"
)

// scored is a rollout on which the policy agrees with the reference, and expected nothing.
func scored(tokens int, score float64) *rollout {
	zeros := make([]float64, tokens)
	return &rollout{logProbs: zeros, referenceLogProbs: zeros, values: zeros, score: score}
}

func TestEachScoreLandsOnItsOwnLastToken(t *testing.T) {
	rollouts := []*rollout{scored(1, 0.25), scored(4, 1), scored(2, -0.1)}
	estimate(rollouts, 0.2, schemas.PPO{}) // with γ = 0 a token's return is its own reward
	for i, want := range [][]float64{{0.25}, {0, 0, 0, 1}, {0, -0.1}} {
		if !near(rollouts[i].returns, want) {
			t.Errorf("rollout %d: got %v, want %v", i, rollouts[i].returns, want)
		}
	}
}

func TestEachTokenPaysForItsOwnDivergence(t *testing.T) {
	r := rollout{logProbs: []float64{-1, -3}, referenceLogProbs: []float64{-3, -2}, score: 1}
	if got, want := r.rewards(0.25), []float64{-0.5, 1.25}; !near(got, want) || r.kl() != 1 {
		t.Errorf("rewards %v and KL %v, want %v and 1", got, r.kl(), want)
	}
}

func TestAdvantagesAreDiscountedResiduals(t *testing.T) {
	// The residuals are 1 + 0.5·4 - 2 = 1, 0 + 0.5·1 - 4 = -3.5 and 3 - 1 = 2, and γλ is 0.4.
	advantages, returns := gae([]float64{1, 0, 3}, []float64{2, 4, 1}, 0.5, 0.8)
	if !near(advantages, []float64{-0.08, -2.7, 2}) || !near(returns, []float64{1.92, 1.3, 3}) {
		t.Errorf("advantages %v and returns %v", advantages, returns)
	}
}

func TestPaddingNeverEntersWhitening(t *testing.T) {
	// The advantages 6, 1, 1, 1, 1 have mean 2 and deviation 2. Three more zeros would change both.
	short, long := scored(1, 6), scored(4, 1)
	estimate([]*rollout{short, long}, 0, schemas.PPO{Gamma: 1, Lambda: 1})
	got, want := slices.Concat(short.advantages, long.advantages), []float64{2, -0.5, -0.5, -0.5, -0.5}
	if !near(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEqualAdvantagesWhitenToZero(t *testing.T) {
	rollouts := []*rollout{scored(3, 0.1), scored(7, 0.1)}
	if estimate(rollouts, 0, schemas.PPO{Gamma: 1, Lambda: 1}); !near(rollouts[0].advantages, make([]float64, 3)) {
		t.Errorf("got %v", rollouts[0].advantages)
	}
}

func TestLargeAdvantagesGetProportionallyLargeGradients(t *testing.T) {
	r := scored(4, 0)
	r.advantages, r.returns = []float64{0.5, 5, 50, -50}, []float64{0.5, 3, 30, -30}
	tiny.Do(t, func() {
		logProbs, values := torch.CPU.Zeros(torch.Float32, 4), torch.CPU.Zeros(torch.Float32, 4)
		logProbs.Trainable()
		values.Trainable()
		torch.Record(func() {
			policy, value := losses(logProbs, values, []*rollout{r}, schemas.DefaultPPO())
			policy.Add(value).Backward()
		})
		if got := logProbs.Grad().Floats(); !near(got, []float32{-0.5, -5, -50, 50}) {
			t.Errorf("advantages %v give the gradient %v", r.advantages, got)
		}
		if got := values.Grad().Floats(); !near(got, []float32{-0.5, -3, -30, 30}) {
			t.Errorf("returns %v give the gradient %v", r.returns, got)
		}
	})
}

func TestBetaAdaptsTowardsTheTarget(t *testing.T) {
	for _, c := range []struct {
		name             string
		target, kl, want float64
		rollouts         int
	}{
		{"on target", 6, 6, 1, 10},
		{"a tenth above", 6, 6.6, 1.01, 10},
		{"far above", 6, 600, 1.02, 10},
		{"far below", 6, -1, 0.98, 10},
		{"a batch beyond the horizon", 6, 0, 0.8, 5000},
		{"no target", 0, 600, 1, 10},
	} {
		got := adapt(1, c.kl, c.rollouts, schemas.PPO{TargetKL: c.target, Horizon: 100})
		if math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
