package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"reask/internal/datasets"
	"reask/models/exported"
)

// statusClientLeft is nginx's, and only ever counted: nobody is there to read it.
const statusClientLeft = 499

// service has the routes.
type service struct {
	Settings
	rewriter *exported.Rewriter
	places   chan struct{} // has an element for each request that is accepted and not yet answered
	metrics  *metrics
}

func newService(rewriter *exported.Rewriter, settings Settings) *service {
	s := &service{Settings: settings, rewriter: rewriter, places: make(chan struct{}, settings.Queue)}
	s.metrics = newMetrics(rewriter, func() int { return len(s.places) })
	return s
}

func (s *service) handler() http.Handler {
	routes := http.NewServeMux()
	rewriting := func(path string, reply replier) {
		routes.Handle("POST "+path, s.metrics.observed(path, s.guarded(s.rewriting(reply))))
	}
	rewriting("/rewrite", func(w http.ResponseWriter, _ request, result exported.Result) {
		send(w, http.StatusOK, result)
	})
	rewriting("/v1/chat/completions", complete)
	routes.Handle("GET /v1/models", s.guarded(http.HandlerFunc(listModels)))
	routes.Handle("GET /metrics", s.guarded(s.metrics.handler()))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		send(w, http.StatusOK, map[string]string{"status": "ok"})
	})
	return routes
}

// request is the body of both routes. Any other field of OpenAI's, such as temperature, changes nothing.
type request struct {
	Messages json.RawMessage `json:"messages"`
	Title    string          `json:"title"`
	Section  string          `json:"section"`
	completionRequest
}

// replier writes a result in the form of its route.
type replier func(http.ResponseWriter, request, exported.Result)

// refusal is why a request gets no rewrite.
type refusal struct {
	status  int
	message string
}

var tooLarge = &refusal{
	http.StatusRequestEntityTooLarge, "the request is over 1 MiB: send only the latest messages",
}

func (s *service) rewriting(reply replier) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > maxBodyBytes {
			refuse(w, tooLarge.status, tooLarge.message)
			return
		}
		select {
		case s.places <- struct{}{}:
			defer func() { <-s.places }()
		default:
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusTooManyRequests, fmt.Sprintf("%d requests are under way already: "+
				"try again, or use the question as it is", s.Queue))
			return
		}
		body, refused := read(w, r)
		var result exported.Result
		if refused == nil {
			result, refused = s.rewrite(r.Context(), body)
		}
		if refused != nil {
			refuse(w, refused.status, refused.message)
			return
		}
		s.metrics.count(result)
		reply(w, body, result)
	}
}

func read(w http.ResponseWriter, r *http.Request) (body request, _ *refusal) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return body, tooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return body, &refusal{http.StatusRequestTimeout, fmt.Sprint("send the whole request within ", readTimeout)}
	}
	if err == nil {
		err = json.Unmarshal(text, &body)
	}
	if err != nil {
		return body, &refusal{http.StatusBadRequest,
			fmt.Sprintf(`send JSON such as {"messages": [{"role": "user", "content": "..."}]}: %v`, err)}
	}
	if len(body.Title)+len(body.Section) > maxTitleBytes {
		return body, &refusal{http.StatusBadRequest, "the title and the section are over 10 kB: cut them"}
	}
	if body.N > 1 {
		return body, &refusal{http.StatusBadRequest, "a question has one rewrite: remove n"}
	}
	return body, nil
}

func (s *service) rewrite(client context.Context, body request) (result exported.Result, _ *refusal) {
	query, err := datasets.ParseQuery(body.Messages)
	if err != nil {
		return result, &refusal{http.StatusBadRequest, err.Error()}
	}
	query.Title, query.Section = body.Title, body.Section
	ctx, cancel := context.WithTimeout(client, s.Timeout)
	defer cancel()
	result, err = s.rewriter.RewriteQuery(ctx, query)
	switch {
	case err == nil:
		return result, nil
	case client.Err() != nil:
		return result, &refusal{statusClientLeft, "the client has left"}
	case ctx.Err() != nil:
		return result, &refusal{http.StatusGatewayTimeout, fmt.Sprint("the rewriter took over ", s.Timeout)}
	}
	// An endpoint's error may quote its key or a conversation, in any encoding, so none of its words are passed on.
	s.Log("the rewriter failed on a request: to see why, run reask rewrite with the same --rewriter and --key-env")
	return result, &refusal{http.StatusInternalServerError, "the rewriter failed: use the question as it is"}
}

// refuse sends an error in OpenAI's form, which its clients then show.
func refuse(w http.ResponseWriter, status int, message string) {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	send(w, status, map[string]any{"error": map[string]any{"message": message, "type": kind}})
}

func send(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has left
}
