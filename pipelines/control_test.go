package pipelines_test

import (
	"fmt"
	"testing"

	"reask/internal/metrics"
)

// The paper's result is a tie, which a broken trainer would reproduce too. Here
// the right result is known: see package pipelinetest for the task.
const control = `
precision: fp32
data:
  explicit: {train: explicit.jsonl}
  fluent: {train: fluent.jsonl}
  vague: {train: train.jsonl, test: test.jsonl, validation: 0.2}
readers:
  base: {from: reader, data: explicit, train: {epochs: 8, patience: 8, learning_rate: 0.003, dropout: 0}}
rewriters:
  supervised:
    from: rewriter
    method: supervised
    data: fluent
    prompt: {max_tokens: 32}
    decoding: {beams: 1, max_tokens: 8}
    train: {epochs: 4, batch: 32, learning_rate: 0.005, dropout: 0}
  ppo: &ppo
    from: supervised
    method: ppo
    data: vague
    train: {epochs: 100, steps: 80, batch: 64, learning_rate: 0.001, validate_every: 80}
    ppo: {beta: 0.05}
  placebo:
    <<: *ppo
    ppo: {beta: 0.05, shuffle_rewards: true}
systems:
  before: {reader: base, rewriter: supervised}
  after: {reader: base, rewriter: ppo}
  placebo: {reader: base, rewriter: placebo}
baseline: before
`

func TestPPOLearnsFromTheRewardAndNotFromAShuffledOne(t *testing.T) {
	p := newProject(t, 160, control)
	for seed := 1; seed <= 3; seed++ {
		results := p.run(fmt.Sprint("seed=", seed))
		before, after, placebo := system(results, "before"), system(results, "after"), system(results, "placebo")
		t.Logf("seed %d: F1 %.1f before, %.1f after PPO, %.1f after shuffled rewards", seed, before.F1, after.F1, placebo.F1)
		if gain := after.F1 - before.F1; gain < 30 || *after.Verdict != metrics.Helps {
			t.Errorf("seed %d: PPO gains %.1f F1 and %s, want 30 or more", seed, gain, *after.Verdict)
		}
		if gain := placebo.F1 - before.F1; gain >= 5 {
			t.Errorf("seed %d: shuffled rewards gain %.1f F1, want under 5", seed, gain)
		}
	}
}
