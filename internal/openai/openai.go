// Package openai asks an OpenAI-compatible chat endpoint. Package service sends the requests and stores the replies.
//
// A failure of the whole server is an error and never a reply, as it would look like a poor model.
// A failure of one request is a reply whose Ending says so.
//
// The package speaks plain HTTP. Servers that call themselves compatible differ in just what a typed
// client hides: the shapes of their errors, their endings and their counts of tokens.
package openai

import (
	"reask/internal/service"
	"reask/schemas"
)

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

// Reply is what the server made of a request. It is stored as JSON.
type Reply struct {
	// Text lacks a leading thought and the space around it. It is empty unless the reply is Finished or CutOff.
	Text   string `json:"text"`
	Ending Ending `json:"ending"`
	// The counts of tokens are the server's. They include hidden reasoning, and any reply that was asked for again.
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	// Unmetered means that the model worked, and the server did not say on how many tokens.
	Unmetered bool `json:"unmetered,omitempty"`
	// Truncated means that the server counted far fewer tokens than the prompt has, and so has dropped a part of it.
	Truncated bool `json:"truncated,omitempty"`
	// Adapted says how the request was changed to suit the server.
	Adapted Adaptation `json:"adapted,omitempty"`
	service.Receipt
}

// Usage returns what the reply's request took. A cached reply counts the tokens of the original.
func (r Reply) Usage() schemas.Usage {
	usage := r.Receipt.Usage()
	usage.PromptTokens, usage.CompletionTokens = r.PromptTokens, r.CompletionTokens
	if r.Unmetered {
		usage.Unmetered = 1
	}
	return usage
}
