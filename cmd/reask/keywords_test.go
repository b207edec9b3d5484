package main

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestKeywordsAreRewrittenAndServedByNameWithTheirWeights(t *testing.T) {
	p := newProject(t, 1)
	const chat = `{"messages": [{"role": "user", "content": "Wer hat die Silbermöwe gebaut?"}, ` +
		`{"role": "assistant", "content": "Sie wurde von einer Werft aus Kiel gebaut."}, ` +
		`{"role": "user", "content": "Wann ist sie gesunken?"}]}`
	p.write("chat.jsonl", chat+"\n")
	var result map[string]any
	said := p.decode(&result, "rewrite", "--rewriter", "keywords", "--data", "chat.jsonl", "--out", "queries.jsonl")

	url, stop := p.serve("serve", "--rewriter", "keywords", "--form", "appended")
	read := func(response *http.Response, err error) string {
		p.must(err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		p.must(err)
		return string(text)
	}
	//nolint:bodyclose // read does
	reply := read(http.Post(url+"/rewrite", "application/json", strings.NewReader(chat)))
	metrics := read(http.Get(url + "/metrics")) //nolint:bodyclose // likewise
	stop()
	for text, parts := range map[string][]string{
		said:                    {"warning: 1 turns seem to be in a language", "method: ranking"},
		p.read("queries.jsonl"): {`"keywords":{"weights":[{"word":`, `"unfamiliar":true`},
		reply:                   {`"rewrite":"Wann ist sie gesunken?`, `"weight":1}`, `"unfamiliar":true`},
		metrics:                 {"reask_unfamiliar_total 1"},
	} {
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%q is not in %q", part, text)
			}
		}
	}
	p.fails(p.start("serve", "--rewriter", "keywords", "--form", "poem", "--listen", "127.0.0.1:0"), 2, "no form")
}
