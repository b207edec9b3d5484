package serve_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"reask/internal/openai/openaitest"
	"reask/internal/serve"
	"reask/internal/store"
	"reask/models/endpoint"
	"reask/models/exported"
	"reask/schemas"
)

const (
	token    = "0123456789abcdef"
	followUp = `{"messages": [{"role": "user", "content": "Who was Zappa?"},
		{"role": "user", "content": "Is he dead?"}]}`
	rewrite = "Is Zappa dead?"
)

// server has a router that sends what has "he" to an endpoint, which a test can hold up or break.
type server struct {
	*testing.T
	url      string
	upstream *openaitest.Server
	stop     func() string // drains it, and gives its log
}

func start(t *testing.T, settings serve.Settings) server {
	upstream := openaitest.NewServer(t, func([]schemas.Message) string { return rewrite })
	s := startBefore(t, upstream.URL, settings)
	s.upstream = upstream
	return s
}

// startBefore starts a server in front of the endpoint at a URL.
func startBefore(t *testing.T, upstream string, settings serve.Settings) server {
	s := server{T: t}
	dir := t.TempDir()
	spec := endpoint.Rewriter{Prompt: endpoint.DefaultPrompt()}
	spec.Endpoint = schemas.Endpoint{URL: upstream, Model: "m"}
	s.must(exported.WriteSpec(dir, spec, nil))
	router := schemas.Router{Features: 1, Weights: map[string]float64{"word he": 1}}
	s.must(store.WriteJSON(filepath.Join(dir, schemas.RouterFile), router))
	rewriter, err := exported.Open(t.Context(), dir, exported.Options{})
	s.must(err)
	listener, err := serve.Listen("127.0.0.1:0", settings.Token)
	s.must(err)
	s.url = "http://" + listener.Addr().String()

	lines := make(chan string, 100)
	settings.Log = func(line string) { lines <- line }
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- serve.Serve(ctx, listener, rewriter, settings) }()
	s.stop = sync.OnceValue(func() (log string) {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		for len(lines) > 0 {
			log += <-lines + "\n"
		}
		return log
	})
	t.Cleanup(func() { s.stop() })
	return s
}

func (s server) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// expect sends a request, as POST if it has a body, and requires these parts in the status line and the reply.
// The headers are names with their values.
func (s server) expect(path string, body io.Reader, headers []string, want ...string) {
	s.Helper()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, _ := http.NewRequest(method, s.url+path, body)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.Error(err)
		return
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	for _, part := range want {
		if got := response.Status + "\n" + string(text); !strings.Contains(got, part) {
			s.Errorf("%s: want %q in %s", path, part, got)
		}
	}
}

func (s server) post(body string, want ...string) {
	s.Helper()
	s.expect("/rewrite", strings.NewReader(body), nil, want...)
}

// hold makes the endpoint wait until it is released, and tells of each request that reaches it.
func (s server) hold() (arrived chan struct{}, release func()) {
	arrived, released := make(chan struct{}, 10), make(chan struct{})
	s.upstream.FaultBy(func(openaitest.Request) openaitest.Fault {
		arrived <- struct{}{}
		<-released
		return openaitest.None
	})
	return arrived, func() { close(released) }
}

func TestEachOutcomeIsToldAndCountedAndNoTextIsLogged(t *testing.T) {
	s := start(t, serve.Settings{})
	s.expect("/healthz", nil, nil, "200")
	s.post(followUp, `{"rewrite":"Is Zappa dead?","changed":true,"skipped":false}`)
	s.post(strings.Replace(followUp, "he", "Bach", 1), `{"rewrite":"Is Bach dead?","changed":false,"skipped":true}`)
	s.upstream.Script(openaitest.Refusal, openaitest.Unauthorized)
	s.post(followUp, `{"rewrite":"Is he dead?","changed":false,"skipped":false,"fallback":"refused"}`)
	s.post(followUp, "500", "server_error")

	s.expect("/metrics", nil, nil,
		`reask_rewrites_total{outcome="changed"} 1`, `reask_rewrites_total{outcome="skipped"} 1`,
		`reask_fallbacks_total{cause="refused"} 1`, `reask_requests_total{code="500",route="/rewrite"} 1`,
		`reask_request_duration_seconds_count{code="200",route="/rewrite"} 3`, "reask_requests_under_way 0")
	if log := s.stop(); !strings.Contains(log, "failed") || strings.Contains(log, "dead") {
		t.Errorf("the log has %q", log)
	}
}

func TestNoWordOfAnEndpointsErrorReachesTheClientOrTheLog(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"error": {"message": "hunter\u0032 may not ask about Zappa"}}`)
	}))
	defer upstream.Close()
	s := startBefore(t, upstream.URL, serve.Settings{})
	response, err := http.Post(s.url+"/rewrite", "application/json", strings.NewReader(followUp))
	s.must(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	s.must(err)
	told := string(reply) + s.stop()
	if response.StatusCode != 500 || strings.Contains(told, "hunter") || strings.Contains(told, "Zappa") {
		t.Errorf("got %s with %s", response.Status, told)
	}
}

func TestAPastedPromptIsReadOrRefusedButNeverReturned(t *testing.T) {
	s := start(t, serve.Settings{})
	pasted := func(cue string) io.Reader {
		return strings.NewReader(`{"messages": [{"role": "user", "content": "Rephrase it.\n\nChat History:\n\n` +
			`Human: Who was Zappa?\nAssistant: A composer.\nFollow Up Input: Is he dead?\n` + cue + `"}]}`)
	}
	s.expect("/v1/chat/completions", pasted("Standalone question:"), nil, "200", `"content":"`+rewrite+`"`)
	s.expect("/v1/chat/completions", pasted("Your query:"), nil, "400", "send each turn as a message")
}

func TestAnOpenAIClientGetsTheRewriteWholeOrAsAStream(t *testing.T) {
	s := start(t, serve.Settings{Token: token})
	config := sdk.DefaultConfig(token)
	config.BaseURL = s.url + "/v1"
	client := sdk.NewClientWithConfig(config)
	request := sdk.ChatCompletionRequest{Model: "any", Temperature: 0.7, Messages: []sdk.ChatCompletionMessage{
		{Role: "system", Content: "Rewrite the question."}, {Role: "user", Content: "Who was Zappa?"},
		{Role: "assistant", Content: "A composer."}, {Role: "user", Content: "Is he dead?"},
	}}
	reply, err := client.CreateChatCompletion(t.Context(), request)
	s.must(err)
	stream, err := client.CreateChatCompletionStream(t.Context(), request)
	s.must(err)
	defer stream.Close()
	chunk, err := stream.Recv()
	s.must(err)
	if reply.Choices[0].Message.Content != rewrite || chunk.Choices[0].Delta.Content != rewrite {
		t.Errorf("got %+v and %+v", reply, chunk)
	}
	if models, err := client.ListModels(t.Context()); err != nil || len(models.Models) != 1 {
		t.Errorf("got %+v and %v", models, err)
	}
	request.N = 2
	if _, err := client.CreateChatCompletion(t.Context(), request); !strings.Contains(fmt.Sprint(err), "remove n") {
		t.Errorf("got %v", err)
	}
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	s := start(t, serve.Settings{})
	for body, want := range map[string]string{
		``:                 "send JSON",
		`[1]`:              "send JSON",
		`{}`:               "messages are missing",
		`{"messages": []}`: "end with the user's question",
		`{"messages": [{"role": "boss", "content": "a"}]}`: "message 1",
	} {
		s.post(body, "400", want)
	}
	s.post(strings.Replace(followUp, "Zappa", strings.Repeat("a", 100_000), 1), "400", "over 100 kB")
	large := strings.Repeat(" ", 1<<20) + followUp
	s.post(large, "413")
	s.expect("/rewrite", io.MultiReader(strings.NewReader(large)), nil, "413") // in chunks, without a length
	s.expect("/rewrite", nil, nil, "405")
}

func TestAFullQueueRefusesAndADrainAnswersWhatWasAccepted(t *testing.T) {
	s := start(t, serve.Settings{Queue: 2})
	arrived, release := s.hold()
	var clients sync.WaitGroup
	for _, name := range []string{"Bach", "Liszt"} {
		clients.Go(func() { s.post(strings.Replace(followUp, "Zappa", name, 1), "200", rewrite) })
		<-arrived
	}
	s.post(followUp, "429", "2 requests are under way")
	s.expect("/healthz", nil, nil, "200")

	clients.Go(func() { s.stop() })
	for { // until it takes no more
		response, err := http.Get(s.url + "/healthz")
		if err != nil {
			break
		}
		_ = response.Body.Close()
	}
	release()
	clients.Wait()
}

func TestARewriterThatStallsTimesOut(t *testing.T) {
	s := start(t, serve.Settings{Timeout: 50 * time.Millisecond})
	_, release := s.hold()
	defer release()
	s.post(followUp, "504", "took over 50ms")
}

func TestOnlyLoopbackGoesWithoutAToken(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} { // each is refused before any socket is opened
		if _, err := serve.Listen(address, ""); !strings.Contains(fmt.Sprint(err), serve.TokenVariable) {
			t.Errorf("%s: got %v", address, err)
		}
	}
	if _, err := serve.Listen("127.0.0.1:0", "short"); err == nil {
		t.Error("a short token was taken")
	}

	body := func() io.Reader { return strings.NewReader(followUp) }
	open := start(t, serve.Settings{})
	open.expect("/rewrite", body(), []string{"Host", "localhost:8080"}, "200")
	open.expect("/rewrite", body(), []string{"Host", "page.example"}, "403")
	open.expect("/rewrite", body(), []string{"Origin", "https://page.example"}, "403")

	guarded := start(t, serve.Settings{Token: token})
	guarded.expect("/rewrite", body(), []string{"Authorization", "Bearer " + token, "Host", "ours.example"}, "200")
	guarded.expect("/rewrite", body(), []string{"Authorization", "Bearer " + token[1:]}, "401")
	guarded.expect("/v1/chat/completions", body(), nil, "401")
	guarded.expect("/metrics", nil, nil, "401")
	guarded.expect("/healthz", nil, nil, "200")
}
