package openaitest

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"reask/schemas"
)

// Ways are those in which a provider departs from a plain server, on every request.
type Ways struct {
	// Refuses has the fields that get a 400 which names them, as OpenAI's reasoning models refuse
	// max_tokens and temperature. "system" stands for a system message.
	Refuses []string
	// Thinks is how many hidden tokens come before each reply. They count against the request's limit.
	Thinks int
	// FailsWhenSpent answers 400 where the thought has used up the limit, as GPT-5 may.
	FailsWhenSpent bool
	// ThinksInTotal counts the thought only in total_tokens, as Gemini does.
	ThinksInTotal bool
	// Unmetered leaves out the usage.
	Unmetered bool
	// Context is the most tokens of a prompt and its limit together. More get a 400, as from vLLM.
	Context int
	// Keeps is the most tokens of a prompt that are read. The rest is dropped without a word, as by Ollama.
	Keeps int
	// KeyHeader is where the key must be, as in Azure's api-key. Without one, it must be a bearer token.
	KeyHeader string
	// Limit is the rate limit, if there is one.
	Limit *Limit
}

// Imitate gives the server these ways from now on.
func (s *Server) Imitate(ways Ways) { s.ways.Store(&ways) }

// objection is the response to a request that a server with these ways does not take.
func (w Ways) objection(request Request) (refusal response, objects bool) {
	refuse := func(code any, message string) (response, bool) {
		return failure(http.StatusBadRequest, invalidRequest, code, message), true
	}
	for _, field := range w.Refuses {
		if field == schemas.SystemRole && request.Messages[0].Role == schemas.SystemRole {
			return refuse("unsupported_value",
				"Unsupported value: 'messages[0].role' does not support 'system' with this model.")
		}
		if _, given := request.Body[field]; given {
			return refuse("unsupported_parameter",
				fmt.Sprintf("Unsupported parameter: '%s' is not supported with this model.", field))
		}
	}
	prompt, limit := request.promptTokens(), request.maxTokens()
	if w.Context > 0 && prompt+limit > w.Context {
		message := fmt.Sprintf("This model's maximum context length is %d tokens. However, you requested %d tokens",
			w.Context, prompt+limit)
		if limit > 0 {
			message += fmt.Sprintf(" (%d in the messages, %d in the completion)", prompt, limit)
		}
		return refuse(http.StatusBadRequest, message)
	}
	if w.FailsWhenSpent && limit > 0 && limit <= w.Thinks {
		return refuse(nil, "Could not finish the message because max_tokens or model output limit was reached.")
	}
	return response{}, false
}

// usage counts a reply of so many tokens, those of the thought included.
func (w Ways) usage(request Request, tokens int) object {
	if w.Unmetered {
		return nil
	}
	prompt := request.promptTokens()
	if w.Keeps > 0 {
		prompt = min(prompt, w.Keeps)
	}
	usage := object{"prompt_tokens": prompt, "completion_tokens": tokens, "total_tokens": prompt + tokens}
	if w.ThinksInTotal {
		usage["completion_tokens"] = max(0, tokens-w.Thinks)
	}
	return usage
}

// Limit is a rate limit that refills gradually, as those of the hosted APIs do.
type Limit struct {
	bucket *rate.Limiter
	unit   time.Duration
}

// NewLimit starts full, with room for a burst of requests. Its 429s say when one more request will pass, in whole
// units: time.Millisecond gives retry-after-ms, time.Second gives Retry-After, and 0 gives neither.
func NewLimit(perMinute float64, burst int, unit time.Duration) *Limit {
	return &Limit{rate.NewLimiter(rate.Limit(perMinute/60), burst), unit}
}

// admits takes a request from the limit, or else sets the headers of its 429.
func (l *Limit) admits(header http.Header) bool {
	if l == nil || l.bucket.Allow() {
		return true
	}
	header.Del(retryAfterMilliseconds)
	if l.unit > 0 {
		seconds := (1 - l.bucket.Tokens()) / float64(l.bucket.Limit())
		name := map[time.Duration]string{time.Millisecond: retryAfterMilliseconds, time.Second: "Retry-After"}[l.unit]
		header.Set(name, strconv.Itoa(max(1, int(math.Ceil(seconds/l.unit.Seconds())))))
	}
	return false
}
