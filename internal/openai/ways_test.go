package openai

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/internal/service"
	"reask/schemas"
)

// instructed returns requests as a role makes them, with a system message and a number of tokens.
func instructed(count int) []Request {
	requests := numbered("question ", count)
	for i := range requests {
		system := schemas.Message{Role: schemas.SystemRole, Content: "Be brief."}
		requests[i].Messages = append([]schemas.Message{system}, requests[i].Messages...)
		requests[i].Tokens = 256
	}
	return requests
}

func imitating(t *testing.T, ways openaitest.Ways) (*openaitest.Server, *Client) {
	mock := openaitest.NewServer(t, func([]schemas.Message) string { return "Two words" })
	mock.Imitate(ways)
	return mock, open(t, at(mock.URL), service.Limits{Parallel: 1}, service.Cache{Dir: t.TempDir()})
}

func TestDefaultsAreAdaptedOnceAndSaySo(t *testing.T) {
	const count = 5
	reasoning := []string{"max_tokens", "temperature"}
	for name, c := range map[string]struct {
		ways    openaitest.Ways
		adapted Adaptation
		wasted  int
	}{
		"plain":              {openaitest.Ways{}, 0, 0},
		"a short thought":    {openaitest.Ways{Refuses: reasoning, Thinks: 900}, NoTemperature, 1},
		"a long thought":     {openaitest.Ways{Refuses: reasoning, Thinks: 30000}, NoTemperature | NoLimit, 2},
		"a 400 when spent":   {openaitest.Ways{Thinks: 2000, FailsWhenSpent: true}, NoLimit, 1},
		"an older server":    {openaitest.Ways{Refuses: []string{"max_completion_tokens"}}, NoLimit, 1},
		"a small context":    {openaitest.Ways{Context: 512}, NoLimit, 1},
		"no system messages": {openaitest.Ways{Refuses: []string{"system"}}, NoSystemMessage, 1},
	} {
		t.Run(name, func(t *testing.T) {
			mock, client := imitating(t, c.ways)
			for range 2 { // the second time, the replies are stored
				for _, reply := range ask(t, client, instructed(count)) {
					if reply.Text != "Two words" || reply.Ending != Finished || reply.Adapted != c.adapted {
						t.Errorf("got %+v", reply)
					}
				}
			}
			wantReceived(t, mock, count+c.wasted)
			if sent := mock.Received()[count+c.wasted-1]; !strings.HasPrefix(sent.Messages[0].Content, "Be brief.") {
				t.Errorf("the instruction is missing from %v", sent.Messages)
			}
		})
	}
}

func TestTheUsersOwnFieldsAreNeverAdapted(t *testing.T) {
	mock, _ := imitating(t, openaitest.Ways{Refuses: []string{"temperature"}, Thinks: 300})
	cache := service.Cache{Dir: t.TempDir()}
	client := open(t, at(mock.URL), service.Limits{}, cache)
	requests := instructed(1)
	ask(t, client, requests)

	requests[0].Body = map[string]any{"temperature": 0.5}
	_, err := client.Ask(t.Context(), requests)
	wantError(t, err, "'temperature' is not supported")

	requests[0].Body = map[string]any{"temperature": nil, "max_tokens": 256}
	before := len(mock.Received())
	if reply := ask(t, client, requests)[0]; reply.Ending != CutOff || reply.Adapted != 0 {
		t.Errorf("got %+v", reply)
	}
	wantReceived(t, mock, before+1)

	requests[0].Body = map[string]any{"max_tokens": 256}
	if Missing(cache, client.server, requests) != 1 {
		t.Error("a reply that had room to think serves a request that has none")
	}
}

func TestARefusalThatOnlyMentionsADefaultTeachesNothing(t *testing.T) {
	mock, client := imitating(t, openaitest.Ways{})
	requests := instructed(2)
	requests[0].Messages[1].Content = "temperature"
	mock.Script(openaitest.Echoing, openaitest.Echoing)
	ask(t, client, requests[:1])
	if reply := ask(t, client, requests[1:])[0]; reply.Adapted != 0 || reply.Ending != Finished {
		t.Errorf("got %+v", reply)
	}
}

func TestAModelThatRepeatsItselfGetsNoMoreRoom(t *testing.T) {
	mock := openaitest.NewServer(t, func([]schemas.Message) string {
		return strings.Repeat("And who was it that built the ship? ", 1000)
	})
	client := open(t, at(mock.URL), service.Limits{}, service.Cache{})
	if reply := ask(t, client, instructed(1))[0]; reply.Ending != CutOff {
		t.Errorf("got %+v", reply)
	}
	wantReceived(t, mock, 1)
}

func TestTokensAreCountedOrSaidToBeUnknown(t *testing.T) {
	long := instructed(1)
	long[0].Messages[1].Content = strings.Repeat("word ", 4998)
	for _, c := range []struct {
		ways openaitest.Ways
		want Reply
	}{
		{openaitest.Ways{}, Reply{PromptTokens: 5000, CompletionTokens: 2}},
		{openaitest.Ways{Thinks: 70, ThinksInTotal: true}, Reply{PromptTokens: 5000, CompletionTokens: 72}},
		{openaitest.Ways{Thinks: 2000}, Reply{PromptTokens: 2 * 5000, CompletionTokens: 1024 + 2002}},
		{openaitest.Ways{Unmetered: true}, Reply{Unmetered: true}},
		{openaitest.Ways{Keeps: 4096}, Reply{PromptTokens: 4096, CompletionTokens: 2, Truncated: true}},
	} {
		_, client := imitating(t, c.ways)
		r := ask(t, client, long)[0]
		got := Reply{
			PromptTokens: r.PromptTokens, CompletionTokens: r.CompletionTokens,
			Unmetered: r.Unmetered, Truncated: r.Truncated,
		}
		if got != c.want {
			t.Errorf("%+v gives %+v", c.ways, r)
		}
	}
}

func TestARejectionAmongRepliesIsThatRequestsAlone(t *testing.T) {
	for _, fault := range []openaitest.Fault{openaitest.Echoing, openaitest.Blocked} {
		mock, client := imitating(t, openaitest.Ways{})
		mock.FaultBy(func(r openaitest.Request) openaitest.Fault {
			if strings.HasPrefix(r.Messages[1].Content, "question 1") {
				return fault
			}
			return openaitest.None
		})
		// The second time, only the rejected requests are sent, so no other reply speaks for the server.
		for range 2 {
			replies := ask(t, client, instructed(30))
			rejected := slices.DeleteFunc(replies, func(r Reply) bool { return r.Ending != Rejected || !r.Unsettled })
			if len(rejected) != 11 {
				t.Errorf("%s: %d requests were rejected, want the 11 that begin with 1", fault, len(rejected))
			}
		}
		if reply := ask(t, client, instructed(2)[1:])[0]; reply.Ending != Rejected {
			t.Errorf("%s: a request by itself gives %+v", fault, reply)
		}
	}
}

func TestARejectionOfEveryRequestIsAnError(t *testing.T) {
	for _, c := range []struct{ requests, answered int }{{1, 0}, {100, 0}, {100, 20}} {
		mock, client := imitating(t, openaitest.Ways{})
		mock.Script(slices.Repeat([]openaitest.Fault{openaitest.None}, c.answered)...)
		mock.FaultBy(func(openaitest.Request) openaitest.Fault { return openaitest.Blocked })
		_, err := client.Ask(t.Context(), instructed(c.requests))
		wantError(t, err, "denied access")
		wantReceived(t, mock, c.answered+min(c.requests, mostRejections)+1)
	}
}

func TestNoErrorRepeatsADialogue(t *testing.T) {
	const dialogue = "Q: Is Zoë's biopsy at Mercy \"positive\"?\nA: Write to zoe@example.org 我的病历号码"
	for _, echo := range []string{
		fmt.Sprintf(`{"error": {"message": %q}}`, "Refusing: "+dialogue),
		`{"error": {"message": "Refusing: {\"content\": \"Is Zo\\u00eb's biopsy at Mercy \\\"posit..."}}`,
		`{"error": {"message": "Refusing 'biopsy' and 的病历"}}`,
		fmt.Sprintf(`{"detail": [{"loc": ["body"], "msg": "Refusing", "input": %q}]}`, dialogue),
		"<p>Refusing Is%20Zo&euml;&#39;s biopsy</p>",
	} {
		for _, status := range []int{200, 401, 404, 429, 500} {
			server, _ := canned(t, status, echo)
			_, err := open(t, server, service.Limits{}, service.Cache{}).Ask(t.Context(), questions(dialogue))
			said := strings.ToLower(fmt.Sprint(err))
			for _, private := range []string{"zo", "biopsy", "mercy", "posit", "example", "病"} {
				if err == nil || strings.Contains(said, private) {
					t.Errorf("%s is in: %v", private, err)
				}
			}
			if status != 200 {
				wantError(t, err, "Refusing")
			}
		}
	}
	server, _ := canned(t, 200, `{"choices": [{"message": {"content": "Does she have a tumour`)
	_, err := open(t, server, service.Limits{}, service.Cache{}).Ask(t.Context(), questions(dialogue))
	if wantError(t, err, "no whole chat completion"); strings.Contains(err.Error(), "tumour") {
		t.Errorf("the beginning of a reply is in: %v", err)
	}
}

func FuzzResponse(f *testing.F) {
	f.Add(200, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}],"usage":{"total_tokens":-1}}`)
	f.Add(400, `[{"error":{"message":"İs biopsy \u00e9","code":403}}]`)
	f.Fuzz(func(t *testing.T, status int, content string) {
		client := open(t, at(exampleURL), service.Limits{}, service.Cache{}) // it sends nothing
		answer := service.Response{Status: status, Content: []byte(content)}
		if why, found := complaintIn(answer); found {
			said := client.service.Quote(why.message, "my biopsy")
			if slices.Contains(regexp.MustCompile(`[\pL\pM\pN_]+`).FindAllString(said, -1), "biopsy") {
				t.Errorf("the dialogue is in %q", said)
			}
		} else if reply, err := replyIn(answer, questions("a")[0]); err == nil && reply.Ending == "" {
			t.Errorf("%q gives a reply without an ending", content)
		}
	})
}
