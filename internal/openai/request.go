package openai

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/schemas"
)

// Request asks for the next message of a conversation. It asks for the likeliest one, unless Body says otherwise.
type Request struct {
	// Messages end with the one that holds a dialogue's text. Those before it come from the settings.
	Messages []schemas.Message
	// Body has further JSON fields, which are sent as they are. A nil value leaves out one that would be sent.
	Body map[string]any
	// Tokens is ample for the reply without any thought. It sets a limit if Body has none. 0 sets no limit.
	Tokens int

	// Accept reports whether a finished reply is what was asked for. No other is stored. Nil accepts any text.
	Accept func(text string) bool
	// Reminder, unless it is empty, is added to a second request if the first reply is of no use.
	Reminder string
}

const (
	temperatureField = "temperature"
	limitField       = "max_completion_tokens"
	olderLimitField  = "max_tokens"

	// thinkingRoom multiplies Request.Tokens. The first limit stays low, because hosted APIs count all of it
	// against their tokens a minute, and a small model that repeats itself uses all of it. A model that needs more
	// is asked again without a limit.
	thinkingRoom = 4
)

// CheckBody refuses further fields that cannot be sent.
func CheckBody(body map[string]any) error {
	for _, name := range []string{"model", "messages", "stream"} {
		if _, given := body[name]; given {
			return fmt.Errorf("reask decides a request's field %q: remove it from the further fields", name)
		}
	}
	if _, err := json.Marshal(body); err != nil {
		return fmt.Errorf("a request's further fields must be JSON: %w", err)
	}
	return nil
}

func (r Request) gives(field string) bool {
	_, given := r.Body[field]
	return given
}

// adaptable returns the adaptations that would change the request. None of them overrules Body.
func (r Request) adaptable() (possible Adaptation) {
	if !r.gives(temperatureField) {
		possible |= NoTemperature
	}
	if r.Tokens > 0 && !r.gives(limitField) && !r.gives(olderLimitField) {
		possible |= NoLimit
	}
	if len(r.Messages) > 1 && r.Messages[0].Role == schemas.SystemRole {
		possible |= NoSystemMessage
	}
	return possible
}

// encode returns what is sent to a server that needs these adaptations.
func (r Request) encode(model string, adapted Adaptation) []byte {
	defaults := map[string]any{}
	if adapted&NoTemperature == 0 {
		defaults[temperatureField] = 0
	}
	if r.adaptable()&^adapted&NoLimit != 0 {
		defaults[limitField] = thinkingRoom * r.Tokens
	}
	if adapted&NoSystemMessage != 0 {
		instruction := r.Messages[0].Content
		r.Messages = slices.Clone(r.Messages[1:])
		r.Messages[0].Content = instruction + "\n\n" + r.Messages[0].Content
	}
	return r.encodeOver(model, defaults)
}

// encodeOver sorts the fields, so that equal requests give equal bytes.
func (r Request) encodeOver(model string, fields map[string]any) []byte {
	fields["model"], fields["messages"] = model, r.Messages
	maps.Copy(fields, r.Body)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	body, _ := json.Marshal(fields) // CheckBody has passed
	return body
}

// digest names what is asked, however the request comes to be adapted to the server.
func (r Request) digest(server Server) string {
	defaults := map[string]any{temperatureField: 0}
	if r.adaptable()&NoLimit != 0 {
		defaults[olderLimitField] = r.Tokens
	}
	base, version := server.split()
	parts := []any{base, version, string(r.encodeOver(server.Model, defaults))}
	if fmt.Sprint(r.Body[olderLimitField]) == fmt.Sprint(r.Tokens) {
		parts = append(parts, "strict") // the user's limit leaves no room to think, so it gives other replies
	}
	if len(server.Headers) > 0 {
		parts = append(parts, server.Headers) // a gateway may choose its model by one
	}
	return store.DigestOf(parts)
}

// servedBy reports whether a stored reply settles the request. It first mends a reply of the release that stored no
// times. That release left some thoughts in the text, and gave a model no room to think.
func (r Request) servedBy(stored *Reply) bool {
	if stored.Received.IsZero() {
		stored.Text, _ = withoutThought(stored.Text, r.dialogue())
		stored.Unmetered = stored.Ending == Finished && stored.PromptTokens == 0
		if stored.Ending == CutOff && r.adaptable()&NoLimit != 0 {
			return false
		}
	}
	return r.settledBy(*stored)
}

// dialogue is the part of the request that no error may repeat.
func (r Request) dialogue() string { return r.Messages[len(r.Messages)-1].Content }

// saying returns the request with another text in its last message.
func (r Request) saying(text string) Request {
	r.Messages = slices.Clone(r.Messages)
	r.Messages[len(r.Messages)-1].Content = text
	return r
}

// settledBy reports whether a reply is a real one, or a refusal that the same request would meet again.
func (r Request) settledBy(reply Reply) bool {
	if reply.Ending == Finished {
		return reply.Text != "" && (r.Accept == nil || r.Accept(reply.Text))
	}
	return reply.Ending == CutOff || reply.Ending == Refused || reply.Ending == TooLong
}

// fewestTokens is below any tokenizer's count for the messages: a word has a token, and one for every 8 bytes.
func (r Request) fewestTokens() (count int) {
	for _, message := range r.Messages {
		for word := range strings.FieldsSeq(message.Content) {
			count += max(1, len(word)/8)
		}
	}
	return count
}
