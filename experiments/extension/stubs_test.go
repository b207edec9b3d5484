package extension

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/runners"
	"reask/schemas"
)

const experimentFile = `
precision: fp32
data:
  vague: {train: train.jsonl, test: test.jsonl, validation: 0.2, corpus: corpus.jsonl, qrels: qrels.tsv}
retrievers:
  words: {from: bm25}
  full: {without_stubs: words, least_words: 2}
rewriters:
  guided: {from: rewriter, method: guided, reward: full, train: {epochs: 30, patience: 30, learning_rate: 0.005}}
  tuned: {from: guided, method: rloo, reward: full, train: {steps: 2}}
systems:
  plain: {retriever: full}
  tuned: {retriever: full, rewriter: tuned}
  with-stubs: {retriever: words, rewriter: tuned, baseline: tuned}
`

// withStubs writes the task, and gives its corpus a stub for each passage, which has only that passage's title.
func withStubs(t *testing.T) (dir string) {
	dir = t.TempDir()
	must(t, pipelinetest.Write(dir, 40))
	corpus, err := os.ReadFile(dir + "/corpus.jsonl")
	must(t, err)
	for _, desk := range allDesks {
		corpus = fmt.Appendf(corpus, `{"_id": "stub-%s", "title": "%[1]s %[1]s", "text": "%[1]s"}`+"\n", desk)
	}
	must(t, os.WriteFile(dir+"/corpus.jsonl", corpus, 0o600))
	must(t, os.WriteFile(dir+"/experiment.yaml", []byte(experimentFile), 0o600))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARetrieverThatWrapsAnotherGetsAVerdictAGateAndTraining(t *testing.T) {
	dir := withStubs(t)
	night := func(options run.Options, overrides ...string) *schemas.Results {
		graph, err := pipelines.Load(t.Context(), dir+"/experiment.yaml", overrides, nil)
		must(t, err)
		options.Out, options.Device, options.Runner = dir+"/out", "cpu", runners.Local
		results, err := run.Run(t.Context(), graph, options)
		must(t, err)
		return results
	}

	results := night(run.Options{Pin: "production"})
	tuned, stubs := results.Systems[1], results.Systems[2]
	if tuned.Score < 90 || *tuned.Verdict != schemas.Helps || tuned.RetrieverFrom != "without stubs" {
		t.Errorf("training on its ranks gives %+v", tuned)
	}
	if *stubs.Verdict != schemas.Hurts {
		t.Errorf("the retriever within it gives %+v", stubs)
	}

	if gate := night(run.Options{Gate: "production"}).Gate; !gate.Passed {
		t.Errorf("the same systems fail their gate: %+v", gate)
	}
	strict := []string{"retrievers.strict={without_stubs: words, least_words: 99}", "systems.tuned.retriever=strict"}
	if gate := night(run.Options{Gate: "production"}, strict...).Gate; gate.Passed || gate.Verdict != schemas.Hurts {
		t.Errorf("a search that leaves out every passage has the gate %+v", gate)
	}

	for override, want := range map[string]string{
		"retrievers.full.k1=1":               "it is not for a search without stubs",
		"retrievers.full.least_words=0":      "must be at least 1",
		"retrievers.full.without_stubs=full": "made from itself",
	} {
		_, err := pipelines.Load(t.Context(), dir+"/experiment.yaml", []string{override}, nil)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", override, err, want)
		}
	}
}
