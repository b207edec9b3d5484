package datasets

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"reask/internal/records"
	"reask/internal/thought"
)

// This file finds what a message says among its thoughts, images, calls of tools and their results.

const (
	toolCallsNote = "tool calls are left out"
	thoughtsNote  = "thoughts of the assistant's are left out"
	notTextNote   = "parts of messages are not text, and are left out"
)

// partKind is what a piece of a message holds.
type partKind int

const (
	otherPart partKind = iota
	textPart
	thoughtPart
	callPart
	resultPart
)

// partKinds has the plain names of the kinds of part. OpenAI, Anthropic, LlamaIndex and OpenTelemetry give such
// a name as the part's type. Bedrock and Gemini have no types, and use the name as a key.
var partKinds = map[string]partKind{
	"text": textPart, "inputtext": textPart, "outputtext": textPart, "refusal": textPart,

	"thought": thoughtPart, "thoughts": thoughtPart, "thinking": thoughtPart, "redactedthinking": thoughtPart,
	"reasoning": thoughtPart, "reasoningcontent": thoughtPart, "reasoningrecap": thoughtPart,

	"tooluse": callPart, "toolcall": callPart, "functioncall": callPart,

	"toolresult": resultPart, "toolcallresponse": resultPart, "functionresponse": resultPart,
}

var errNoParts = errors.New(`"content" is neither text nor a list of parts such as {"type": "text", "text": "..."}`)

// readContent gives a message's text, and whether it holds a tool's result.
func (r *reading) readContent(content json.RawMessage) (text string, isResult bool, err error) {
	text, isText := records.TextOf(content)
	if isText {
		return strings.TrimSpace(text), false, nil
	}
	parts, err := partsOf(gjson.ParseBytes(content))
	if err != nil {
		return "", false, err
	}
	var texts []string
	for _, part := range parts {
		kind, text := r.readPart(part)
		switch kind {
		case textPart:
			texts = append(texts, strings.TrimSpace(text))
		case thoughtPart:
			r.Count(thoughtsNote)
		case callPart:
			r.Count(toolCallsNote)
		default:
			isResult = isResult || kind == resultPart
			r.Count(notTextNote)
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n")), isResult, nil
}

// partsOf takes a list of parts, an object that holds such a list, or a single part.
func partsOf(content gjson.Result) ([]gjson.Result, error) {
	switch {
	case content.IsArray():
		return content.Array(), nil
	case content.Get("parts").IsArray():
		return content.Get("parts").Array(), nil
	case content.Get("content_type").Exists(), content.Get("type").Exists(), content.Get("text").Exists():
		return []gjson.Result{content}, nil
	}
	return nil, errNoParts
}

func (r *reading) readPart(part gjson.Result) (kind partKind, text string) {
	if part.Type == gjson.String {
		return textPart, part.Str
	}
	var typeName string
	for key, value := range part.ForEach {
		if value.Type == gjson.Null || value.Type == gjson.False { // Parquet and pydantic write every key
			continue
		}
		switch name := r.PlainOf(key.Str); name {
		case "type", "blocktype", "contenttype":
			typeName = value.Str
		case "text", "value", "content", "refusal":
			if text == "" {
				text = textInPart(value)
			}
		default:
			kind = max(kind, partKinds[name])
		}
	}
	switch {
	case typeName != "":
		kind = partKinds[r.PlainOf(typeName)]
	case kind == otherPart && text != "":
		kind = textPart
	}
	return kind, text
}

// textInPart returns the text of a part's value. OpenAI's Assistants API keeps the text in an object, beside its
// annotations.
func textInPart(value gjson.Result) string {
	if value.IsObject() {
		value = value.Get("value")
	}
	if value.Type == gjson.JSON {
		return ""
	}
	return value.String()
}

// foldedThought is how Open WebUI stores a thought or a tool's call in an answer.
var foldedThought = regexp.MustCompile(`(?s)<details type="(reasoning|tool_calls)".*?(</details>|$)`)

// mayHoldThought spares most answers the search for tags.
func mayHoldThought(answer string) bool {
	return strings.Contains(answer, "<") || strings.Contains(answer, "THINK]")
}

// withoutThought gives what the assistant said. A thought often names what the answer then rules out.
func (r *reading) withoutThought(answer string) string {
	if !mayHoldThought(answer) {
		return answer
	}
	said, _ := thought.Strip(foldedThought.ReplaceAllString(answer, ""))
	if said == strings.TrimSpace(answer) {
		return answer
	}
	r.Count(thoughtsNote)
	return said
}

// cut keeps the beginning of an oversized message, such as a pasted file.
func (r *reading) cut(text string) string {
	if len(text) <= records.MaxTextBytes {
		return text
	}
	r.Count("messages are over 100 kB, and are cut to that length")
	end := records.MaxTextBytes
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return strings.Clone(text[:end])
}
