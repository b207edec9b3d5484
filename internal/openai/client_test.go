package openai

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"reask/internal/openai/openaitest"
	"reask/internal/service"
	"reask/schemas"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func wantReceived(t *testing.T, mock *openaitest.Server, count int) {
	t.Helper()
	if len(mock.Received()) != count {
		t.Fatalf("the server got %d requests, want %d", len(mock.Received()), count)
	}
}

func shout(messages []schemas.Message) string { return strings.ToUpper(messages[0].Content) }

func questions(texts ...string) (requests []Request) {
	for _, text := range texts {
		requests = append(requests, Request{Messages: []schemas.Message{{Role: schemas.UserRole, Content: text}}})
	}
	return requests
}

func numbered(prefix string, count int) (requests []Request) {
	for i := range count {
		requests = append(requests, questions(fmt.Sprint(prefix, i))...)
	}
	return requests
}

func at(url string) Server { return Server{URL: url, Model: "m"} }

func open(t *testing.T, server Server, limits service.Limits, cache service.Cache) *Client {
	t.Helper()
	client, err := Open(server, limits, cache)
	must(t, err)
	return client
}

func ask(t *testing.T, client *Client, requests []Request) []Reply {
	t.Helper()
	replies, err := client.Ask(t.Context(), requests)
	must(t, err)
	return replies
}

func has(cache service.Cache, server Server, request Request) bool {
	return Missing(cache, server, []Request{request}) == 0
}

func TestRequestsAreSentAsTheyAre(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	request := questions("who is {{she}}", "")[0]
	request.Messages = append(request.Messages, schemas.Message{Role: schemas.AssistantRole})
	request.Body = map[string]any{"temperature": 0, "max_tokens": 9, "own": map[string]any{"a": true}}
	client := open(t, Server{URL: mock.URL + "/", Model: "o3-own"}, service.Limits{}, service.Cache{})
	reply := ask(t, client, []Request{request})[0]

	want := Reply{Text: "WHO IS {{SHE}}", Ending: Finished, PromptTokens: 3, CompletionTokens: 3}
	want.Seconds, want.Received = reply.Seconds, reply.Received
	if reply != want || reply.Seconds <= 0 || reply.Received.IsZero() {
		t.Errorf("got %+v", reply)
	}
	const body = "map[max_tokens:9 messages:[map[content:who is {{she}} role:user] map[content: role:assistant]] " +
		"model:o3-own own:map[a:true] temperature:0]"
	if fmt.Sprint(mock.Received()[0].Body) != body {
		t.Errorf("sent %v", mock.Received()[0].Body)
	}
}

func TestUnusableFieldsSendNothing(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	for name, value := range map[string]any{"stream": true, "model": "other", "messages": nil, "seed": t.Name} {
		requests := questions("a", "b")
		requests[1].Body = map[string]any{name: value}
		_, err := open(t, at(mock.URL), service.Limits{}, service.Cache{}).Ask(t.Context(), requests)
		wantError(t, err, "further fields")
	}
	wantReceived(t, mock, 0)
}

func TestClientsShareParallel(t *testing.T) {
	const parallel = 3
	var running, arrived atomic.Int64
	full := make(chan struct{})
	mock := openaitest.NewServer(t, func(messages []schemas.Message) string {
		defer running.Add(-1)
		if running.Add(1) > parallel {
			t.Error("too many requests are under way")
		}
		if arrived.Add(1) == parallel {
			close(full)
		}
		<-full // so the test ends only if requests run side by side
		time.Sleep(time.Millisecond)
		return shout(messages)
	})
	strict := open(t, at(mock.URL), service.Limits{Parallel: parallel}, service.Cache{})
	lax := open(t, at(mock.URL+"/"), service.Limits{Parallel: 50}, service.Cache{})
	var group sync.WaitGroup
	for i, client := range []*Client{strict, lax} {
		group.Go(func() {
			requests := numbered(fmt.Sprint("q", i), 30)
			replies, err := client.Ask(t.Context(), requests)
			inOrder := slices.EqualFunc(requests, replies, func(q Request, r Reply) bool {
				return r.Text == shout(q.Messages)
			})
			if !inOrder {
				t.Errorf("got %v, %v", replies, err)
			}
		})
	}
	group.Wait()
}

// A busy machine can only make this slower, so the bound cannot fail by chance.
func TestClientsAndRetriesShareTheRate(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	mock.Script(openaitest.ServerError, openaitest.ServerError, openaitest.ServerError)
	start := time.Now()
	for _, question := range []string{"a", "b", "c"} {
		ask(t, open(t, at(mock.URL), service.Limits{PerMinute: 3000, Retries: 3}, service.Cache{}), questions(question))
	}
	wantReceived(t, mock, 6)
	if time.Since(start) < 99*time.Millisecond {
		t.Errorf("six requests, 20 ms apart, took %v", time.Since(start))
	}
}

func TestEqualRequestsAreSentOnce(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	replies := ask(t, open(t, at(mock.URL), service.Limits{}, service.Cache{}), questions("a", "b", "a"))
	wantReceived(t, mock, 2)
	if replies[2].Text != "A" || replies[0].Cached || !replies[2].Cached {
		t.Errorf("got %+v", replies)
	}

	cache := service.Cache{Dir: t.TempDir()}
	var group sync.WaitGroup
	for range 6 {
		client := open(t, at(mock.URL), service.Limits{}, cache)
		group.Go(func() {
			replies, err := client.Ask(t.Context(), numbered("q", 5))
			if err != nil || replies[4].Text != "Q4" {
				t.Errorf("got %v, %v", replies, err)
			}
		})
	}
	group.Wait()
	wantReceived(t, mock, 2+5)
}

func TestCancellingOneCallLeavesAnEqualOne(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	client := open(t, at(mock.URL), service.Limits{}, service.Cache{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	other := make(chan []Reply)
	mock.FaultBy(func(openaitest.Request) openaitest.Fault {
		mock.FaultBy(nil)
		go func() {
			replies, _ := client.Ask(t.Context(), questions("a"))
			other <- replies
		}()
		time.AfterFunc(20*time.Millisecond, cancel)
		return openaitest.Stall
	})
	if _, err := client.Ask(ctx, questions("a")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	replies := <-other
	if len(replies) != 1 || replies[0].Text != "A" {
		t.Errorf("got %+v", replies)
	}
}
