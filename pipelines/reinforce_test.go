package pipelines_test

import (
	"slices"
	"testing"

	"reask/schemas"
)

func TestTheUserIsToldWhenARewardOnlyMadeTheRewriterWorse(t *testing.T) {
	p := newProject(t, 160, `
precision: fp32
data:
  vague: {train: train.jsonl, test: test.jsonl, validation: 0.2, corpus: corpus.jsonl, qrels: qrels.tsv}
retrievers:
  words: {from: bm25}
rewriters:
  guided:
    from: rewriter
    method: guided
    prompt: {max_tokens: 32}
    decoding: {max_tokens: 8}
    train: {epochs: 12, patience: 12, learning_rate: 0.005, dropout: 0}
  wrecked: {from: guided, method: rloo, rloo: {temperature: 2}, train: {steps: 2, learning_rate: 1}}
systems:
  guided: {retriever: words, rewriter: guided}
  wrecked: {retriever: words, rewriter: wrecked}
`)
	results := p.run()
	steps := table[schemas.Step](p, named(results, "rloo/wrecked"), schemas.StepsFile)
	if slices.ContainsFunc(steps, func(step schemas.Step) bool { return step.Kept }) {
		t.Errorf("a step is kept: %+v", steps)
	}
	p.scores(system(results, "wrecked"), system(results, "guided").Score)
	p.says(append(results.Notes, results.Warnings...), "the starting model is kept")
}
