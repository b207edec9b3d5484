package rl

import (
	"math"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/torch"
	"reask/schemas"
)

// listen zeroes the reward, and collects the rewrites that it is asked about.
func listen(l *ppo) *[]string {
	heard := new([]string)
	l.settings.Miss = 0
	l.Reward = scoring(func(_ int, rewrite string) float64 {
		*heard = append(*heard, rewrite)
		return 0
	})
	return heard
}

// With no reward and no divergence yet, PPO's own terms are zero.
func TestMixerForcesAndTeachesTheFirstTokensOfTheQuestion(t *testing.T) {
	l := newLearner(t, torch.Float32)
	l.settings.Mixer = &schemas.Mixer{Tokens: 3, Every: 10}
	heard, batch := listen(l), questions(5)[2:] // "who left left" and longer

	var surprise float64
	tiny.Do(t, func() {
		for _, q := range batch {
			e := l.Policy.Copying(q.Query())
			_, _, logProbs := evaluate(l.Policy.Model, []decode.Example{e}, l.settings.Temperature)
			surprise -= logProbs.Narrow(0, 0, 3).Sum().Item()
		}
	})
	var loss float64
	step := learn(t, l, batch, func(losses []float32) { loss = float64(losses[0]) })

	// Every rollout has its two forced tokens and at least one more, so all tokens count once.
	if want := surprise / (*step.Length * float64(len(batch))); math.Abs(loss-want) > 1e-4 || want == 0 {
		t.Errorf("the loss is %v, want %v", loss, want)
	}
	for _, rewrite := range *heard {
		if !strings.HasPrefix(rewrite, "who left") {
			t.Errorf("%q does not start as its question does", rewrite)
		}
	}
}

func TestMixerImitatesOneTokenFewerEachTimeDownToOne(t *testing.T) {
	var got []int
	for step := 1; step <= 8; step++ {
		got = append(got, imitatedTokens(&schemas.Mixer{Tokens: 3, Every: 2}, step))
	}
	if !slices.Equal(got, []int{3, 3, 2, 2, 1, 1, 1, 1}) {
		t.Errorf("imitated tokens: %v", got)
	}
}

func TestBeamRolloutsAreWhatATestWouldWrite(t *testing.T) {
	l := newLearner(t, torch.Float32)
	l.settings.BeamRollouts = true
	heard, batch := listen(l), questions(5)
	learn(t, l, batch, nil)
	rewrites, err := l.Policy.Rewrite(t.Context(), schemas.Queries(batch))
	must(t, err)
	var want []string
	for _, rewrite := range rewrites {
		want = append(want, rewrite.Text)
	}
	if !slices.Equal(*heard, want) {
		t.Errorf("rollouts %q, rewrites %q", *heard, want)
	}
}
