package pipelines_test

import (
	"fmt"
	"strings"
	"testing"

	"reask/schemas"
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
  ppo-dense: {<<: *ppo, signal: probability}
  rloo: &rloo
    from: supervised
    method: rloo
    data: vague
    train: {epochs: 100, steps: 80, batch: 32, learning_rate: 0.001, validate_every: 80}
    rloo: {samples: 8, beta: 0.2} # with less of either, it may settle on one topic for all titles
  rloo-dense: {<<: *rloo, signal: probability}
  rloo-placebo: {<<: *rloo, rloo: {samples: 8, beta: 0.2, shuffle_rewards: true}}
  best-of: &best
    from: supervised
    method: best-of
    data: vague
    candidates: 32
    top_p: 1
    train: {epochs: 10, patience: 10, learning_rate: 0.003, dropout: 0}
  best-of-dense: {<<: *best, signal: probability}
systems:
  before: {reader: base, rewriter: supervised}
  ppo: {reader: base, rewriter: ppo}
  ppo-dense: {reader: base, rewriter: ppo-dense}
  ppo-placebo: {reader: base, rewriter: placebo}
  rloo: {reader: base, rewriter: rloo}
  rloo-dense: {reader: base, rewriter: rloo-dense}
  rloo-placebo: {reader: base, rewriter: rloo-placebo}
  best-of: {reader: base, rewriter: best-of}
  best-of-dense: {reader: base, rewriter: best-of-dense}
baseline: before
`

// The same task, with a search in the reader's place.
const searchControl = `
precision: fp32
data:
  fluent: {train: fluent.jsonl}
  vague: {train: train.jsonl, test: test.jsonl, validation: 0.2, corpus: corpus.jsonl, qrels: qrels.tsv}
retrievers:
  words: {from: bm25}
rewriters:
  supervised:
    from: rewriter
    method: supervised
    data: fluent
    prompt: {max_tokens: 32}
    decoding: {beams: 1, max_tokens: 8}
    train: {epochs: 4, batch: 32, learning_rate: 0.005, dropout: 0}
  guided:
    from: rewriter
    method: guided
    train: {epochs: 10, patience: 10, learning_rate: 0.005}
  ppo: &ppo
    from: supervised
    method: ppo
    train: {epochs: 100, steps: 80, batch: 64, learning_rate: 0.001, validate_every: 80}
    ppo: {beta: 0.05}
  ppo-placebo: {<<: *ppo, ppo: {beta: 0.05, shuffle_rewards: true}}
  rloo: &rloo
    from: supervised
    method: rloo
    train: {epochs: 100, steps: 80, batch: 32, learning_rate: 0.001, validate_every: 80}
    rloo: {samples: 8, beta: 0.2}
  rloo-score: {<<: *rloo, signal: score}
  rloo-placebo: {<<: *rloo, rloo: {samples: 8, beta: 0.2, shuffle_rewards: true}}
  best-of:
    from: supervised
    method: best-of
    candidates: 32
    top_p: 1
    train: {epochs: 10, patience: 10, learning_rate: 0.003, dropout: 0}
systems:
  before: {retriever: words, rewriter: supervised}
  guided: {retriever: words, rewriter: guided}
  ppo: {retriever: words, rewriter: ppo}
  ppo-placebo: {retriever: words, rewriter: ppo-placebo}
  rloo: {retriever: words, rewriter: rloo}
  rloo-score: {retriever: words, rewriter: rloo-score}
  rloo-placebo: {retriever: words, rewriter: rloo-placebo}
  best-of: {retriever: words, rewriter: best-of}
baseline: before
`

// DPO and GRPO, on the same search.
const preferenceControl = `
precision: fp32
data:
  fluent: {train: fluent.jsonl}
  vague: {train: train.jsonl, test: test.jsonl, validation: 0.2, corpus: corpus.jsonl, qrels: qrels.tsv}
retrievers:
  words: {from: bm25}
rewriters:
  supervised:
    from: rewriter
    method: supervised
    data: fluent
    prompt: {max_tokens: 32}
    decoding: {beams: 1, max_tokens: 8}
    train: {epochs: 4, batch: 32, learning_rate: 0.005, dropout: 0}
  grpo: &grpo
    from: supervised
    method: grpo
    train: {epochs: 100, steps: 80, batch: 32, learning_rate: 0.001, validate_every: 80}
    grpo: {beta: 0.2}
  grpo-placebo: {<<: *grpo, grpo: {beta: 0.2, shuffle_rewards: true}}
  dpo: &dpo
    from: supervised
    method: dpo
    candidates: 32
    top_p: 1
    train: {epochs: 100, steps: 80, batch: 32, learning_rate: 0.001, validate_every: 80}
  dpo-placebo: {<<: *dpo, dpo: {shuffle_rewards: true}}
systems:
  before: {retriever: words, rewriter: supervised}
  grpo: {retriever: words, rewriter: grpo}
  grpo-placebo: {retriever: words, rewriter: grpo-placebo}
  dpo: {retriever: words, rewriter: dpo}
  dpo-placebo: {retriever: words, rewriter: dpo-placebo}
baseline: before
`

func TestDPOAndGRPODoSoToo(t *testing.T) { runControl(t, preferenceControl, 1) }

func TestEveryMethodDoesSoWithARetriever(t *testing.T) { runControl(t, searchControl, 1) }

func TestEveryMethodLearnsFromTheRewardAndNotFromAShuffledOne(t *testing.T) {
	runControl(t, control, 1)
}

func runControl(t *testing.T, experiment string, seed int, overrides ...string) {
	p := newProject(t, 160, experiment)
	t.Chdir(p.dir) // which paths after --set start from
	for _, s := range p.run(append(overrides, fmt.Sprint("seed=", seed))...).Systems {
		t.Logf("seed %d: %s scores %.1f", seed, s.Name, s.Score)
		switch placebo := strings.HasSuffix(s.Name, "placebo"); {
		case s.Name == "before":
		case placebo && *s.Delta >= 5:
			t.Errorf("seed %d: %s gains %.1f, want under 5", seed, s.Name, *s.Delta)
		case !placebo && (*s.Delta < 30 || *s.Verdict != schemas.Helps):
			t.Errorf("seed %d: %s gains %.1f and %s, want 30 or more", seed, s.Name, *s.Delta, *s.Verdict)
		}
	}
}
