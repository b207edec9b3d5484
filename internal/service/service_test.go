package service

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reask/internal/secret"
	"reask/internal/store"
	"reask/schemas"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

func shout(messages []schemas.Message) string { return strings.ToUpper(messages[0].Content) }

func open(t *testing.T, url string, limits Limits, cache Cache) *Client {
	t.Helper()
	client, err := Open(Server{Name: t.Name() + " at " + url, URL: url}, limits, cache)
	must(t, err)
	return client
}

type reply struct {
	Content string
	Receipt
}

// numbered returns jobs that each post a request to a mock of a chat endpoint, which can imitate limits and faults.
func numbered(count int) (jobs []Job[reply]) {
	for i := range count {
		body := fmt.Appendf(nil, `{"model": "m", "messages": [{"role": "user", "content": "q%d"}]}`, i)
		request := func() Request { return Request{Path: "/chat/completions", Body: body, MaxMiB: 1} }
		jobs = append(jobs, Job[reply]{Digest: store.DigestOf(i), Ask: func(slot *Slot) (r reply, err error) {
			err = slot.Send(request, func(response Response) error {
				r.Content = string(response.Content)
				if response.Status == http.StatusOK {
					return nil
				}
				return cmp.Or(StatusError(response.Status, "status"), errors.New("refused"))
			})
			return r, err
		}})
	}
	return jobs
}

func TestFailureKeepsThoseUnderWayAndStartsNoMore(t *testing.T) {
	cache := Cache{Dir: t.TempDir()}
	var begun atomic.Int64
	jobs := numbered(9)
	for i := range jobs {
		jobs[i].Ask = func(slot *Slot) (reply, error) {
			if begun.Add(1) > 1 {
				return reply{}, errors.New("refused")
			}
			<-slot.waiting.Done()
			return reply{}, slot.sending.Err()
		}
	}
	_, err := Ask(t.Context(), open(t, "http://localhost", Limits{Parallel: 2}, cache), jobs)
	wantError(t, err, "at http://localhost: refused")
	if missing := Missing(cache, jobs); begun.Load() != 2 || missing != 8 {
		t.Errorf("%d jobs were begun, and %d replies are missing", begun.Load(), missing)
	}
}

// The clients are only opened, so nothing connects.
func TestPlainSecretsStayInPrivateNetworks(t *testing.T) {
	t.Setenv("REASK_TEST_KEY", "made:up")
	source := secret.Source{Env: "REASK_TEST_KEY"}
	for _, c := range []struct {
		url  string
		auth Auth
		want *http.Transport
	}{
		{"HTTP://localhost/v1", Auth{Key: source}, privateOnly},
		{"http://localhost/v1", Auth{Credentials: source}, privateOnly},
		{"http://localhost/v1", Auth{SecretHeaders: map[string]secret.Source{"Token": source}}, privateOnly},
		{"https://localhost/v1", Auth{Key: source}, anywhere},
		{"http://localhost/v1", Auth{}, anywhere},
	} {
		client, err := Open(Server{URL: c.url, Auth: c.auth}, Limits{}, Cache{})
		if must(t, err); client.transport != c.want {
			t.Errorf("%s with %+v has the wrong transport", c.url, c.auth)
		}
	}
	if privateOnly.Proxy != nil {
		t.Error("a proxy would read the key")
	}
}

func TestPauses(t *testing.T) {
	const forever = 100 * 365 * 24 * time.Hour
	tomorrow := time.Now().Add(24 * time.Hour).UTC().Format(http.TimeFormat)
	for _, c := range []struct {
		header      http.Header
		retries     int
		least, most time.Duration
	}{
		{nil, 0, time.Second, 1250 * time.Millisecond},
		{nil, 3, 8 * time.Second, 10 * time.Second},
		{nil, 99, 64 * time.Second, 80 * time.Second},
		{http.Header{"Retry-After": {"7"}}, 5, 7 * time.Second, 7 * time.Second},
		{http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}, 0, time.Second / 4, time.Second / 4},
		{http.Header{"Retry-After": {tomorrow}}, 0, 23 * time.Hour, 24 * time.Hour},
		{http.Header{"Retry-After": {"1e99"}}, 0, maxPause, forever},
		{http.Header{"Retry-After": {"-1"}}, 0, time.Second, 1250 * time.Millisecond},
	} {
		pause := new(transient).pause(c.retries, retryAfter(c.header))
		if pause < c.least || pause > c.most {
			t.Errorf("%v after %d retries: got %v", c.header, c.retries, pause)
		}
	}
}
