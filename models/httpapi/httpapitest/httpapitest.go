// Package httpapitest has mocks of a team's own search and rewriter, which listen on loopback.
package httpapitest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"reask/internal/corpora"
	"reask/internal/records"
	"reask/schemas"
)

// Request is what a mock has received.
type Request struct {
	Method string
	URI    string // the path with its parameters
	Header http.Header
	Body   []byte
}

// Server is a mock that records its requests, and whose behaviour can be exchanged while it runs.
type Server struct {
	URL string

	server   *httptest.Server
	mutex    sync.Mutex
	handler  http.HandlerFunc
	received []Request
}

// NewServer runs a handler at a path until the test ends.
func NewServer(t testing.TB, path string, handler http.HandlerFunc) *Server {
	s := &Server{handler: handler}
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.server.URL + path
	t.Cleanup(s.Close)
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // the handler refuses a body that has broken off
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mutex.Lock()
	s.received = append(s.received, Request{r.Method, r.RequestURI, r.Header, body})
	handler := s.handler
	s.mutex.Unlock()
	handler(w, r)
}

// Deploy has another handler answer from now on.
func (s *Server) Deploy(handler http.HandlerFunc) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.handler = handler
}

// Received lists the requests so far.
func (s *Server) Received() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.received)
}

// Close stops the server, after which it refuses connections.
func (s *Server) Close() { s.server.Close() }

// Replying gives every request the same response.
func Replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // it fails only if the client has left
	}
}

// Stalling answers no request, and waits until its client has left.
func Stalling(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// answering decodes each request as FastAPI does, which refuses one of another shape with a 422 that repeats it.
func answering[Body any](answer func(Body) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		input, _ := io.ReadAll(r.Body)
		decoder := json.NewDecoder(bytes.NewReader(input))
		decoder.DisallowUnknownFields()
		var body Body
		var reply any
		if err := decoder.Decode(&body); err != nil {
			w.WriteHeader(http.StatusUnprocessableEntity)
			reply = map[string]any{"detail": []any{map[string]string{"msg": err.Error(), "input": string(input)}}}
		} else {
			reply = answer(body)
		}
		_ = json.NewEncoder(w).Encode(reply) // it fails only if the client has left
	}
}

// Search gives the passages for a query, best first.
type Search func(query string) []schemas.Passage

// Searching speaks as reask expects of a search that has no further settings.
func Searching(search Search) http.HandlerFunc {
	type request struct {
		Query string `json:"query"`
		TopK  int    `json:"top_k"`
	}
	return answering(func(r request) any {
		found := search(r.Query)
		results := []map[string]string{}
		for _, passage := range found[:min(len(found), r.TopK)] {
			results = append(results, map[string]string{"id": passage.ID, "text": passage.Whole()})
		}
		return map[string]any{"results": results}
	})
}

// Rewriting speaks as reask expects of a rewriter that has no further settings.
func Rewriting(rewrite func(messages []schemas.Message) string) http.HandlerFunc {
	type request struct {
		Messages       []schemas.Message
		Title, Section string
	}
	return answering(func(r request) any { return map[string]string{"rewrite": rewrite(r.Messages)} })
}

// ByWords ranks passages by how many of the query's words they have, and finds none that has no such word.
// Passages that tie keep their order.
func ByWords(passages []schemas.Passage) Search {
	return func(query string) (found []schemas.Passage) {
		asked := wordsOf(query)
		shared := map[string]int{}
		for _, passage := range passages {
			for word := range wordsOf(passage.Whole()) {
				if asked[word] {
					shared[passage.ID]++
				}
			}
			if shared[passage.ID] > 0 {
				found = append(found, passage)
			}
		}
		slices.SortStableFunc(found, func(a, b schemas.Passage) int { return cmp.Compare(shared[b.ID], shared[a.ID]) })
		return found
	}
}

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), separates) {
		words[word] = true
	}
	return words
}

// Reversed is a search that has broken, and gives its worst result first.
func Reversed(search Search) Search {
	return func(query string) []schemas.Passage {
		found := slices.Clone(search(query))
		slices.Reverse(found)
		return found
	}
}

// ReadPassages reads a corpus, in any form that reask reads, for a mock to search.
func ReadPassages(t testing.TB, path string) (passages []schemas.Passage) {
	t.Helper()
	for passage, err := range corpora.Passages(records.File{Path: path}) {
		if err != nil {
			t.Fatal(err)
		}
		passages = append(passages, passage)
	}
	return passages
}
