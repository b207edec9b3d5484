package main

import (
	"fmt"
	"net/http"
	"testing"

	"reask/models/httpapi/httpapitest"
	"reask/pipelines/pipelinetest"
)

func TestAGateFailsASearchThatReversesItsResultsAndAnOutageIsNoScore(t *testing.T) {
	p := newProject(t, 1)
	p.must(pipelinetest.WriteChats(p.dir, servedChats))
	working := httpapitest.ByWords(httpapitest.ReadPassages(t, p.path("docs.jsonl")))
	search := httpapitest.NewServer(t, "/search", httpapitest.Searching(working))
	p.write("nightly.yaml", fmt.Sprintf(`
data: {chats: {test: chats.jsonl, qrels: judged.tsv}}
retrievers: {ours: {http: %q, requests: {retries: 0}}}
rewriters: {pasted: {rule: questions}}
systems: {pasted: {retriever: ours, rewriter: pasted}}
`, search.URL))
	p.night(0, "--pin", "live")
	p.night(0, "--gate", "live")
	p.night(0)
	if sent := len(search.Received()); sent != 2*2*servedChats {
		t.Errorf("a pin, a gate and a plain run sent %d requests", sent)
	}

	search.Deploy(httpapitest.Searching(httpapitest.Reversed(working)))
	if change := p.night(3, "--gate", "live").Gate.Systems[0]; change.Delta > -50 || change.CorpusChanged {
		t.Errorf("with the results reversed: %+v", change)
	}

	search.Deploy(httpapitest.Replying(http.StatusOK, "<html>Down for maintenance</html>"))
	p.fails(p.start("run", "nightly.yaml", "--gate", "live"), 1, "an HTML page")
	search.Close()
	p.fails(p.start("run", "nightly.yaml", "--gate", "live"), 1, "cannot be reached")
}
