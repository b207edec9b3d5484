// Package openai asks an OpenAI-compatible chat endpoint. Requests run side by side within
// limits, are retried, and are stored by their content.
//
// A failure of the whole server is an error and never a reply, as it would look like a poor model.
// A failure of one request is a reply whose Ending says so.
//
// The package speaks plain HTTP. Servers that call themselves compatible differ in just what a typed
// client hides: the shapes of their errors, their endings and their counts of tokens.
package openai

import "time"

// Ending says how a reply ended.
type Ending string

// The endings. The first four are stored by these names.
const (
	Finished Ending = "finished"
	CutOff   Ending = "cut off"  // by a limit on tokens
	Refused  Ending = "refused"  // by the model or a content filter
	TooLong  Ending = "too long" // the prompt is beyond the model's context

	Unfinished Ending = "unfinished" // for a reason that is not known to be good, or within a thought
	Rejected   Ending = "rejected"   // by a server that answers other requests, in words that are not known
)

// Reply is what the server made of a request. Its JSON enters the checksum of a stored reply,
// so a new field must be omitted where it is zero.
type Reply struct {
	// Text lacks a leading thought and the space around it. It is empty unless the reply is Finished or CutOff.
	Text   string `json:"text"`
	Ending Ending `json:"ending"`
	// The counts of tokens are the server's. They include hidden reasoning, and any reply that was asked for again.
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	// Seconds is the latency of the last attempt.
	Seconds float64 `json:"seconds"`
	// Unmetered means that the model worked, and the server did not say on how many tokens.
	Unmetered bool `json:"unmetered,omitempty"`
	// Truncated means that the server counted far fewer tokens than the prompt has, and so has dropped a part of it.
	Truncated bool `json:"truncated,omitempty"`
	// Adapted says how the request was changed to suit the server.
	Adapted  Adaptation `json:"adapted,omitempty"`
	Received time.Time  `json:"received,omitzero"`
	Round    string     `json:"round,omitempty"` // in which it was asked for

	// Cached means that nothing was sent for the reply: it was stored, or came from an equal request.
	// The tokens and the seconds are then those of the original.
	Cached bool `json:"-"`
	// Unsettled means that the reply is a failure which was not stored, because another request may succeed.
	Unsettled bool `json:"-"`
}
