package datasets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// This file knows where programs keep a conversation in a record. A path begins with the plain name
// of a key or a column, and goes on as a path of gjson's.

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

// at gives the value at a path, or nil. A table's cell may hold an object as text.
func (r row) at(path string) json.RawMessage {
	name, rest, nested := strings.Cut(path, ".")
	value := r.byName[name]
	if value == nil || !nested {
		return value
	}
	if bytes.HasPrefix(value, []byte(`"{`)) && name != "content" { // what a user typed stays text
		text, _ := textOf(value)
		value = jsonInCell(text)
	}
	if len(value) == 0 || value[0] != '{' && value[0] != '[' {
		return nil
	}
	found := gjson.GetBytes(value, rest)
	if !found.Exists() {
		return nil
	}
	return json.RawMessage(found.Raw)
}

// takePath counts the column in which a path begins as used.
func (r row) takePath(path string) {
	name, _, _ := strings.Cut(path, ".")
	r.taken[name] = true
}

// structureOf gives the list or the object that a value is, or that it spells as text. It is nil for any other.
func structureOf(value json.RawMessage) json.RawMessage {
	text, isText := textOf(value)
	if isText {
		return jsonInCell(text)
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
	fields, err := r.decodeRow(record{text: message})
	if err != nil {
		return false
	}
	_, name := fields.unwrapped()
	return roleOf(name) != unknownRole
}

// hasMessagesColumn is also true of a table's cell that holds the list as text.
func (r row) hasMessagesColumn() bool {
	text, _ := textOf(r.byName[r.nameOf(messagesColumn)])
	return r.holds(messagesColumn, '[') || r.has(messagesColumn) && strings.HasPrefix(text, "[")
}

func (r row) isTree() bool { return bytes.HasPrefix(r.byName["mapping"], []byte("{")) }

// nestedMessages gives the first of messagesPaths that leads to messages, with their list, or else nil.
func (r row) nestedMessages() (path string, list json.RawMessage) {
	for _, path := range messagesPaths {
		list := structureOf(r.at(path))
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
	if r.has(messagesColumn) && !r.isTree() {
		if value := r.take(messagesColumn); value[0] == '[' || r.hasMessagesColumn() {
			return value, nil
		}
	}
	if r.isTree() {
		return r.currentBranch()
	}
	path, list := r.nestedMessages()
	r.takePath(path)
	return list, nil
}

// currentBranch lists the messages of ChatGPT's export that lead to the one that its user saw last.
// Edited questions and regenerated answers are on other branches.
func (r row) currentBranch() (json.RawMessage, error) {
	var nodes map[string]struct {
		Parent  string
		Message json.RawMessage
	}
	if json.Unmarshal(r.takeKey("mapping"), &nodes) != nil {
		return nil, errors.New(`"mapping" is not a tree of messages; export the conversations again`)
	}
	id := r.keyText("currentnode")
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
		r.count("messages are on branches that the user left, and are left out")
	}
	slices.Reverse(branch)
	return json.Marshal(branch)
}

// takeReply reads the reply that stands beside a request's messages. It gives none if there is no such reply.
func (r row) takeReply() ([]message, error) {
	for _, path := range replyPaths {
		value := r.at(path)
		structure := structureOf(value)
		text, _ := textOf(value)
		switch {
		case r.hasRole(structure):
			structure = slices.Concat([]byte("["), structure, []byte("]"))
		case r.isMessageList(structure):
		case structure == nil && !isMissing(strings.TrimSpace(text)):
			r.takePath(path)
			return []message{{role: assistantRole, text: strings.TrimSpace(text)}}, nil
		default:
			continue
		}
		replies, err := r.readMessages(structure, "")
		if err != nil || !slices.ContainsFunc(replies, isFromUser) { // else it repeats the whole conversation
			r.takePath(path)
			return replies, err
		}
	}
	return nil, nil
}

func isFromUser(m message) bool { return m.role == userRole }

// A chat store, such as LlamaIndex's, is one object that has each conversation's messages under its id.
const storeKey = "store"

func (r *reading) isChatStore(object json.RawMessage) bool {
	if r.isCorpus || !gjson.GetBytes(object, storeKey).IsObject() {
		return false
	}
	return r.isMessageList(json.RawMessage(gjson.GetBytes(object, storeKey+".*").Raw))
}

func conversationsInStore(object json.RawMessage) []entry {
	rows := entriesOf(json.RawMessage(gjson.GetBytes(object, storeKey).Raw))
	for i, e := range rows {
		rows[i].value, _ = json.Marshal(map[column]any{idColumn: e.key, messagesColumn: e.value}) // its parts are valid
	}
	return rows
}
