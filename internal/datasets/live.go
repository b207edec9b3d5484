package datasets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// This file reads a conversation that is still going on, just as the same messages are read in a log.

// ParseQuery returns the query that a JSON list of messages ends with. The last message is the user's question, or a
// prompt in which LangChain or LlamaIndex has wrapped the conversation. Any other such prompt is refused.
func ParseQuery(list json.RawMessage) (schemas.Query, error) {
	r := newReading(records.File{})
	if !json.Valid(list) { // as what reads a log's values takes for granted
		list = nil
	}
	messages, err := r.readMessages(bytes.TrimSpace(list), "")
	if err != nil {
		return schemas.Query{}, err
	}
	return r.latestQuery(messages)
}

// QueryOf reads a conversation as ParseQuery does, from messages that are plain text.
func QueryOf(conversation []schemas.Message) (schemas.Query, error) {
	messages := make([]message, len(conversation))
	for i, m := range conversation {
		messages[i] = message{role: roleOf(m.Role), text: strings.TrimSpace(m.Content)}
		if messages[i].role == unknownRole {
			return schemas.Query{}, fmt.Errorf("message %d: %w", i+1, errUnknownRole(m.Role))
		}
	}
	return newReading(records.File{}).latestQuery(messages)
}

// isAside is true of a message that is neither a question nor an answer.
func isAside(m message) bool { return m.role != userRole && (m.role != assistantRole || m.text == "") }

// latestQuery looks past what may follow a question before its answer: instructions, and calls of tools.
func (r *reading) latestQuery(messages []message) (schemas.Query, error) {
	spoken, err := unwrapPrompt(slices.DeleteFunc(messages, isAside))
	if err != nil {
		return schemas.Query{}, err
	}
	if slices.ContainsFunc(spoken, func(m message) bool { return len(m.text) > records.MaxTextBytes }) {
		return schemas.Query{}, errors.New("a question or an answer is over 100 kB: send only its beginning")
	}
	turn, err := r.lastTurn(spoken)
	if err != nil {
		return schemas.Query{}, errors.New("the messages must end with the user's question, as text: add it")
	}
	return schemas.Query{Format: schemas.Chat, Question: turn.Question, History: turn.Context}, nil
}
