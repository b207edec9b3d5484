package openai

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reask/internal/openai/openaitest"
	"reask/internal/service"
)

// canned gives every request the same response, and counts them.
func canned(t *testing.T, status int, body string, header ...string) (Server, *atomic.Int64) {
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		count.Add(1)
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return Server{URL: server.URL + "/v1", Model: t.Name()}, &count
}

func TestTransientFaultsAreRetried(t *testing.T) {
	for fault, remedy := range map[openaitest.Fault]string{
		openaitest.RateLimited: "limits the rate",
		openaitest.ServerError: "health and load",
		openaitest.Cut:         "the connection broke",
		openaitest.Malformed:   "no whole chat completion",
		openaitest.NoChoices:   "no whole chat completion",
	} {
		t.Run(string(fault), func(t *testing.T) {
			mock := openaitest.NewServer(t, shout)
			cache := service.Cache{Dir: t.TempDir()}
			attempts := 3
			if fault == openaitest.Cut { // which has no header to shorten the wait for a retry
				attempts = 2
			}
			client := open(t, at(mock.URL), service.Limits{Retries: attempts - 1}, cache)
			mock.Script(slices.Repeat([]openaitest.Fault{fault}, 2*attempts-1)...)
			_, err := client.Ask(t.Context(), questions("a"))
			wantError(t, err, mock.URL, fmt.Sprint("attempt ", attempts), remedy)
			wantReceived(t, mock, attempts)

			reply := ask(t, client, questions("a"))[0]
			wantReceived(t, mock, 2*attempts)
			if reply.Text != "A" || reply.Cached || len(mock.Answered()) != 1 {
				t.Errorf("got %+v", reply)
			}
		})
	}
}

func TestStallsAreRetried(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	mock.FaultBy(func(openaitest.Request) openaitest.Fault { return openaitest.Stall })
	limits := service.Limits{Retries: 1, Timeout: 20 * time.Millisecond}
	_, err := open(t, at(mock.URL), limits, service.Cache{}).Ask(t.Context(), questions("a"))
	wantError(t, err, mock.URL, "attempt 2", "raise the timeout")

	mock = openaitest.NewServer(t, shout)
	mock.Script(openaitest.Stall)
	limits = service.Limits{Retries: 1000, Timeout: 100 * time.Millisecond} // a busy machine stalls too
	start := time.Now()
	reply := ask(t, open(t, at(mock.URL), limits, service.Cache{}), questions("a"))[0]
	if reply.Text != "A" || reply.Seconds > (time.Since(start)-limits.Timeout).Seconds() {
		t.Errorf("got %+v, whose time must lack the stall", reply)
	}
}

func TestFinalFaultsFailAtOnce(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{400, `{"error":{"message":"Unknown parameter: 'x'.","code":"unknown_parameter"}}`, "Unknown parameter: 'x'."},
		{400, `{"object":"error","message":"top_k is wrong","code":400}`, "(status 400: top_k is wrong)"},
		{401, `{"error":"Unauthorized"}`, "key_env"},
		{403, "<html>\n no entry\n</html>", "<html> no entry </html>"},
		{404, `{"error":{"message":"The model does not exist"}}`, "The model does not exist"},
		{429, `{"error":{"message":"Pay.","type":"insufficient_quota"}}`, "quota is spent"},
		{200, strings.Repeat(" ", maxReplyMiB<<20+1), "larger than 8 MiB"},
	} {
		server, count := canned(t, c.status, c.body)
		client := open(t, server, service.Limits{Retries: 3, Parallel: 1}, service.Cache{})
		_, err := client.Ask(t.Context(), numbered("q", 40))
		wantError(t, err, server.URL, c.want)
		refusal := c.status == http.StatusBadRequest || c.status == http.StatusForbidden
		if sent := count.Load(); refusal && sent != mostRejections+1 || !refusal && sent != 1 {
			t.Errorf("%s: %d requests were sent", c.want, count.Load())
		}
	}
}

func TestServerThatIsDown(t *testing.T) {
	mock := openaitest.NewServer(t, shout)
	mock.Close()
	// Neither the retries nor the rate are waited for, or this would take hours.
	client := open(t, at(mock.URL), service.Limits{Retries: 100, PerMinute: 0.1}, service.Cache{})
	_, err := client.Ask(t.Context(), numbered("q", 99))
	wantError(t, err, mock.URL, "start it")
}

func TestTLSMistakesFailAtOnce(t *testing.T) {
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	_, err := open(t, at(secure.URL), service.Limits{Retries: 100}, service.Cache{}).Ask(t.Context(), questions("a"))
	wantError(t, err, "SSL_CERT_FILE")

	plain := strings.Replace(openaitest.NewServer(t, shout).URL, "http:", "https:", 1)
	_, err = open(t, at(plain), service.Limits{Retries: 100}, service.Cache{}).Ask(t.Context(), questions("a"))
	wantError(t, err, "does not speak TLS")
}

func TestLongRetryAfterIsNotWaitedFor(t *testing.T) {
	server, _ := canned(t, 429, "tomorrow", "Retry-After", "86400")
	_, err := open(t, server, service.Limits{Retries: 3}, service.Cache{}).Ask(t.Context(), questions("a"))
	wantError(t, err, "24h0m0s")
}

func TestATagThatTheDialogueSpeaksAboutEndsNoThought(t *testing.T) {
	const question = "Why does it print </think> first?"
	for _, content := range []string{question, "Hm.\n</think>\n" + question, "<think>Hm.</think>" + question} {
		if text, _ := withoutThought(content, question); text != question {
			t.Errorf("%q gives %q", content, text)
		}
	}
}

func TestEndings(t *testing.T) {
	choice := func(content, reason string) string {
		return `{"choices":[{"message":{"content":` + content + `},"finish_reason":"` + reason + `"}]}`
	}
	for _, c := range []struct {
		status int
		body   string
		text   string
		ending Ending // or none, for an error
	}{
		{200, choice(`"\n<think>\nhm\n</think>\n\nWho?\n"`, "stop"), "Who?", Finished},
		{200, choice(`"Is <think>a</think> a tag?"`, "stop"), "Is <think>a</think> a tag?", Finished},
		{200, choice(`"<think>hm, well"`, "length"), "", CutOff},
		{200, choice(`"<think>hm, well"`, "stop"), "", Unfinished},
		{200, choice(`"Hm, well.\n</think>\n\nWho?"`, "stop"), "Who?", Finished},
		{200, choice(`"[THINK]hm[/THINK]Who?"`, "eos_token"), "Who?", Finished},
		{200, choice(`"<thought>hm</thought>Who?"`, "STOP"), "Who?", Finished},
		{200, choice(`"Who"`, "model_length"), "Who", CutOff},
		{200, choice(`"Who"`, "content_filter: PROHIBITED_CONTENT"), "", Refused},
		{200, choice(`"Who"`, "tool_calls"), "", Unfinished},
		{200, choice(`"Who"`, "something new"), "", Unfinished},
		{200, `{"error":{"code":403,"message":"It requires moderation. Your input was flagged for x"}}`, "", Refused},
		{200, `{"choices":[{"message":{"content":"Who"},"error":{"code":502,"message":"Lost"}}]}`, "", ""},
		{403, `{"error":{"code":403,"message":"Your input was flagged for \"violence\""}}`, "", Refused},
		{400, `{"error":{"code":"400","message":"litellm.ContentPolicyViolationError: no"}}`, "", Refused},
		{422, "{\"error\":\"Input validation error: `inputs` must have less than 9 tokens\"}", "", TooLong},
		{400, `[{"error":{"message":"The count (9) exceeds the maximum number of tokens allowed"}}]`, "", TooLong},
		{400, `{"message":"Please reduce it. Current length is 10 while limit is 9"}`, "", TooLong},
		{400, `{"error":{"message":"Error","metadata":{"raw":"prompt is too long: 10 > 9"}}}`, "", TooLong},
		{200, choice(`[{"type":"thinking"},{"type":"text","text":"Who?"}]`, "stop"), "Who?", Finished},
		{200, choice(`null`, "stop"), "", Finished},
		{200, choice(`"Well"`, "content_filter"), "", Refused},
		{200, choice(`"Well"`, "abort"), "", ""},
		{200, `{"choices":[{}]}`, "", ""},
		{200, `{"error":{"message":"The provider failed."}}`, "", ""},
		{400, `{"error":{"code":"invalid_prompt","message":"It was flagged as potentially violating"}}`, "", Refused},
		{400, `{"error":{"code":"context_length_exceeded","message":"Input tokens exceed the limit"}}`, "", TooLong},
		{400, `{"object":"error","message":"This model's maximum context length is 9 tokens."}`, "", TooLong},
		{400, `{"error":{"message":"The prompt is longer than the maximum model length of 9."}}`, "", TooLong},
		{400, `{"error":{"code":400,"message":"Too much.","type":"exceed_context_size_error"}}`, "", TooLong},
		{500, `{"error":{"message":"No memory for the maximum context length."}}`, "", ""},
	} {
		server, _ := canned(t, c.status, c.body)
		replies, err := open(t, server, service.Limits{}, service.Cache{}).Ask(t.Context(), questions("a"))
		var reply Reply
		if err == nil {
			reply = replies[0]
		}
		if reply.Text != c.text || reply.Ending != c.ending {
			t.Errorf("%s: got %+v, %v", c.body, reply, err)
		}
	}
}
