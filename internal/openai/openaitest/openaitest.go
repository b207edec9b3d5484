// Package openaitest is an OpenAI-compatible chat endpoint on loopback, which fails on demand.
// A word counts as a token.
package openaitest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"reask/schemas"
)

// Request is one that the server has received.
type Request struct {
	Messages      []schemas.Message
	Body          map[string]any // every field, the model and the messages too
	Authorization string         // the header
	Header        http.Header
}

// Server records what it is asked. Its methods are safe for concurrent use.
type Server struct {
	URL string // ends in /v1

	answer   func([]schemas.Message) string
	listener *httptest.Server
	closing  chan struct{}
	once     sync.Once
	ways     atomic.Pointer[Ways]

	mutex    sync.Mutex
	key      string
	script   []Fault
	choose   func(Request) Fault
	received []Request
	answered []Request
}

var servers atomic.Int64

// NewServer serves any model until the test ends. It calls answer from several goroutines at once.
func NewServer(t testing.TB, answer func(messages []schemas.Message) string) *Server {
	t.Helper()
	s := &Server{answer: answer, closing: make(chan struct{})}
	s.Imitate(Ways{})
	// A process keeps its limits for a URL, and the system may give a later server the same port.
	path := fmt.Sprintf("/%d/v1", servers.Add(1))
	routes := http.NewServeMux()
	routes.Handle("POST "+path+"/chat/completions", s)
	s.listener = httptest.NewServer(routes)
	s.URL = s.listener.URL + path
	t.Cleanup(s.Close)
	return s
}

// Close takes the server down.
func (s *Server) Close() {
	s.once.Do(func() {
		close(s.closing)
		s.listener.Close()
	})
}

// RequireKey makes the server refuse every other key, and requests without one.
func (s *Server) RequireKey(key string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.key = key
}

// Script gives the next requests these faults, one each, after those that are scripted already.
func (s *Server) Script(faults ...Fault) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.script = append(s.script, faults...)
}

// FaultBy has a function choose the fault of each request that the script does not cover. It is called from
// several goroutines at once, after the request is recorded, and may block. Nil ends the faults.
func (s *Server) FaultBy(choose func(Request) Fault) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.choose = choose
}

// Received gives every request so far, in the order of arrival.
func (s *Server) Received() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.received)
}

// Answered gives the requests that got a whole reply, which may be cut off, refused or too long.
// A request is listed just before its reply is sent.
func (s *Server) Answered() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.answered)
}

const retryAfterMilliseconds = "Retry-After-Ms"

// ServeHTTP answers a request for a chat completion. A test with a fake clock calls it without the network.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, valid := parse(r)
	if !valid {
		failure(http.StatusBadRequest, invalidRequest, nil, "You must provide a model and messages.").send(w)
		return
	}
	// Whatever fails is thus retried at once, in a child process too.
	w.Header().Set(retryAfterMilliseconds, "1")
	ways := *s.ways.Load()
	fault := s.receive(request, ways)
	if !ways.Limit.admits(w.Header()) {
		fault = RateLimited
	}
	if refusal, objects := ways.objection(request); objects && fault == None {
		refusal.send(w)
		return
	}
	if fault == Stall {
		select {
		case <-r.Context().Done():
		case <-s.closing:
		}
		panic(http.ErrAbortHandler)
	}
	response := s.respond(request, fault, ways)
	if fault.isReply() && r.Context().Err() == nil {
		s.mutex.Lock()
		s.answered = append(s.answered, request)
		s.mutex.Unlock()
	}
	response.send(w)
}

func parse(r *http.Request) (request Request, valid bool) {
	var fields struct {
		Model    string
		Messages []schemas.Message
	}
	data, err := io.ReadAll(r.Body)
	valid = err == nil && json.Unmarshal(data, &fields) == nil && json.Unmarshal(data, &request.Body) == nil
	request.Messages = fields.Messages
	request.Authorization, request.Header = r.Header.Get("Authorization"), r.Header
	return request, valid && fields.Model != "" && len(fields.Messages) > 0
}

// receive records a request, and gives its fault.
func (s *Server) receive(request Request, ways Ways) Fault {
	s.mutex.Lock()
	s.received = append(s.received, request)
	fault, choose := None, s.choose
	switch {
	case s.key != "" && request.key(ways) != s.key:
		fault, choose = Unauthorized, nil
	case len(s.script) > 0:
		fault, choose = s.script[0], nil
		s.script = s.script[1:]
	}
	s.mutex.Unlock()
	if choose != nil {
		return choose(request)
	}
	return fault
}

func (r Request) key(ways Ways) string {
	if ways.KeyHeader != "" {
		return r.Header.Get(ways.KeyHeader)
	}
	if key, isBearer := strings.CutPrefix(r.Authorization, "Bearer "); isBearer {
		return key
	}
	return ""
}

func (r Request) promptTokens() (count int) {
	for _, message := range r.Messages {
		count += len(strings.Fields(message.Content))
	}
	return count
}

// maxTokens is 0 if the request sets no limit.
func (r Request) maxTokens() int {
	limit, _ := r.Body["max_tokens"].(float64)
	newer, _ := r.Body["max_completion_tokens"].(float64)
	return int(max(limit, newer))
}
