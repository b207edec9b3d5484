package datasets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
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

// Frameworks do not send a rewriter the bare conversation. They paste it into a prompt for an LLM, or add an
// instruction to it. The code below finds the conversation again, so that no prompt is taken for the user's question.

const sendMessages = "send each turn as a message with the role user or assistant, " +
	"end with the user's question, and put any instruction into a system message"

var (
	errPasted      = errors.New("the last message is a prompt with a conversation pasted into it: " + sendMessages)
	errInstruction = errors.New("the last message is an instruction to rewrite, and no question: " + sendMessages)
)

// stockPrompts capture the history and the question. They go by the headings, since teams often edit the instruction.
var stockPrompts = []*regexp.Regexp{
	// LangChain's ConversationalRetrievalChain, and LlamaIndex's CondensePlusContextChatEngine.
	regexp.MustCompile(`(?is)(?:^|\n)\s*Chat History:(.*)\n\s*Follow Up Input:(.*)\n\s*Standalone question:$`),
	// LlamaIndex's CondenseQuestionChatEngine.
	regexp.MustCompile(`(?is)(?:^|\n)\s*<Chat History>(.*)\n\s*<Follow Up Message>(.*)\n\s*<Standalone question>$`),
}

var (
	// pastedSpeaker opens each message in the history of a stock prompt.
	pastedSpeaker = regexp.MustCompile(`(?im)^[ \t]*(human|user|assistant|ai|system|developer|tool|function):`)
	// extraFields is the line in which LlamaIndex prints a message's additional_kwargs.
	extraFields = regexp.MustCompile(`\n\{'\w+': .*\}$`)
)

// The signs of any other pasted conversation.
var (
	historyHeading = regexp.MustCompile(`(?im)^\W*((chat|conversation)[ _]history|(previous |prior )?conversation|` +
		`history)[*_ ]*(:|>|$)|\bHumanMessage\(content=`)
	userLine      = regexp.MustCompile(`(?im)^\W*(human|user|customer|q)\W{0,2}:`)
	assistantLine = regexp.MustCompile(`(?im)^\W*(assistant|ai|agent|bot|a)\W{0,2}:`)
)

// The signs of an instruction to rewrite. A question about rewriting has no command, and so is none.
var (
	rewriteVerb = regexp.MustCompile(`(?i)(^|[.,:\n]|\b(and|please|task is to))\s*` +
		`(rewrite|rephrase|reformulate|formulate|condense|generate|write|create|produce|turn|convert)\b`)
	namesStandalone = regexp.MustCompile(`(?i)\b(stand[- ]?alone|self[- ]contained) (\w+ )?(question|query)\b`)
	namesQuery      = regexp.MustCompile(`(?i)\b(search|retrieval) query\b`)
	namesChat       = regexp.MustCompile(`(?i)\b(conversation|chat history|follow[- ]?up|(last|latest) question)\b`)
)

// unwrapPrompt gives the conversation that some messages of the user and the assistant stand for.
func unwrapPrompt(spoken []message) ([]message, error) {
	last := len(spoken) - 1
	if last < 0 || spoken[last].role != userRole {
		return spoken, nil
	}
	earlier, text := spoken[:last], spoken[last].text
	for _, stock := range stockPrompts {
		if parts := stock.FindStringSubmatch(text); parts != nil {
			return readStockPrompt(parts[1], parts[2])
		}
	}
	switch instructs := isInstruction(text); {
	case hasTranscript(text) && (instructs || len(earlier) == 0): // later on, users paste transcripts themselves
		return nil, errPasted
	case !instructs:
		return spoken, nil
	case len(earlier) == 0 || earlier[last-1].role != userRole || strings.ContainsAny(text, "?:\n"):
		return nil, errInstruction // the question may be somewhere inside it
	}
	return earlier, nil
}

// readStockPrompt refuses a history that does not begin with a speaker, such as a summary or a list in Python's syntax.
func readStockPrompt(history, question string) (messages []message, err error) {
	texts := pastedSpeaker.Split(history, -1)
	if strings.TrimSpace(texts[0]) != "" {
		return nil, errPasted
	}
	for i, found := range pastedSpeaker.FindAllStringSubmatch(history, -1) {
		text := extraFields.ReplaceAllString(strings.TrimRight(texts[i+1], " \n"), "")
		messages = append(messages, message{role: roleOf(strings.ToLower(found[1])), text: strings.TrimSpace(text)})
	}
	return append(slices.DeleteFunc(messages, isAside), message{role: userRole, text: strings.TrimSpace(question)}), nil
}

func hasTranscript(text string) bool {
	headed := historyHeading.MatchString(text) && strings.Contains(text, "\n")
	return headed || userLine.MatchString(text) && assistantLine.MatchString(text)
}

func isInstruction(text string) bool {
	wantsQuery := namesQuery.MatchString(text) && namesChat.MatchString(text)
	return (wantsQuery || namesStandalone.MatchString(text)) && rewriteVerb.MatchString(text)
}
