package datasets

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// This file turns a list of messages into questions and replies, whichever program logged it.

type role int

const (
	unknownRole role = iota
	userRole
	assistantRole
	systemRole
	toolRole
	thoughtRole
)

func roleOf(name string) role {
	plain := records.PlainName(name)
	// LangChain names a role by its class, such as HumanMessage or AIMessageChunk.
	switch strings.TrimSuffix(strings.TrimSuffix(plain, "chunk"), "message") {
	case "user", "human", "customer", "client", "visitor", "enduser":
		return userRole
	case "assistant", "agent", "ai", "bot", "chatbot", "model", "operator", "support",
		"gpt", "chatgpt", "bard", "bing":
		return assistantRole
	case "system", "developer":
		return systemRole
	case "tool", "function", "functionresponse", "toolresult", "observation", "mcplisttools":
		return toolRole
	case "reasoning":
		return thoughtRole
	}
	// The Responses API has such a type for each of its tools, as in file_search_call.
	if strings.HasSuffix(plain, "call") || strings.HasSuffix(plain, "calloutput") {
		return toolRole
	}
	return unknownRole
}

func errUnknownRole(name string) error {
	return fmt.Errorf("reask does not know the role %.40q; write user, assistant, system or tool", name)
}

type message struct {
	role          role
	text, rewrite string
	time          string // as the log spells it, or empty
}

var errNoMessages = errors.New("the messages are missing, or not a list in JSON; a conversation is " + logExample)

// readMessages reads a list of messages. The ignored keys are not reported as unused.
func (r *reading) readMessages(value json.RawMessage, ignored string) ([]message, error) {
	var listed []json.RawMessage
	if json.Unmarshal(structureOf(value), &listed) != nil {
		return nil, errNoMessages
	}
	messages := make([]message, len(listed))
	for i, text := range listed {
		fields, err := r.decodeRow(records.Record{Text: text})
		if err != nil {
			return nil, fmt.Errorf("message %d is not an object; a conversation is %s", i+1, logExample)
		}
		messages[i], err = r.readMessage(fields, ignored)
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	return messages, nil
}

// These say where programs keep the parts of a message. The preferred place comes first.
var (
	// LangChain wraps a message in "data" or "kwargs", and ChatGPT's export wraps it in "message".
	envelopeKeys = []string{"data", "kwargs", "message"}
	rolePaths    = []string{"from", "speaker", "type", "sender", "author.role", "author", "id.@reverse.0"}
	contentKeys  = []string{"content", "value", "text", "parts", "blocks", "refusal", "message"}
)

// roleName is the message's "role", or else the first of the other places that holds a known role.
// Without such a place it is the first text there, for an error to quote.
func (r row) roleName() string {
	name := r.KeyText("role")
	if name != "" {
		return name
	}
	for _, path := range rolePaths {
		text, _ := records.TextOf(r.At(path))
		if text != "" && roleOf(text) != unknownRole {
			r.TakePath(path)
			return text
		}
		name = cmp.Or(name, text)
	}
	return name
}

// unwrapped gives the fields of a message that may be in an envelope, and the name of its role.
func (r row) unwrapped() (fields row, roleName string) {
	roleName = r.roleName()
	for _, key := range envelopeKeys {
		if !bytes.HasPrefix(r.ByName[key], []byte("{")) || r.hasContent(key) {
			continue
		}
		inner, _ := r.decodeRow(records.Record{Text: r.ByName[key]}) // it is an object
		innerName := inner.roleName()
		if roleOf(roleName) == unknownRole {
			roleName = cmp.Or(innerName, roleName)
		}
		return inner, roleName
	}
	return r, roleName
}

// hasContent reports whether a message has content under any key except the given one.
func (r row) hasContent(except string) bool {
	return slices.ContainsFunc(contentKeys, func(key string) bool { return key != except && r.ByName[key] != nil })
}

// isAside is true of what ChatGPT's export holds and its user never saw, such as the custom instructions.
func (r row) isAside() bool {
	return string(r.At("metadata.is_visually_hidden_from_conversation")) == "true" ||
		string(r.At("content.content_type")) == `"user_editable_context"`
}

// isForTool is true of a message that ChatGPT sent to one of its tools.
func (r row) isForTool() bool {
	recipient, _ := records.TextOf(r.ByName["recipient"])
	return recipient != "" && recipient != "all" && r.At("content.content_type") != nil
}

func (r *reading) readMessage(outer row, ignored string) (message, error) {
	fields, name := outer.unwrapped()
	fields.Ignore(ignored)
	m := message{role: roleOf(name)}
	m.time, _ = records.TextOf(fields.Take(timeColumn))
	switch {
	case name == "":
		return m, missing("role")
	case m.role == unknownRole: // leaving it out could give the later turns the wrong ids
		return m, errUnknownRole(name)
	case m.role != userRole && m.role != assistantRole:
		return m, nil
	case fields.isAside():
		m.role = systemRole
		return m, nil
	case fields.isForTool():
		r.Count(toolCallsNote)
		return m, nil
	}

	calls := len(records.EntriesOf(fields.TakeKey("toolcalls")))
	if fields.TakeKey("functioncall") != nil {
		calls++
	}
	for range calls {
		r.Count(toolCallsNote)
	}
	if !fields.hasContent("") && calls == 0 {
		return m, missing("content")
	}
	content := fields.TakeKey(contentKeys...)
	if string(content) == "[]" && fields.KeyText("text") != "" { // as in older exports of Claude
		content = fields.ByName["text"]
	}
	err := r.fillMessage(&m, content)
	if m.role == userRole {
		m.rewrite = fields.KeyText("rewrite")
	}
	fields.Finish("messages.")
	return m, err
}

// fillMessage gives a message its text. Most APIs send a tool's result as the user's message, which it is not.
func (r *reading) fillMessage(m *message, content json.RawMessage) error {
	text, isResult, err := r.readContent(content)
	m.text = text
	if isResult && text == "" {
		m.role = toolRole
	}
	return err
}

// loggedTurn is a message of the user's, with all that the assistant said before the next one.
type loggedTurn struct {
	number                    int // among the user's messages, from 1
	question, rewrite, answer string
}

func (t loggedTurn) exchange() schemas.Exchange {
	return schemas.Exchange{Question: t.question, Answer: t.answer}
}

// pairMessages gives each question its replies. A message without text is no turn, but keeps its number.
func (r *reading) pairMessages(messages []message) []loggedTurn {
	var turns []loggedTurn
	var replies [][]string // for each turn
	for _, m := range messages {
		if m.role == assistantRole {
			m.text = r.withoutThought(m.text)
		}
		switch {
		case m.role == systemRole:
			r.Count("system and developer messages are left out")
		case m.role == toolRole:
			r.Count("tool messages are left out")
		case m.role == thoughtRole:
			r.Count(thoughtsNote)
		case m.role == userRole:
			turn := loggedTurn{number: len(turns) + 1, question: r.cut(m.text), rewrite: r.cut(m.rewrite)}
			turns = append(turns, turn)
			replies = append(replies, nil)
		case m.text == "": // it only calls a tool
		case len(turns) == 0:
			r.Count("messages of the assistant's come before any of the user's, and are left out")
		default:
			replies[len(turns)-1] = append(replies[len(turns)-1], m.text)
		}
	}
	for i := range turns {
		turns[i].answer = r.cut(strings.Join(replies[i], "\n"))
	}
	return slices.DeleteFunc(turns, func(turn loggedTurn) bool {
		if turn.question == "" {
			r.Count("messages of the user's have no text, and are left out with their replies")
		}
		return turn.question == ""
	})
}

// lastTurn makes a turn of the question that a list of messages ends with, and a history of the rest.
func (r *reading) lastTurn(messages []message) (schemas.Turn, error) {
	last := len(messages) - 1
	if last < 0 || messages[last].role != userRole || messages[last].text == "" {
		return schemas.Turn{}, errors.New("the latest message is no question of the user's; " +
			"add it, or remove the record")
	}
	logged := r.pairMessages(messages)
	asked := logged[len(logged)-1]
	turn := schemas.Turn{Number: asked.number, Question: asked.question, Rewrite: asked.rewrite, Start: -1, End: -1}
	for _, earlier := range logged[:len(logged)-1] {
		turn.Context = append(turn.Context, earlier.exchange())
	}
	return turn, nil
}

// setReply makes the logged reply the turn's answer and its reference. Without one, the turn is unlabelled.
func (r *reading) setReply(turn *schemas.Turn, reply string) {
	if reply == "" {
		r.Count("turns have no reply")
		return
	}
	turn.Answer = reply
	turn.References = []string{reply}
}
