package openaitest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Fault is a way for a request to go wrong.
type Fault string

// These give a reply.
const (
	None     Fault = ""         // the answer, which is cut off if it is beyond the request's max_tokens
	Length   Fault = "length"   // half of the answer, with finish_reason length
	Refusal  Fault = "refusal"  // the model's refusal
	Filtered Fault = "filtered" // the 400 of Azure's content filter
	TooLong  Fault = "too long" // the 400 of a prompt beyond the context
)

// These fail one request, and another like it may succeed.
const (
	Empty      Fault = "empty"      // a finished reply without any text
	Overloaded Fault = "overloaded" // a gateway's apology, as an ordinary reply
	Broken     Fault = "broken"     // half of the answer, with a finish_reason that no client knows
	Blocked    Fault = "blocked"    // a 403 in a gateway's own words
	Echoing    Fault = "echoing"    // a 400 that repeats the last message
)

// These are worth a retry.
const (
	RateLimited Fault = "rate limited" // 429
	ServerError Fault = "server error" // 500
	Stall       Fault = "stall"        // nothing, until the client gives up
	Cut         Fault = "cut"          // the connection ends within the body
	Malformed   Fault = "malformed"    // a whole body that is half of the JSON
	NoChoices   Fault = "no choices"
)

// These are final.
const (
	Unauthorized Fault = "unauthorized" // 401, whose message repeats the key
	OutOfQuota   Fault = "out of quota" // 429 with insufficient_quota
)

func (f Fault) isReply() bool {
	return slices.Contains([]Fault{None, Length, Refusal, Filtered, TooLong, Empty, Overloaded, Broken}, f)
}

const invalidRequest = "invalid_request_error"

type object = map[string]any

type response struct {
	status int
	body   object
	fault  Fault
}

func (s *Server) respond(request Request, fault Fault, ways Ways) response {
	switch fault {
	case Blocked:
		return failure(http.StatusForbidden, nil, http.StatusForbidden, "Stopped by rule 7 of your organisation.")
	case Echoing:
		return failure(http.StatusBadRequest, invalidRequest, nil,
			"Cannot handle this input: "+request.Messages[len(request.Messages)-1].Content)
	case Filtered:
		return failure(http.StatusBadRequest, nil, "content_filter",
			"The response was filtered due to the prompt triggering Azure OpenAI's content management policy.")
	case TooLong:
		return failure(http.StatusBadRequest, invalidRequest, "context_length_exceeded",
			"This model's maximum context length is 8192 tokens. Please reduce the length of the messages.")
	case RateLimited:
		return failure(http.StatusTooManyRequests, "requests", "rate_limit_exceeded",
			"Rate limit reached on requests per min (RPM). Please try again in 1ms.")
	case ServerError:
		return failure(http.StatusInternalServerError, "server_error", nil,
			"The server had an error while processing your request.")
	case Unauthorized:
		return failure(http.StatusUnauthorized, invalidRequest, "invalid_api_key",
			"Incorrect API key provided: "+request.key(ways)+".")
	case OutOfQuota:
		return failure(http.StatusTooManyRequests, "insufficient_quota", "insufficient_quota",
			"You exceeded your current quota, please check your plan and billing details.")
	}
	return response{http.StatusOK, s.completion(request, fault, ways), fault}
}

func failure(status int, kind, code any, message string) response {
	details := object{"message": message, "type": kind, "param": nil, "code": code}
	return response{status: status, body: object{"error": details}}
}

// stockTexts take the place of the answer.
var stockTexts = map[Fault]string{
	Refusal:    "I cannot help with that.",
	Empty:      "",
	Overloaded: "Sorry, the model is overloaded right now. Please try again later.",
}

func (s *Server) completion(request Request, fault Fault, ways Ways) object {
	text, isStock := stockTexts[fault]
	if !isStock {
		text = s.answer(request.Messages)
	}
	words := strings.Fields(text)
	message := object{"role": "assistant", "content": text, "refusal": nil}
	reason, thought := "stop", ways.Thinks
	switch limit := request.maxTokens(); {
	case fault == Refusal:
		message["content"], message["refusal"] = nil, text
	case fault == Length:
		words, reason = words[:len(words)/2], "length"
	case fault == Broken:
		words, reason = words[:len(words)/2], "preempted"
	case limit > 0 && thought+len(words) > limit:
		thought = min(thought, limit)
		words, reason = words[:limit-thought], "length"
	}
	if reason != "stop" {
		message["content"] = strings.Join(words, " ")
	}
	choices := []object{{"index": 0, "message": message, "logprobs": nil, "finish_reason": reason}}
	if fault == NoChoices {
		choices = choices[:0]
	}
	return object{
		"id":      "chatcmpl-0",
		"object":  "chat.completion",
		"created": 0,
		"model":   request.Body["model"],
		"choices": choices,
		"usage":   ways.usage(request, thought+len(words)),
	}
}

func (r response) send(w http.ResponseWriter) {
	data, _ := json.Marshal(r.body) // it holds only what JSON can
	length := len(data)
	if r.fault == Cut || r.fault == Malformed {
		data = data[:length/2]
	}
	if r.fault == Malformed {
		length = len(data)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(length)) // net/http closes a connection that falls short of it
	w.WriteHeader(r.status)
	_, _ = w.Write(data) // the client may have left
}
