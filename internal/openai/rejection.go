package openai

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"reask/internal/service"

	"github.com/tidwall/gjson"
)

// complaint is what a server says in place of a completion.
type complaint struct {
	status  int
	message string
	names   []string // its code and its type
}

// messagePaths are where servers put a complaint's words: OpenAI, TGI, older vLLM, and FastAPI, whose list of
// problems also repeats the input. OpenRouter adds its provider's complaint.
var messagePaths = []string{
	"error.message", "error.param", "error.metadata.raw", "error", "message", "detail", "detail.#.[loc,msg]",
	"message.detail.#.[loc,msg]",
}

// complaintIn finds a complaint. OpenRouter may put one into a 200, with the status that it stands for as its code.
func complaintIn(answer service.Response) (why complaint, found bool) {
	body := gjson.ParseBytes(answer.Content)
	if body.IsArray() { // as Gemini's are
		body = body.Get("0")
	}
	if body.Get("choices.0.error").IsObject() {
		body = body.Get("choices.0")
	}
	why.status = answer.Status
	if answer.Status == http.StatusOK {
		if body.Get("error.message").Str == "" && body.Get("error").Str == "" {
			return complaint{}, false
		}
		why.status = int(body.Get("error.code").Int())
		if why.status < http.StatusBadRequest || http.StatusText(why.status) == "" {
			why.status = http.StatusBadGateway
		}
	}

	var said []string
	for _, path := range messagePaths {
		if part := body.Get(path); part.Str != "" || strings.Contains(path, "#") && part.IsArray() {
			said = append(said, part.String())
		}
	}
	why.message = cmp.Or(strings.Join(said, " "), string(answer.Content), "empty")
	for _, path := range []string{"error.code", "error.type", "error.innererror.code", "code", "type"} {
		why.names = append(why.names, body.Get(path).Str)
	}
	return why, true
}

func (c complaint) is(names ...string) bool {
	return slices.ContainsFunc(c.names, func(name string) bool { return slices.Contains(names, name) })
}

var (
	tooLongWords = regexp.MustCompile(`(?i)maximum (context|model|prompt) (length|limit)|(prompt|input) is too long|` +
		`(exceeds?|longer than) (the )?(available |model's )?context|context length is only|ContextWindowExceeded|` +
		`exceeds? the (configured limit|maximum number of tokens)|current length is \d+ while limit is|` +
		`inputs\W+(tokens \+|must have less than)`)
	// OpenAI's code invalid_prompt has other uses too.
	flaggedWords = regexp.MustCompile(`(?i)flagged (as potentially violating|for)|ContentPolicyViolation|` +
		`content (management|filtering) policy|our safety system|violated guardrail`)
	// GPT-5 says this with a 400 when its thoughts have used up the limit.
	spentWords = regexp.MustCompile(`(?i)output limit was reached`)
	// No wait helps a request that is larger than the account's tokens a minute.
	oversizedWords = regexp.MustCompile(`(?i)request too large`)
)

// ending says what a refusal's words make of the request.
func (c complaint) ending() Ending {
	switch {
	case c.is("context_length_exceeded", "exceed_context_size_error") || tooLongWords.MatchString(c.message):
		return TooLong
	case c.is("content_filter", "content_policy_violation", "ResponsibleAIPolicyViolation"),
		flaggedWords.MatchString(c.message):
		return Refused
	case spentWords.MatchString(c.message):
		return CutOff
	}
	return Rejected
}

// refusal is a server's objection to a request, which it may not have to another one.
// As an error, it advises a user whose every request meets it.
type refusal struct {
	error
	complaint
}

// explain turns a complaint about a request with this dialogue into an error.
func (c *Client) explain(why complaint, dialogue string) error {
	said := fmt.Sprintf("status %d: %s", why.status, c.service.Quote(why.message, dialogue))
	if strings.Contains(dialogue, " ") { // words that are only echoed say nothing about the cause
		why.message = strings.ReplaceAll(why.message, dialogue, "")
	}
	common := service.StatusError(why.status, said)
	oversized := why.status == http.StatusTooManyRequests && oversizedWords.MatchString(why.message)
	switch status := why.status; {
	case why.is("insufficient_quota") || status == http.StatusPaymentRequired:
		return fmt.Errorf("the account's quota is spent (%s): raise it, and run again", said)
	case common != nil && !oversized:
		return common
	case status == http.StatusUnauthorized:
		return c.server.KeyError(said)
	case status == http.StatusForbidden:
		return &refusal{fmt.Errorf("the server denied access (%s): use a key that may ask this model", said), why}
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return fmt.Errorf("the server has no such model or path (%s): check the model's name, "+
			"and the URL, which mostly ends in /v1", said)
	}
	return &refusal{
		fmt.Errorf("the server refused the request (%s): check the model's name and the request's fields", said), why,
	}
}
