package datasets

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Frameworks do not send a rewriter the bare conversation. They paste it into a prompt for an LLM, or add an
// instruction to it. This file finds the conversation again, so that no prompt is taken for the user's question.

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
