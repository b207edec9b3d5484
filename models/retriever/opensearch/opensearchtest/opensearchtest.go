// Package opensearchtest runs a real OpenSearch on loopback, for tests behind the tag acceptance.
package opensearchtest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"reask/internal/store"
	"reask/schemas"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// definition has the BM25 settings of Anserini, which the embedded retriever shares.
const definition = `{
	"settings": {
		"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1,
		"similarity": {"default": {"type": "BM25", "k1": 0.9, "b": 0.4}}
	},
	"mappings": {"properties": {
		"id": {"type": "keyword"},
		"title": {"type": "text", "analyzer": "english"},
		"text": {"type": "text", "analyzer": "english"}
	}}
}`

// Load makes an index of passages, and gives its address. A passage's id is both its _id and its field id.
// Later writes show only after a request to _refresh.
func (s *Server) Load(t testing.TB, index string, passages []schemas.Passage) (address string) {
	t.Helper()
	s.Request(t, http.MethodPut, index, definition)
	for block := range slices.Chunk(passages, 1000) {
		var lines []any
		for _, p := range block {
			lines = append(lines,
				map[string]any{"index": map[string]string{"_id": p.ID}},
				map[string]string{"id": p.ID, "title": p.Title, "text": p.Text})
		}
		var body bytes.Buffer
		must(t, store.EncodeLines(&body, lines))
		answer := s.Request(t, http.MethodPost, index+"/_bulk?filter_path=errors,items.*.error", body.String())
		var bulk struct{ Errors bool }
		if must(t, json.Unmarshal(answer, &bulk)); bulk.Errors {
			t.Fatalf("loading %s: %.500s", index, answer)
		}
	}
	s.Request(t, http.MethodPost, index+"/_refresh", "")
	return s.URL + "/" + index
}

// Request sends JSON, or nothing, to a path such as passages/_refresh. It fails the test unless that succeeds.
func (s *Server) Request(t testing.TB, method, path, body string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL+"/"+path, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if must(t, err); response.StatusCode >= 300 {
		t.Fatalf("%s %s: %s: %.500s", method, path, response.Status, answer)
	}
	return answer
}

// HTTPEntry is the YAML of a retriever that asks an index from Load through the key http, with a query of its own.
func HTTPEntry(index string) string {
	return `{http: "` + index + `/_search", hits: hits.hits, id: _id, text: _source.text, title: _source.title,
		score: _score, request: {size: "{top_k}", query: {bool: {should: [
			{match: {title: {query: "{query}", boost: 2}}}, {match: {text: "{query}"}}]}}}}`
}
