//go:build acceptance

package main

import (
	"fmt"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/models/httpapi/httpapitest"
	"reask/models/httpapi/langchaintest"
	"reask/models/retriever/opensearch/opensearchtest"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

// judges starts from a search's address, and requires a verdict from init and run alone.
func (p project) judges(search string, overrides ...string) {
	p.Helper()
	judge := openaitest.NewServer(p.T, pipelinetest.GradeShips)
	p.decode(new(any), "init", "chats.jsonl", "--search", search, "--judge", judge.URL, "--judge-model", "m")
	results := p.run(append([]string{"experiment.yaml"}, overrides...)...)
	if s := systemOf(results, "paste-questions"); *s.Verdict != schemas.Helps || s.Counted != 40 {
		p.Errorf("got %+v", s)
	}
	if s := systemOf(results, "keywords"); s.Verdict == nil || s.Metric != schemas.JudgedNDCGMetric {
		p.Errorf("got %+v", s)
	}
}

func TestAcceptanceInitJudgesLangChainBehindFastAPI(t *testing.T) {
	p, _ := ownSearch(t)
	// rank_bm25 gives no weight to a word that half of the passages have, as "built" would be without these.
	passages := httpapitest.ReadPassages(t, p.path("docs.jsonl"))
	for i := range 20 {
		passages = append(passages, schemas.Passage{ID: fmt.Sprint("other", i), Text: "Nothing of note happened here."})
	}
	p.judges(langchaintest.Start(t, passages).Search)
}

func TestAcceptanceInitJudgesOpenSearchWithAQueryOfItsOwn(t *testing.T) {
	p, _ := ownSearch(t)
	index := opensearchtest.Start(t).Load(t, "ships", httpapitest.ReadPassages(t, p.path("docs.jsonl")))
	p.judges(index+"/_search", "--set", "retrievers.ours="+opensearchtest.HTTPEntry(index))
}
