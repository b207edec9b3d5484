package opensearch_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reask/internal/secret/secrettest"
	"reask/internal/service"
	"reask/models/retriever/opensearch"
	"reask/schemas"
)

type settings = opensearch.Settings

func find(t *testing.T, client *opensearch.Client, k int, queries ...string) opensearch.Results {
	t.Helper()
	found, err := client.Search(t.Context(), "", queries, k)
	must(t, err)
	return found
}

func wantIDs(t *testing.T, client *opensearch.Client, query string, want ...string) {
	t.Helper()
	var got []string
	for _, hit := range find(t, client, 10, query).Hits[0] {
		got = append(got, hit.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%.40q finds %q, want %q", query, got, want)
	}
}

func wantTooLong(t *testing.T, client *opensearch.Client, query string) {
	t.Helper()
	if found := find(t, client, 10, query); found.TooLong != 1 || len(found.Hits[0]) > 0 {
		t.Errorf("a query that is too long gives %+v", found)
	}
}

// distinct returns queries that differ, and that find the same passages as the given ones do in turn.
func distinct(count int, texts ...string) (queries []string) {
	for i := range count {
		queries = append(queries, texts[i%len(texts)]+strings.Repeat(" ", i/len(texts)))
	}
	return queries
}

func TestSearchKeepsOrderAcrossBoundedBatches(t *testing.T) {
	m := newMock(t)
	queries := distinct(80, "cats", "dogs bark", "", "title:(\"x\"~ AND\n* <")
	got := find(t, m.open(t, settings{}), 2, queries...).Hits
	want := slices.Repeat([][]schemas.Hit{
		{{ID: "b", Score: 1}, {ID: "a", Score: 1}}, {{ID: "b", Score: 2}, {ID: "c", Score: 1}}, {}, {},
	}, 20)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	slices.SortFunc(m.batches, slices.Compare)
	if !reflect.DeepEqual(m.batches, slices.Collect(slices.Chunk(queries, 32))) {
		t.Errorf("the server got %q", m.batches)
	}
}

func TestStoredHitsServeOnlyTheSameSearchOfTheSameIndex(t *testing.T) {
	m, dir := newMock(t), t.TempDir()
	queries := append(distinct(39, "purr", "bark"), strings.Repeat("word ", 1500))
	var latest opensearch.Results
	for _, step := range []struct {
		fingerprint, round string
		k, cached          int
	}{
		{"one", "", 2, 0}, {"one", "", 2, 2}, {"one", "", 3, 0}, {"two", "", 2, 0},
		{"two", "a", 2, 0}, {"two", "a", 2, 2}, {"two", "", 2, 2}, {"two", "b", 2, 0},
	} {
		m.batches = nil
		client := m.openWith(t, service.Limits{}, service.Cache{Dir: dir, Round: step.round})
		found, err := client.Search(t.Context(), step.fingerprint, queries, step.k)
		must(t, err)
		usage, stored := found.Usage, step.cached > 0
		if usage.Requests != 2 || usage.Cached != step.cached || usage.Seconds <= 0 ||
			usage.Oldest.Equal(latest.Usage.Oldest) != stored || (m.batches == nil) != stored {
			t.Errorf("%+v took %+v in %d batches", step, usage, len(m.batches))
		}
		if found.TooLong != 1 || latest.Hits != nil && !reflect.DeepEqual(found.Hits, latest.Hits) {
			t.Errorf("%+v found %+v", step, found)
		}
		latest = found
	}
}

func TestARerunAfterAFailureRepeatsNoFinishedBatch(t *testing.T) {
	m := newMock(t)
	client := m.openWith(t, service.Limits{Parallel: 1}, service.Cache{Dir: t.TempDir()})
	queries := distinct(4*32, "purr")
	m.spoil = func(_ string, result object) { result["timed_out"] = len(m.batches) == 2 }
	_, err := client.Search(t.Context(), "", queries, 1)
	wantError(t, err, "timed out")
	m.spoil = nil
	if usage := find(t, client, 1, queries...).Usage; usage.Cached != 2 || len(m.batches) != 3+2 {
		t.Errorf("the rerun took %+v, and the server got %d batches in all", usage, len(m.batches))
	}
}

func TestIDsCanComeFromAField(t *testing.T) {
	m := newMock(t)
	client := m.open(t, settings{Fields: []string{"title^2.5", "text"}, IDField: "key"})
	wantIDs(t, client, "cats purr", "first", "9007199254740993")
	wantFailure(t, client, `the document "c" has no single text or number in "key"`, "sleep")
	m.documents[1].key = "first"
	wantFailure(t, client, `two documents have the id "first"`)
}

func TestAQueryThatTheServerFindsTooLongFindsNothingAndIsCounted(t *testing.T) {
	m := newMock(t)
	client := m.open(t, settings{})
	wantIDs(t, client, "purr "+strings.Repeat("word ", 500)+"sleep", "c", "a")
	found := find(t, client, 1, "purr "+strings.Repeat("word ", 1500)+"sleep", "bark")
	if found.TooLong != 1 || len(found.Hits[0]) != 0 || found.Hits[1][0].ID != "b" {
		t.Errorf("found %+v", found)
	}

	m.spoil = func(_ string, result object) { maps.Copy(result, failed(500, "too_many_clauses", "")) }
	wantFailure(t, client, "max_clause_count")
}

func describe(t *testing.T, client *opensearch.Client) opensearch.Description {
	t.Helper()
	description, err := client.Describe(t.Context())
	must(t, err)
	return description
}

func wantNotes(t *testing.T, description opensearch.Description, want ...string) {
	t.Helper()
	if !slices.EqualFunc(description.Notes, want, strings.Contains) {
		t.Errorf("got the notes %q, want %q", description.Notes, want)
	}
}

func TestAnIndexOfVectorsIsSaidToBeSearchedByWords(t *testing.T) {
	m := newMock(t)
	wantNotes(t, describe(t, m.open(t, settings{})))
	for _, kind := range []string{"knn_vector", "dense_vector", "rank_features"} {
		m.fields["embedding"] = field(kind, false)
		description := describe(t, m.open(t, settings{Fields: []string{"text^2"}}))
		wantNotes(t, description, `vectors in ["embedding"], but reask searches it by words, in ["text"]`)
	}
}

func TestSearchAloneIsEnough(t *testing.T) {
	const rebuilt = "may not notice that the index was rebuilt"
	for name, c := range map[string]struct {
		restrict func(*mock)
		notes    []string
	}{
		"read": {func(m *mock) { m.actions = []string{"indices:data/read"} }, []string{rebuilt}},
		"read, and cluster_composite_ops_ro": {
			func(m *mock) { m.actions = []string{"indices:data/read", actions["_msearch"]} }, []string{rebuilt},
		},
		"search": {
			func(m *mock) { m.actions = []string{"indices:data/read/search"} },
			[]string{`no document has the fields ["title"]`, "searches the index by words", rebuilt},
		},
		"Serverless": {func(m *mock) { m.serverless, m.lacksSeqNo = true, true }, []string{rebuilt}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t)
			c.restrict(m)
			client := m.open(t, settings{})
			before := describe(t, client)
			wantNotes(t, before, c.notes...)
			wantIDs(t, client, "dogs bark", "b", "c")
			asked := m.alone
			if wantTooLong(t, client, strings.Repeat("dogs ", 1500)); m.alone > asked+2 {
				t.Errorf("a long query took %d requests", m.alone-asked)
			}
			wantFailure(t, m.open(t, settings{Fields: []string{"body"}}), `"body"`)

			if describe(t, client).Fingerprint != before.Fingerprint || before.Documents != 3 {
				t.Errorf("the description %v is wrong, or does not last", before)
			}
			m.visible++
			if changed := describe(t, client).Fingerprint != before.Fingerprint; changed == m.lacksSeqNo {
				t.Errorf("a write changed the fingerprint: %v", changed)
			}
		})
	}
	m := newMock(t)
	m.actions = nil
	wantFailure(t, m.open(t, settings{}), "use credentials that may search")
}

func TestNoErrorQuotesAQuery(t *testing.T) {
	const query = "my hushed illness"
	echo := failed(400, "query_shard_exception", `failed to create query: For input string: "`+query+`"`)
	broken := []object{{"reason": object{"type": "query_shard_exception", "reason": query}}}
	inPart := object{"_shards": object{"total": 2, "successful": 1, "failed": 1, "failures": broken}}
	for _, change := range []object{echo, inPart} {
		m := newMock(t)
		m.spoil = func(_ string, result object) { maps.Copy(result, change) }
		wantFailure(t, m.open(t, settings{}), "query_shard_exception", query)
	}
}

func TestBusyServersAreAskedAgain(t *testing.T) {
	m := newMock(t)
	client := m.openWith(t, service.Limits{Retries: 3}, service.Cache{})
	statuses := []int{429, 500, 503}
	m.override = func(w http.ResponseWriter, r *http.Request) bool {
		if r.ContentLength == 0 || len(statuses) == 0 {
			return false
		}
		defer func() { statuses = statuses[1:] }()
		return reply(w, statuses[0], nil)
	}
	rejections := 2
	m.spoil = func(query string, result object) {
		if query == "sleep" && rejections > 0 {
			rejections--
			maps.Copy(result, failed(429, "rejected_execution_exception", "the queue is full"))
		}
	}
	hits := find(t, client, 1, "purr", "sleep").Hits
	want := [][]string{{"purr", "sleep"}, {"sleep"}, {"sleep"}}
	if hits[0][0].ID != "a" || hits[1][0].ID != "c" || !reflect.DeepEqual(m.batches, want) {
		t.Errorf("got %v from the batches %q", hits, m.batches)
	}
}

func TestAnAnswerInPartIsAnError(t *testing.T) {
	broken := []object{{"reason": object{"type": "i_o_exception", "reason": "bad disk"}}}
	for want, change := range map[string]object{
		"timed out on the server":  {"timed_out": true},
		"1 of 2 shards answered: ": {"_shards": object{"total": 2, "successful": 1, "failed": 0}},
		"(i_o_exception)":          {"_shards": object{"total": 2, "successful": 1, "failed": 1, "failures": broken}},
		"no open index":            {"_shards": object{"total": 0}},
		"incomplete":               {"hits": nil},
		"400 illegal_argument":     failed(400, "illegal_argument_exception", "Result window is too large"),
		"failed (status 503":       failed(503, "no_shard_available_action_exception", ""),
		"denied access":            failed(403, "security_exception", "no permissions for User [name=hushed]"),
	} {
		m := newMock(t)
		m.spoil = func(query string, result object) {
			if query == "last" {
				maps.Copy(result, change)
			}
		}
		wantFailure(t, m.open(t, settings{}), want, "last")
	}
}

func TestAFailingServerIsAnError(t *testing.T) {
	for want, answer := range map[string]struct {
		status  int
		body    string
		missing int // bytes that it promises and never sends
	}{
		"failed (status 502)":    {http.StatusBadGateway, "<html>", 0},
		"wants credentials":      {http.StatusUnauthorized, "Unauthorized", 0},
		"not that of OpenSearch": {http.StatusOK, "<html>", 0},
		"incomplete":             {http.StatusOK, "{}", 0},
		"connection broke":       {http.StatusOK, `{"responses": [`, 9},
	} {
		m := newMock(t)
		client := m.open(t, settings{})
		wantIDs(t, client, "purr", "a")
		m.override = func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Content-Length", strconv.Itoa(len(answer.body)+answer.missing))
			w.WriteHeader(answer.status)
			_, _ = io.WriteString(w, answer.body)
			return true
		}
		wantFailure(t, client, want)
		_, err := client.Describe(t.Context())
		wantError(t, err, want)
	}
}

func TestASilentOrStoppedServerIsAnError(t *testing.T) {
	m := newMock(t)
	m.override = func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	}
	hurried := m.openWith(t, service.Limits{Timeout: 20 * time.Millisecond}, service.Cache{})
	wantFailure(t, hurried, "within 20ms: raise the timeout")

	client := m.open(t, settings{})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := client.Search(ctx, "", []string{"cats"}, 1); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the caller's deadline gave %v", err)
	}
	m.Close()
	wantFailure(t, client, "start it, or check the URL")
}

func TestAnIndexThatCouldFindNothingIsAnError(t *testing.T) {
	m := newMock(t)
	for want, s := range map[string]settings{
		`no open index "typo"`:     {Address: "typo"},
		`no open index "closed"`:   {Address: "closed"},
		`no field "body"`:          {Fields: []string{"text", "body^2"}},
		`no field "newer"`:         {Fields: []string{"newer"}},
		`no field "number"`:        {IDField: "number"},
		`"stored" is not indexed`:  {Fields: []string{"text", "stored"}},
		`the nested field "parts"`: {Fields: []string{"parts.text"}},
		"has the type text":        {Fields: []string{"key"}},
	} {
		wantFailure(t, m.open(t, s), want)
	}
	m.documents = nil
	wantFailure(t, m.open(t, settings{}), "has no documents")
}

func TestFingerprintFollowsTheContentAlone(t *testing.T) {
	m := newMock(t)
	fingerprint := func() string { return describe(t, m.open(t, settings{})).Fingerprint }
	before := fingerprint()
	m.replicas++
	if fingerprint() != before {
		t.Error("another replica changed the fingerprint")
	}
	for name, change := range map[string]func(){
		"a write":       func() { m.written++ },
		"its refresh":   func() { m.visible++ },
		"a new index":   func() { m.uuid = "two" },
		"a new mapping": func() { m.fields["more"] = field("text", true) },
		"a deletion":    func() { m.documents = m.documents[1:] },
	} {
		before := fingerprint()
		if change(); fingerprint() == before {
			t.Errorf("%s left the fingerprint as it was", name)
		}
	}
}

func TestCredentialsGoToTheServerAloneAndIntoNoError(t *testing.T) {
	m := newMock(t)
	m.override = func(w http.ResponseWriter, r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		return (user != "ada" || password != "hushed:1") && reply(w, 401, nil)
	}
	guarded := settings{CredentialsEnv: "REASK_TEST_LOGIN"}
	t.Setenv(guarded.CredentialsEnv, "ada:wrong-hushed")
	wantFailure(t, m.open(t, guarded), "correct them in REASK_TEST_LOGIN")
	t.Setenv(guarded.CredentialsEnv, "ada:hushed:1\n")
	client := m.open(t, guarded)
	wantIDs(t, client, "purr", "a")

	m.override = func(w http.ResponseWriter, r *http.Request) bool {
		encoded := strings.TrimPrefix(r.Header.Get("Authorization"), "Basic ")
		return reply(w, 400, failed(400, encoded, encoded+" and hushed:1"))
	}
	wantFailure(t, client, "refused the request (status 400 ***)")

	var strays atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	m.override = func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		return true
	}
	if wantFailure(t, client, "redirects"); strays.Load() != 0 {
		t.Error("a redirect was followed")
	}

	for value, want := range map[string]string{"": "is unset or empty", "hushed": "holds no credentials"} {
		t.Setenv(guarded.CredentialsEnv, value)
		guarded.Address = m.URL + "/passages"
		_, err := opensearch.Open(guarded, service.Limits{}, service.Cache{})
		wantError(t, err, "REASK_TEST_LOGIN "+want)
	}
}

func TestCredentialsReachWorkersThroughSecretManager(t *testing.T) {
	const version = "projects/ours/secrets/search/versions/latest"
	secrettest.Serve(t, map[string]string{version: "ApiKey c2VjcmV0\n"})
	m := newMock(t)
	m.override = func(w http.ResponseWriter, r *http.Request) bool {
		return r.Header.Get("Authorization") != "ApiKey c2VjcmV0" && reply(w, 401, nil)
	}
	remote := settings{CredentialsEnv: "REASK_TEST_UNSET", CredentialsSecret: version}
	wantIDs(t, m.open(t, remote), "purr", "a")
	must(t, remote.CheckRemote())
	must(t, settings{}.CheckRemote())
	err := settings{CredentialsEnv: "OUR_LOGIN"}.CheckRemote()
	if err == nil || !strings.Contains(err.Error(), "add credentials_secret") {
		t.Errorf("a variable alone gave %v", err)
	}
}

func TestCheckRefusesSettingsWithoutRepeatingThem(t *testing.T) {
	for _, address := range []string{
		"http://ada:hushed@localhost/passages", "ada:hushed@localhost/passages", "http://ada:1/hushed@localhost/p",
	} {
		wantError(t, settings{Address: address}.Check(), "may hold no user or password")
	}
	for _, address := range []string{
		"", "localhost:9200/passages", "http://localhost:9200/", "http:///passages", "ftp://localhost/passages",
		"http://localhost/passages/_search", "http://localhost/passages?key=hushed", "http://localhost:hushed/p",
	} {
		wantError(t, settings{Address: address}.Check(), "write it like")
	}
	const address = "https://localhost:9200/passages/"
	must(t, settings{Address: address}.Check())
	wantError(t, settings{Address: address, CredentialsEnv: "ada:hushed"}.Check(), "name of an environment variable")
	wantError(t, settings{Address: address, Fields: []string{"title,text"}}.Check(), "list each by its name")
}

func FuzzNoAddressWithAUserIsAccepted(f *testing.F) {
	for _, address := range []string{"http://localhost/p", "http://a:b@localhost/p", "http://localhost/%2f", "http:p"} {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if (settings{Address: address}).Check() != nil {
			return
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil) // it is never sent
		if err != nil || request.URL.User != nil || request.URL.Host == "" {
			t.Errorf("%q was accepted (%v)", address, err)
		}
	})
}
