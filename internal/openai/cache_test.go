package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"reask/internal/openai/openaitest"
	"reask/internal/secret"
	"reask/internal/service"
	"reask/internal/store"
	"reask/internal/store/storetest"
	"reask/schemas"
)

func contents(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files, err := store.Walk(dir)
	must(t, err)
	all := map[string][]byte{}
	for _, file := range files {
		path := store.Join(dir, file.Name)
		all[path], err = store.Read(path)
		must(t, err)
	}
	return all
}

func TestRepliesAndRefusalsByAFilterOrForLengthAreStored(t *testing.T) {
	endings := map[openaitest.Fault]Ending{
		openaitest.None:     Finished,
		openaitest.Length:   CutOff,
		openaitest.Refusal:  Refused,
		openaitest.Filtered: Refused,
		openaitest.TooLong:  TooLong,
	}
	for _, dir := range []string{t.TempDir(), storetest.Bucket(t)} {
		mock := openaitest.NewServer(t, shout)
		cache := service.Cache{Dir: dir}
		for fault, ending := range endings {
			requests := questions("private words " + string(fault))
			mock.Script(fault)
			had := has(cache, at(mock.URL), requests[0])
			fresh := ask(t, open(t, at(mock.URL), service.Limits{}, cache), requests)[0]
			if had || fresh.Ending != ending || fresh.Cached || !has(cache, at(mock.URL), requests[0]) {
				t.Errorf("%s: got %+v", fault, fresh)
			}
			fresh.Cached = true
			again := ask(t, open(t, at(mock.URL), service.Limits{Retries: 1}, cache), requests)[0]
			if again != fresh {
				t.Errorf("got %+v, want %+v", again, fresh)
			}
		}
		wantReceived(t, mock, len(endings))
		for path, content := range contents(t, dir) {
			if bytes.Contains(content, []byte("private words")) {
				t.Errorf("%s holds the prompt", path)
			}
		}
	}
}

func TestWhatSetsRequestsApart(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	server, cache, request := at(mock.URL), service.Cache{Dir: t.TempDir()}, questions("a")[0]
	ask(t, open(t, server, service.Limits{}, cache), []Request{request})

	keyed, routed := service.Auth{Key: secret.Source{Env: "UNSET"}}, service.Auth{Headers: map[string]string{"To": "b"}}
	if !has(cache, Server{URL: mock.URL + "/", Model: "m", Auth: keyed}, request) {
		t.Error("a slash or the key's variable changed the request")
	}
	for name, found := range map[string]bool{
		"URL":     has(cache, at(mock.URL+"2"), request),
		"version": has(cache, at(mock.URL+"?api-version=1"), request),
		"model":   has(cache, Server{URL: mock.URL, Model: "n"}, request),
		"header":  has(cache, Server{URL: mock.URL, Model: "m", Auth: routed}, request),
		"text":    has(cache, server, questions("b")[0]),
		"role":    has(cache, server, Request{Messages: []schemas.Message{{Role: schemas.SystemRole, Content: "a"}}}),
		"field":   has(cache, server, Request{Messages: request.Messages, Body: map[string]any{"seed": 1}}),
	} {
		if found {
			t.Errorf("another %s gave the same request", name)
		}
	}
}

// Users have paid for the replies that lie under these names.
func TestStoredNamesStay(t *testing.T) {
	digest := questions("a")[0].digest(at(exampleURL))
	if digest != "8749456ee902afe2467ed44f481c7cb7a0ec8802bf5b6a763c3118aa8eb371fb" {
		t.Errorf("got %s", digest)
	}
}

// storeAt writes a reply's file with the name, the layout and the checksum that every release has given it.
func storeAt(t *testing.T, cache service.Cache, digest string, reply any) (path string) {
	path = store.Join(cache.Dir, digest[:2], digest[2:]+".json")
	must(t, store.WriteJSON(path, map[string]any{"reply": reply, "sum": store.DigestOf([]any{digest, reply})}))
	return path
}

func TestRepliesWithTheirFieldsInTheEarlierOrderServe(t *testing.T) {
	const stored = `{"text":"Is <é> & b?","ending":"finished","prompt_tokens":0,"completion_tokens":2,"seconds":0.5,` +
		`"unmetered":true,"adapted":1,"received":"2026-01-02T03:04:05Z","round":"a"}`
	mock, cache := openaitest.NewServer(t, shout), service.Cache{Dir: t.TempDir(), Round: "a"}
	storeAt(t, cache, questions("q")[0].digest(at(mock.URL)), json.RawMessage(stored))
	reply := ask(t, open(t, at(mock.URL), service.Limits{}, cache), questions("q"))[0]
	want := schemas.Usage{
		Requests: 1, Cached: 1, CompletionTokens: 2, Seconds: 0.5, Latencies: schemas.LatencyOf(0.5), Unmetered: 1,
		Oldest: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
	}
	if reply.Text != "Is <é> & b?" || reply.Adapted != NoTemperature || !reflect.DeepEqual(reply.Usage(), want) {
		t.Errorf("got %+v", reply)
	}
}

func TestNoOtherFailureIsStored(t *testing.T) {
	for _, fault := range []openaitest.Fault{openaitest.Empty, openaitest.Overloaded, openaitest.Broken} {
		mock := openaitest.NewServer(t, shout)
		cache := service.Cache{Dir: t.TempDir()}
		client := open(t, at(mock.URL), service.Limits{}, cache)
		requests := questions("who is she")
		requests[0].Accept = func(text string) bool { return !strings.HasPrefix(text, "Sorry") }
		mock.Script(fault)
		if reply := ask(t, client, requests)[0]; !reply.Unsettled || len(contents(t, cache.Dir)) > 0 {
			t.Errorf("%s: got %+v", fault, reply)
		}
		if reply := ask(t, client, requests)[0]; reply.Unsettled || reply.Text != "WHO IS SHE" {
			t.Errorf("after %s: got %+v", fault, reply)
		}
	}
}

func TestARoundTakesOnlyItsOwnRepliesAndReplacesTheOthers(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	dir := t.TempDir()
	var latest Reply
	for _, step := range []struct {
		round  string
		stored bool
	}{{"", false}, {"a", false}, {"a", true}, {"", true}, {"b", false}, {"a", false}} {
		cache := service.Cache{Dir: dir, Round: step.round}
		foreseen := has(cache, at(mock.URL), questions("q")[0])
		reply := ask(t, open(t, at(mock.URL), service.Limits{}, cache), questions("q"))[0]
		kept := reply.Received.Equal(latest.Received)
		if foreseen != step.stored || reply.Cached != step.stored || kept != step.stored {
			t.Errorf("%+v: got %+v after %+v", step, reply, latest)
		}
		latest = reply
	}
	listed, err := service.Cache{Dir: dir}.List()
	must(t, err)
	if len(listed) != 1 || !listed[0].Received.Equal(latest.Received) ||
		listed[0].Size != int64(len(contents(t, dir)[listed[0].Path])) {
		t.Errorf("the cache has %+v", listed)
	}
}

// storeAsBefore writes a reply as the release did that sent max_tokens, and stored every reply without its time.
func storeAsBefore(t *testing.T, cache service.Cache, server Server, text string, ending Ending) (path string) {
	const body = `{"max_tokens":256,"messages":[{"role":"user","content":"q"}],"model":"m","temperature":0}`
	digest := store.DigestOf([]string{server.URL, "", body})
	reply := struct {
		Text             string  `json:"text"`
		Ending           Ending  `json:"ending"`
		PromptTokens     int     `json:"prompt_tokens"`
		CompletionTokens int     `json:"completion_tokens"`
		Seconds          float64 `json:"seconds"`
	}{text, ending, 1, 1, 0.5}
	return storeAt(t, cache, digest, reply)
}

func TestRepliesOfTheEarlierReleaseServeUnlessTheyFailed(t *testing.T) {
	request := questions("q")[0]
	request.Tokens = 256
	for _, dir := range []string{t.TempDir(), storetest.Bucket(t)} {
		mock, cache := openaitest.NewServer(t, shout), service.Cache{Dir: dir}
		client := open(t, at(mock.URL), service.Limits{}, cache)
		if listed, err := (service.Cache{Dir: store.Join(dir, "absent")}).List(); len(listed) > 0 || err != nil {
			t.Errorf("an absent folder has %v, %v", listed, err)
		}
		for text, ending := range map[string]Ending{"": Finished, "Hm.</think>": Finished, "Who is": CutOff} {
			storeAsBefore(t, cache, client.server, text, ending)
			if reply := ask(t, client, []Request{request})[0]; reply.Cached || reply.Text != "Q" {
				t.Errorf("%q gives %+v", text, reply)
			}
		}

		path := storeAsBefore(t, cache, client.server, "Hm.\n</think>\nWho?", Finished)
		written := time.Now()
		if !store.Remote(dir) {
			written = written.AddDate(0, -1, 0)
			must(t, os.Chtimes(path, written, written))
		}
		reply := ask(t, client, []Request{request})[0]
		listed, err := cache.List()
		must(t, err)
		if !reply.Cached || reply.Text != "Who?" || reply.Received.Sub(written).Abs() > time.Hour ||
			!listed[0].Received.Equal(reply.Received) {
			t.Errorf("got %+v and %+v", reply, listed)
		}
	}
}

func TestDamagedFileIsAskedAgain(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	cache := service.Cache{Dir: t.TempDir()}
	client := open(t, at(mock.URL), service.Limits{}, cache)
	ask(t, client, questions("who"))
	for path, whole := range contents(t, cache.Dir) {
		altered := strings.Replace(string(whole), "WHO", "WHY", 1)
		for _, damaged := range []string{"", "{}", string(whole[:20]), altered} {
			must(t, os.WriteFile(path, []byte(damaged), 0o666))
			had := has(cache, client.server, questions("who")[0])
			reply := ask(t, client, questions("who"))[0]
			if had || reply.Text != "WHO" || reply.Cached || !has(cache, client.server, questions("who")[0]) {
				t.Errorf("%q: got %+v", damaged, reply)
			}
		}
	}
	wantReceived(t, mock, 5)
}

func TestUnusableCacheIsAnError(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o666))
	_, err := open(t, at(mock.URL), service.Limits{}, service.Cache{Dir: file}).Ask(t.Context(), questions("a"))
	wantError(t, err, file)
	wantReceived(t, mock, 0)
}

func TestKilledProcessRepeatsNoFinishedRequest(t *testing.T) {
	const urlVariable, dirVariable = "REASK_TEST_CHILD_URL", "REASK_TEST_CHILD_DIR"
	requests := numbered("q", 10)
	if os.Getenv(urlVariable) != "" {
		cache := service.Cache{Dir: os.Getenv(dirVariable)}
		ask(t, open(t, at(os.Getenv(urlVariable)), service.Limits{Parallel: 1, Retries: 1}, cache), requests)
		return
	}
	mock := openaitest.NewServer(t, shout)
	cache := service.Cache{Dir: t.TempDir()}
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	mock.Script(openaitest.None, openaitest.Cut, openaitest.Refusal, openaitest.None, openaitest.Length)
	mock.FaultBy(func(openaitest.Request) openaitest.Fault {
		kill()
		return openaitest.Stall
	})
	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), urlVariable+"="+mock.URL, dirVariable+"="+cache.Dir)
	wantError(t, child.Run(), "killed")
	wantReceived(t, mock, 6)

	mock.FaultBy(nil)
	ask(t, open(t, at(mock.URL), service.Limits{}, cache), requests)
	if len(mock.Answered()) != len(requests) {
		t.Errorf("%d requests were answered for %d", len(mock.Answered()), len(requests))
	}
}
