package openai

import (
	"bytes"
	"compress/flate"
	"errors"
	"regexp"
	"sync"

	"reask/internal/service"
)

// Adaptation is a set of changes to what a request has by default.
type Adaptation uint32

// The adaptations. They are stored by these numbers.
const (
	NoTemperature   Adaptation = 1 << iota // reasoning models take only their own
	NoLimit                                // the limit on tokens was refused, or left no room to think
	NoSystemMessage                        // the instruction opens the first message of the user's
)

// objections are the words in which servers refuse each default.
var objections = map[Adaptation]*regexp.Regexp{
	NoTemperature: regexp.MustCompile(`(?i)\btemperature\b`),
	NoLimit:       regexp.MustCompile(`(?i)\bmax_(completion_|new_|output_)?tokens\b|\d+ in the (completion|output)`),
	NoSystemMessage: regexp.MustCompile(`(?i)system (role|message|prompt|instruction)|\Wsystem['"]|` +
		`developer instruction|roles must alternate|only user and assistant roles`),
}

// learned has the adaptations with which a model has answered, as an *atomic.Uint32 under its server's name.
var learned sync.Map

// adapt sends a request, and sends it again without each default that stands in its way. Later requests start with
// an adaptation only once it has led to a reply, since a refusal may name a field without objecting to it.
func (c *Client) adapt(slot *service.Slot, request Request) (Reply, error) {
	var adapted Adaptation
	var earlier Reply
	for {
		var reply Reply
		before := slot.Seconds
		err := slot.Send(func() service.Request {
			adapted |= Adaptation(c.learned.Load()) & request.adaptable()
			body := request.encode(c.server.Model, adapted)
			return service.Request{Path: c.server.path(), Body: body, MaxMiB: maxReplyMiB}
		}, func(response service.Response) (err error) {
			reply, err = c.read(response, request)
			return err
		})
		reply.Seconds, reply.Adapted = slot.Seconds-before, adapted
		more := neededBy(reply, err) & request.adaptable() &^ adapted
		reply = reply.after(earlier)
		if more == 0 {
			if reply.Ending == Finished {
				c.learned.Or(uint32(adapted))
			}
			return reply, err
		}
		adapted |= more
		earlier = reply
	}
}

// neededBy returns the adaptations that may lead to a better outcome than this one.
func neededBy(reply Reply, err error) (needed Adaptation) {
	if reply.Ending == CutOff && !repeatsItself(reply.Text) {
		return NoLimit
	}
	if refused, is := errors.AsType[*refusal](err); is {
		for adaptation, words := range objections {
			if words.MatchString(refused.message) {
				needed |= adaptation
			}
		}
	}
	return needed
}

// repeatsItself tells a model that is caught in a loop from one that needs more room. Prose shrinks to about a third.
func repeatsItself(text string) bool {
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.DefaultCompression) // the level is valid, and a buffer never fails
	_, _ = packer.Write([]byte(text))
	_ = packer.Close()
	return len(text) > 8*packed.Len()
}

// after adds what an earlier reply to the same request has cost.
func (r Reply) after(earlier Reply) Reply {
	r.PromptTokens += earlier.PromptTokens
	r.CompletionTokens += earlier.CompletionTokens
	r.Unmetered = r.Unmetered || earlier.Unmetered
	return r
}
