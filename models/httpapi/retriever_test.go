package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"reask/models"
	"reask/models/httpapi"
	"reask/models/httpapi/httpapitest"
	"reask/models/retriever"
	"reask/schemas"
)

type object = map[string]any

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError also holds the error to quoting nothing of the private dialogue.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
	if text := fmt.Sprint(err); strings.Contains(text, "Zappa") || strings.Contains(text, "hunter2") {
		t.Errorf("the error quotes what is private: %v", err)
	}
}

var private = schemas.Query{
	Question: "When did Zappa leave?",
	History:  []schemas.Exchange{{Question: "Who is Zappa?", Answer: "A musician.\nHe led a band."}},
}

// stage stands for the stage that a part works in.
type stage struct {
	models.Env
	mutex  sync.Mutex
	counts map[string]int
	usage  schemas.Usage
}

func newStage(t testing.TB) *stage {
	s := &stage{Env: models.LocalEnv(), counts: map[string]int{}}
	s.Cache = t.TempDir()
	s.Count = func(phrase string, count int) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.counts[phrase] += count
	}
	s.Spend = func(usage schemas.Usage) { s.usage = s.usage.Plus(usage) }
	return s
}

func (s *stage) counted(part string) (total int) {
	for phrase, count := range s.counts {
		if strings.Contains(phrase, part) {
			total += count
		}
	}
	return total
}

// search goes through the consumer, which sorts hits by their scores.
func (s *stage) search(t testing.TB, spec httpapi.Retriever, queries ...schemas.Query) ([]schemas.Output, error) {
	consumer, err := retriever.Searching{Retriever: models.Store[models.RetrieverSpec](spec)}.OpenConsumer(s.Env)
	if err != nil {
		return nil, err
	}
	return consumer.Consume(t.Context(), queries)
}

var once = schemas.Requests{Parallel: 1, Timeout: 60}

func searchAt(t testing.TB, handler http.HandlerFunc) (httpapi.Retriever, *httpapitest.Server) {
	server := httpapitest.NewServer(t, "/search", handler)
	spec := httpapi.DefaultRetriever(server.URL)
	spec.Requests = once
	return spec, server
}

func ok(body string) http.HandlerFunc { return httpapitest.Replying(http.StatusOK, body) }

func wantJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	var a, b httpapi.Template
	must(t, json.Unmarshal(got, &a))
	must(t, json.Unmarshal([]byte(want), &b))
	if !reflect.DeepEqual(a, b) {
		t.Errorf("sent %s, want %s", got, want)
	}
}

func TestATemplateKeepsTextAsTextAndNumbersAsNumbers(t *testing.T) {
	spec, server := searchAt(t, ok(`{"results": []}`))
	odd := private
	odd.Question = `"}, "size": {top_k} \ {history}`
	_, err := newStage(t).search(t, spec, odd)
	must(t, err)
	wantJSON(t, server.Received()[0].Body, `{"query": "\"}, \"size\": {top_k} \\ {history}", "top_k": 30}`)

	spec.Request = httpapi.Template{
		"size": "{top_k}", "tenant": 1234567890123456789, "chat": "{history}", "pasted": "{transcript}",
		"should": []any{object{"match": "query: {query}"}, nil}, "graph": "{ find(k: {top_k}) {id} }",
	}
	encoded, err := json.Marshal(spec) // as it travels to a worker
	must(t, err)
	must(t, json.Unmarshal(encoded, &spec))
	_, err = newStage(t).search(t, spec, odd)
	must(t, err)
	wantJSON(t, server.Received()[1].Body, `{"size": 30, "tenant": 1234567890123456789,
		"chat": [{"role": "user", "content": "Who is Zappa?"},
			{"role": "assistant", "content": "A musician.\nHe led a band."}],
		"pasted": "user: Who is Zappa?\nassistant: A musician.\nHe led a band.",
		"should": [{"match": "query: \"}, \"size\": {top_k} \\ {history}"}, null], "graph": "{ find(k: 30) {id} }"}`)
}

func TestParametersAloneMakeAGet(t *testing.T) {
	spec, server := searchAt(t, ok(`[]`))
	spec.URL += "?index=help"
	spec.Params = httpapi.Template{"q": "{query}", "k": "{top_k}", "field": []any{"a", "b"}}
	_, err := newStage(t).search(t, spec, schemas.Query{Question: "R&D #1 k=2 café"})
	must(t, err)
	got := server.Received()[0]
	address, err := url.Parse(got.URI)
	must(t, err)
	want := url.Values{"index": {"help"}, "q": {"R&D #1 k=2 café"}, "k": {"30"}, "field": {"a", "b"}}
	if got.Method != http.MethodGet || len(got.Body) > 0 || !reflect.DeepEqual(address.Query(), want) {
		t.Errorf("sent %+v", got)
	}
}

func TestHitsKeepTheServersOrderWhateverTheirScores(t *testing.T) {
	for scores, kept := range map[string]bool{
		"3 2 -1": true, "0.1 0.2 0.3": false, "1 1 1": false, "2 null 1": false,
		"1.00000002 1.00000001 0": false, "3 2 -1e999": false,
	} {
		s := strings.Fields(scores)
		spec, _ := searchAt(t, ok(fmt.Sprintf(
			`{"results": [{"id": "b", "s": %s}, {"id": "c", "s": %s}, {"id": "a", "s": %s}]}`, s[0], s[1], s[2])))
		spec.Score = "s"
		stage := newStage(t)
		outputs, err := stage.search(t, spec, private)
		must(t, err)
		if outputs[0].Stored() != "b\nc\na" || (outputs[0].Hits[0].Score == 3) != kept ||
			(stage.counted("by their order") == 0) != kept {
			t.Errorf("%s gave %v, counting %v", scores, outputs[0].Hits, stage.counts)
		}
	}
}

func TestRepliesOfManyShapesAreRead(t *testing.T) {
	derived := schemas.Passage{Text: "one"}.ContentID()
	for _, c := range []struct {
		reply   string
		paths   string
		want    string
		counted string
	}{
		{`{"results": []}`, `{}`, ``, ""},
		{"\ufeff" + `{"results": null, "error": null, "errors": []}`, `{}`, ``, ""},
		{`[{"id": 12345678901234567890, "text": "one"}]`, `{}`, `12345678901234567890=one`, ""},
		{`{"results": [{"text": "one"}]}`, `{}`, derived + `=one`, "no id"},
		{`{"results": [{"id": "a"}]}`, `{}`, `a=`, "no text"},
		{`{"results": [{"id": "a", "text": "one"}]}`, `{"text": ""}`, `a=`, ""},
		{`{"results": [{"id": "a", "text": "one"}]}`, `{"id": ""}`, derived + `=one`, ""},
		{`{"docs": ["one"]}`, `{"hits": "docs", "text": "@this"}`, derived + `=one`, "no id"},
		{`{"results": [{"id": "a", "text": "one"}, {"id": "a", "text": "two"}, {"id": "b", "text": "three"}]}`,
			`{}`, `a=one b=three`, "repeat"},
		{`{"timed_out": false, "_shards": {"failed": 0},
			"hits": {"hits": [{"_id": "a", "_source": {"h": "T", "b": "one"}}]}}`,
			`{"hits": "hits.hits", "id": "_id", "text": "_source.b", "title": "_source.h"}`, "a=T\none", ""},
	} {
		spec, _ := searchAt(t, ok(c.reply))
		must(t, json.Unmarshal([]byte(c.paths), &spec.Paths))
		stage := newStage(t)
		for round := 1; round <= 2; round++ { // a stored reply is counted as it was at first
			outputs, err := stage.search(t, spec, private)
			must(t, err)
			var got []string
			for _, hit := range outputs[0].Hits {
				got = append(got, hit.ID+"="+hit.Text)
			}
			if strings.Join(got, " ") != c.want || stage.counted(c.counted) != round*min(len(c.counted), 1) {
				t.Errorf("%s gave %q, counting %v", c.reply, got, stage.counts)
			}
		}
	}
}

func TestAFailureIsAnErrorWithARemedyAndIsNotStored(t *testing.T) {
	echo := func(status int) http.HandlerFunc {
		return httpapitest.Replying(status, `{"detail": "bad field", "input": "When did Zappa leave?"}`)
	}
	for _, c := range []struct {
		handler http.HandlerFunc
		paths   string
		want    string
	}{
		{ok(`{"documents": [], "Zappa": 1}`), `{}`, `no list at "results" (it has documents`},
		{ok(`{"results": {"id": 1}}`), `{}`, "in hits"},
		{ok(`{"results": [{"id": 1, "body": "x"}]}`), `{"text": "content"}`, `no text at "content" (it has id, body)`},
		{ok(`{"results": [{"id": 1, "text": "x"}]}`), `{"id": "_id"}`, `no id at "_id"`},
		{ok(`{"results": [{"doc": 1}]}`), `{}`, "path to it in id"},
		{ok(`{"results": [{"id": {"n": 1}}]}`), `{}`, "single value in id"},
		{ok(`{"results": [{"id": "a", "text": "cut`), `{}`, "no JSON"},
		{ok(strings.Repeat("[", 1<<20)), `{}`, "no JSON"},
		{ok(``), `{}`, "it is empty"},
		{ok(`<!DOCTYPE html><html>Sign in</html>`), `{}`, "an HTML page"},
		{ok(strings.Repeat(" ", 33<<20)), `{}`, "larger than 32 MiB"},
		{ok(`{"results": [], "error": "no index for Zappa"}`), `{}`, "reports a failure (error"},
		{ok(`{"results": [], "_shards": {"failed": 1}}`), `{}`, "_shards.failed"},
		{echo(http.StatusFound), `{}`, "redirects"},
		{echo(http.StatusUnauthorized), `{}`, "key_env"},
		{echo(http.StatusNotFound), `{}`, "check the URL"},
		{echo(http.StatusMethodNotAllowed), `{}`, "params for a GET"},
		{echo(http.StatusUnprocessableEntity), `{}`, "bad field"},
		{echo(http.StatusServiceUnavailable), `{}`, "gave up at attempt 1"},
	} {
		spec, server := searchAt(t, c.handler)
		must(t, json.Unmarshal([]byte(c.paths), &spec.Paths))
		stage := newStage(t)
		_, err := stage.search(t, spec, private)
		wantError(t, err, server.URL, c.want)
		if spec.Forecast(stage.Env, []schemas.Query{private}) != 1 {
			t.Errorf("a reply was stored despite %v", err)
		}
	}
}

func TestAServerThatIsSlowOrDownIsAnError(t *testing.T) {
	spec, server := searchAt(t, httpapitest.Stalling)
	spec.Requests.Timeout = 0.02
	_, err := newStage(t).search(t, spec, private)
	wantError(t, err, "raise the timeout")
	server.Close()
	spec.Requests = once
	_, err = newStage(t).search(t, spec, private)
	wantError(t, err, "cannot be reached", "start it")
}

func TestARerunRepeatsNoFinishedRequestAndARewardNoneOfATests(t *testing.T) {
	working := httpapitest.Searching(func(query string) []schemas.Passage {
		return []schemas.Passage{{ID: "other", Text: "x"}, {ID: query, Text: "y"}}
	})
	var served atomic.Int64
	spec, server := searchAt(t, func(w http.ResponseWriter, r *http.Request) {
		if served.Add(1) == 5 {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		working(w, r)
	})
	var queries []schemas.Query
	for i := range 9 {
		queries = append(queries, schemas.Query{Question: fmt.Sprint("q", i)})
	}
	stage := newStage(t)
	_, err := stage.search(t, spec, queries...)
	wantError(t, err, "the server failed")
	left := spec.Forecast(stage.Env, queries)
	_, err = stage.search(t, spec, queries...)
	must(t, err)
	usage := stage.usage
	if left != 5 || served.Load() != 10 || usage.Requests != 9 || usage.Cached != 4 || usage.Seconds <= 0 {
		t.Errorf("%d were left, %d were sent, and they took %+v", left, served.Load(), usage)
	}

	search, err := spec.OpenRetriever(stage.Env)
	must(t, err)
	found, err := search.Search(t.Context(), models.Request{Queries: queries[:2], Relevant: [][]string{{"q0"}, {"z"}}})
	must(t, err)
	if !slices.Equal(found.Ranks, []int{2, 0}) || len(server.Received()) != 10 {
		t.Errorf("the ranks are %v after %d requests", found.Ranks, len(server.Received()))
	}
	if stage.Round = "tonight"; spec.Forecast(stage.Env, queries) != 9 {
		t.Error("a new round would use stored replies")
	}
}

func TestSecretsAreSentAndNeverRepeated(t *testing.T) {
	const key = "hunter2-0123456789"
	t.Setenv("SEARCH_KEY", key)
	spec, server := searchAt(t, ok(`{"results": [{"id": "a", "text": "key `+key+`"}]}`))
	spec.KeyEnv, spec.KeyHeader, spec.Headers = "SEARCH_KEY", "X-Api-Key", map[string]string{"X-Team": "help"}
	outputs, err := newStage(t).search(t, spec, private)
	must(t, err)
	header := server.Received()[0].Header
	if header.Get("X-Api-Key") != key || header.Get("X-Team") != "help" || outputs[0].Hits[0].Text != "key ***" {
		t.Errorf("sent %v, and got %v", header, outputs)
	}
	server.Deploy(httpapitest.Replying(http.StatusUnauthorized, "unknown key "+key))
	_, err = newStage(t).search(t, spec, private)
	wantError(t, err, "correct it in SEARCH_KEY")
	wantError(t, spec.CheckSecrets(true), "key_secret")
	t.Setenv("SEARCH_KEY", "")
	wantError(t, spec.CheckSecrets(false), "SEARCH_KEY is unset")
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		`{"url": "localhost:8000"}`:                                 "http or https URL",
		`{"url": "http://me:hunter2@localhost/s"}`:                  "key_env",
		`{"url": "http://localhost/s?code=hunter2"}`:                "key_env",
		`{"url": "http://localhost/s?q={query}"}`:                   "into params",
		`{"request": {"q": "{query}", "api_key": "hunter2"}}`:       "key_env",
		`{"request": {"q": {"query": null}}}`:                       "in quotes",
		`{"request": {"q": "{query}", "k": "{topk}"}}`:              "has {topk}: it takes",
		`{"request": {"q": "{history}"}}`:                           "has {query} or {messages}",
		`{"headers": {"Authorization": "Bearer hunter2"}}`:          "secret_headers",
		`{"id": "", "text": ""}`:                                    "an id or a text",
		`{"secret_headers": {"X-Token": {"env": "SOMEONE_ELSES"}}}`: "only an experiment",
	} {
		spec := httpapi.DefaultRetriever("http://localhost/s")
		must(t, json.Unmarshal([]byte(settings), &spec))
		_, err := spec.OpenRetriever(models.LocalEnv())
		wantError(t, err, want)
	}
}

// FuzzAnyReplyIsAnErrorOrARanking holds the hits of any reply to what scoring takes for granted.
func FuzzAnyReplyIsAnErrorOrARanking(f *testing.F) {
	f.Add(`{"results": [{"id": 1, "text": "a", "score": 1}, {"text": "b", "score": 2}, {"id": "1"}]}`)
	f.Add(`[{"id": "a", "score": 1e999}, null, 3]`)
	spec, server := searchAt(f, nil)
	spec.Score = "score"
	f.Fuzz(func(t *testing.T, reply string) {
		server.Deploy(ok(reply))
		search, err := spec.OpenRetriever(models.LocalEnv())
		must(t, err)
		found, err := search.Search(t.Context(), models.Request{Queries: []schemas.Query{private}, Depth: 10})
		if err != nil {
			t.Skip("the reply is refused")
		}
		seen := map[string]bool{"": true}
		for i, hit := range found.Hits[0] {
			if seen[hit.ID] || i > 0 && !(hit.Score < found.Hits[0][i-1].Score) {
				t.Fatalf("got %v", found.Hits[0])
			}
			seen[hit.ID] = true
		}
	})
}
