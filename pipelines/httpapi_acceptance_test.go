//go:build acceptance

package pipelines_test

import (
	"fmt"
	"testing"

	"reask/models/httpapi/httpapitest"
	"reask/models/httpapi/langchaintest"
	"reask/models/retriever/opensearch/opensearchtest"
	"reask/pipelines/run"
	"reask/schemas"
)

// helpsThrough tests the ships without their corpus. Every follow-up alone finds the builders in one order,
// whichever that is, so the scores are those of BM25.
func (p project) helpsThrough(entry string) *schemas.Results {
	p.Helper()
	results := p.run("data.chats.corpus=null", "retrievers.words="+entry)
	p.scores(system(results, "plain"), plainNDCG())
	if pasted := system(results, "questions"); pasted.Score != 100 || *pasted.Verdict != schemas.Helps {
		p.Errorf("through %s: %+v", entry, pasted)
	}
	found := table[schemas.Prediction](p, named(results, "predict/questions"), "test/*")
	p.says([]string{found[1].Output().Hits[0].Text}, found[1].DialogueID+"\nIt was built by yard")
	return results
}

func (p project) failsThrough(entry string, want ...string) {
	p.Helper()
	_, err := run.Run(p.Context(), p.load("data.chats.corpus=null", "retrievers.words="+entry), p.options())
	p.says([]string{fmt.Sprint(err)}, want...)
	p.Log(err)
}

func TestAcceptanceAVerdictThroughLangChainBehindFastAPI(t *testing.T) {
	p := newSearch(t)
	// rank_bm25 gives no weight to a word that half of the passages have, as "built" would be without these.
	passages := httpapitest.ReadPassages(t, "docs.jsonl")
	for i := range ships {
		passages = append(passages, schemas.Passage{ID: fmt.Sprint("other", i), Text: "Nothing of note happened here."})
	}
	server := langchaintest.Start(t, passages)
	p.helpsThrough(fmt.Sprintf("{http: %q}", server.Search))
	p.helpsThrough(fmt.Sprintf(`{http: %q, params: {q: "{query}", k: "{top_k}"},
		id: metadata.source, text: page_content}`, server.Documents))

	p.failsThrough(fmt.Sprintf(`{http: %q, request: {q: "{query}"}}`, server.Search), "status 422", "Field required")
	p.failsThrough(fmt.Sprintf("{http: %q}", server.Documents), "params for a GET")
	p.failsThrough(fmt.Sprintf(`{http: %q, params: {q: "{query}"}}`, server.Documents), "metadata, page_content")
}

func TestAcceptanceAVerdictThroughOpenSearchWithAQueryOfItsOwn(t *testing.T) {
	server := opensearchtest.Start(t)
	p := newSearch(t)
	index := server.Load(t, "ships", httpapitest.ReadPassages(t, "docs.jsonl"))
	p.helpsThrough(opensearchtest.HTTPEntry(index))
	p.failsThrough(fmt.Sprintf(`{http: "%s/_search"}`, index), "status 400", "give the fields that it takes")
	p.failsThrough(opensearchtest.HTTPEntry(index+"-typo"), "no such index", "check the URL")
}
