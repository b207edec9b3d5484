package datasets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"reask/internal/records"
)

// This file knows where programs keep a conversation in a record. Its paths are those of records.Row.At.

// messagesPaths lead to a list of messages, in a record that has no column of them.
var messagesPaths = []string{
	"chatmessages",  // Claude's export
	"chat.messages", // Open WebUI's export
	"request.messages", "request.body.messages", "requestbody.messages", "body.messages",
	"input.messages", "inputs.messages", "input", // traces, and the Responses API
	"contents", // Gemini
}

// replyPaths lead to the reply that a log keeps beside its request: a text, a message or a list of messages.
var replyPaths = []string{
	"response.choices.0.message", "response.body.choices.0.message", "responsebody.choices.0.message",
	"choices.0.message", "output.choices.0.message", "response.candidates.0.content", "response.output",
	"response", "output", "completion", "answer",
}

// structureOf gives the list or the object that a value is, or that it spells as text. It is nil for any other.
func structureOf(value json.RawMessage) json.RawMessage {
	text, isText := records.TextOf(value)
	if isText {
		return records.JSONInCell(text)
	}
	return value
}

// isMessageList is true of a list that is empty, or whose first item has a role.
func (r *reading) isMessageList(list json.RawMessage) bool {
	if !bytes.HasPrefix(list, []byte("[")) {
		return false
	}
	first := gjson.GetBytes(list, "0")
	return !first.Exists() || r.hasRole(json.RawMessage(first.Raw))
}

func (r *reading) hasRole(message json.RawMessage) bool {
	fields, err := r.decodeRow(records.Record{Text: message})
	if err != nil {
		return false
	}
	_, name := fields.unwrapped()
	return roleOf(name) != unknownRole
}

// hasMessagesColumn is also true of a table's cell that holds the list as text.
func (r row) hasMessagesColumn() bool {
	text, _ := records.TextOf(r.ByName[r.NameOf(messagesColumn)])
	return r.Holds(messagesColumn, '[') || r.Has(messagesColumn) && strings.HasPrefix(text, "[")
}

func (r row) isTree() bool { return bytes.HasPrefix(r.ByName["mapping"], []byte("{")) }

// nestedMessages gives the first of messagesPaths that leads to messages, with their list, or else nil.
func (r row) nestedMessages() (path string, list json.RawMessage) {
	for _, path := range messagesPaths {
		list := structureOf(r.At(path))
		if r.isMessageList(list) {
			return path, list
		}
	}
	return "", nil
}

// holdsMessages is true of a record that is a conversation, or a request with its history.
func (r row) holdsMessages() bool {
	if r.hasMessagesColumn() || r.isTree() {
		return true
	}
	_, list := r.nestedMessages()
	return list != nil
}

// takeMessages gives the record's list of messages, or nil if it has none.
func (r row) takeMessages() (json.RawMessage, error) {
	if r.Has(messagesColumn) && !r.isTree() {
		if value := r.Take(messagesColumn); value[0] == '[' || r.hasMessagesColumn() {
			return value, nil
		}
	}
	if r.isTree() {
		return r.currentBranch()
	}
	path, list := r.nestedMessages()
	r.TakePath(path)
	return list, nil
}

// currentBranch lists the messages of ChatGPT's export that lead to the one that its user saw last.
// Edited questions and regenerated answers are on other branches.
func (r row) currentBranch() (json.RawMessage, error) {
	var nodes map[string]struct {
		Parent  string
		Message json.RawMessage
	}
	if json.Unmarshal(r.TakeKey("mapping"), &nodes) != nil {
		return nil, errors.New(`"mapping" is not a tree of messages; export the conversations again`)
	}
	id := r.KeyText("currentnode")
	if id == "" && len(nodes) > 0 {
		return nil, missing("current_node")
	}
	branch := []json.RawMessage{}
	for id != "" {
		node, found := nodes[id]
		if !found {
			return nil, fmt.Errorf(`"mapping" lacks the node %.40q, or has a loop; export the conversations again`, id)
		}
		if bytes.HasPrefix(node.Message, []byte("{")) {
			branch = append(branch, node.Message)
		}
		delete(nodes, id)
		id = node.Parent
	}
	for range nodes {
		r.Count("messages are on branches that the user left, and are left out")
	}
	slices.Reverse(branch)
	return json.Marshal(branch)
}

// takeReply reads the reply that stands beside a request's messages. It gives none if there is no such reply.
func (r row) takeReply() ([]message, error) {
	for _, path := range replyPaths {
		value := r.At(path)
		structure := structureOf(value)
		text, _ := records.TextOf(value)
		switch {
		case r.hasRole(structure):
			structure = slices.Concat([]byte("["), structure, []byte("]"))
		case r.isMessageList(structure):
		case structure == nil && !records.IsMissing(strings.TrimSpace(text)):
			r.TakePath(path)
			return []message{{role: assistantRole, text: strings.TrimSpace(text)}}, nil
		default:
			continue
		}
		replies, err := r.readMessages(structure, "")
		if err != nil || !slices.ContainsFunc(replies, isFromUser) { // else it repeats the whole conversation
			r.TakePath(path)
			return replies, err
		}
	}
	return nil, nil
}

func isFromUser(m message) bool { return m.role == userRole }

// conversationsInStore returns a record for each conversation of a chat store, or nil for any other object.
// A chat store, such as LlamaIndex's, has each conversation's messages under the conversation's id.
func (r *reading) conversationsInStore(object []records.Entry) []records.Entry {
	at := slices.IndexFunc(object, func(e records.Entry) bool { return e.Key == "store" && e.Value[0] == '{' })
	if at < 0 {
		return nil
	}
	conversations := records.EntriesOf(object[at].Value)
	if len(conversations) == 0 || !r.isMessageList(conversations[0].Value) {
		return nil
	}
	return records.RowsByKey(conversations, IDColumn, messagesColumn)
}
