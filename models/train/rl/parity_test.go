package rl

import (
	"fmt"
	"slices"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/torch"
)

// The policy is moved between the two passes, so that the second is clipped.
func TestParityOfTinyPPO(t *testing.T) {
	l, batch := newLearner(t, torch.Float32), questions(12)
	l.settings.Temperature, l.settings.Gamma, l.settings.ClipValue = 0.9, 0.97, 0.15
	l.Policy.LimitTraining(80) // three parts or so
	tiny.Do(t, func() { jitter(l.Policy, 0.03, 2) })

	var prompts, responses [][]int
	var lengths []int
	var scores []float64
	for i, e := range rollOut(t, l, batch) {
		prompts = append(prompts, e.Prompt)
		responses = append(responses, e.Target)
		lengths = append(lengths, len(e.Target))
		scores = append(scores, []float64{-0.1, 0.5, 1}[i%3])
	}
	if slices.Min(lengths) > 2 || slices.Max(lengths) < l.Policy.Settings.Decoding.MaxTokens {
		t.Errorf("rewrites of %v tokens leave padding or the limit untested", lengths)
	}

	type pass struct {
		Losses    []float32          // total, policy, value
		Clipped   map[string]float64 // share of the tokens
		Gradients parity.Sketches
	}
	var got []pass
	policies := []string{t.TempDir(), t.TempDir()}
	step := learn(t, l, batch, func(losses []float32) {
		if err := l.Save(policies[len(got)]); err != nil {
			t.Error(err)
		}
		got = append(got, pass{Losses: losses, Gradients: parity.Gradients(l.Policy.Parameters)})
		jitter(l.Policy, 0.03, 3)
	})

	var want struct {
		KL, Entropy float64
		Passes      [2]pass
	}
	s := l.settings
	parity.Expect(t, "ppo", parity.Arguments{
		"policies": policies, "reference": tiny.Folder(t, spec),
		"prompts": prompts, "responses": responses, "scores": scores,
		"settings": map[string]float64{
			"temperature": s.Temperature, "beta": s.Beta, "gamma": s.Gamma, "lambda": s.Lambda,
			"clip_ratio": s.ClipRatio, "clip_value": s.ClipValue, "value_weight": s.ValueWeight,
		},
	}, &want)

	if !near([]float64{*step.KL, *step.Entropy}, []float64{want.KL, want.Entropy}) {
		t.Errorf("KL %v and entropy %v, want %v and %v", *step.KL, *step.Entropy, want.KL, want.Entropy)
	}
	for i, want := range want.Passes {
		if !near(got[i].Losses, want.Losses) {
			t.Errorf("pass %d: losses %v, want %v", i+1, got[i].Losses, want.Losses)
		}
		got[i].Gradients.Match(t, fmt.Sprint("gradient ", i+1), want.Gradients, 1e-4)
	}
	for _, clip := range []string{"high ratio", "low ratio", "value"} {
		if want.Passes[1].Clipped[clip] == 0 {
			t.Errorf("the clip on a %s never acts, which leaves it untested", clip)
		}
	}
}

func near[T float32 | float64](got, want []T) bool { return parity.Distance(got, want) < 2e-5 }
