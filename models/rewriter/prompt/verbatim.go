package prompt

import (
	"errors"
	"strings"

	"reask/schemas"
)

// This file lays out a team's own prompt for an endpoint. Production sends what was said as it was said,
// so no line break is lost here, as it is in the prompts that reask makes for small models.

// Verbatim is the chat of a team's own prompt: the system's message, the examples, the dialogue, and any last message.
func Verbatim(p schemas.Prompt, d Dialogue) (messages []schemas.Message) {
	fill := verbatimFiller(p, d)
	if p.System != "" {
		messages = append(messages, schemas.Message{Role: schemas.SystemRole, Content: fill(p.System)})
	}
	for _, example := range p.Examples {
		messages = append(messages, verbatimDialogue(p, dialogueOf(example))...)
		messages = append(messages, schemas.Message{Role: schemas.AssistantRole, Content: example.Rewrite})
	}
	return append(messages, verbatimDialogue(p, d)...)
}

// verbatimDialogue is the messages that ask for the rewrite of one question.
func verbatimDialogue(p schemas.Prompt, d Dialogue) (messages []schemas.Message) {
	fill := verbatimFiller(p, d)
	if p.Messages {
		messages = Conversation(d.Turns)
	}
	messages = append(messages, schemas.Message{Role: schemas.UserRole, Content: fill(p.Template)})
	if p.Messages { // a title is no message, so it opens the first one
		messages[0].Content = History(p, Dialogue{Titles: d.Titles}) + messages[0].Content
	}
	if p.After != "" {
		messages = append(messages, schemas.Message{Role: schemas.UserRole, Content: fill(p.After)})
	}
	return messages
}

func verbatimFiller(p schemas.Prompt, d Dialogue) func(layout string) string {
	history := layOut(p, d, func(said string) string { return said })
	return strings.NewReplacer("{history}", history, "{question}", d.Question).Replace
}

// pastesHistory reports whether some message of a prompt has the earlier turns in its text.
func pastesHistory(p schemas.Prompt) bool {
	return strings.Contains(p.System+"\n"+p.Template+"\n"+p.After, "{history}")
}

// showsHistory reports whether a prompt with a template has the earlier turns at all.
func showsHistory(p schemas.Prompt) bool { return p.Messages || pastesHistory(p) }

func checkVerbatim(p schemas.Prompt) error {
	if p.Messages && (pastesHistory(p) || p.Turn != "") {
		return errors.New("prompt.messages sends the earlier turns as messages, so they are not pasted too: " +
			"remove it, or remove {history} and prompt.turn")
	}
	return CheckLayout("after", p.After, "{history}", "{question}")
}

// CheckLocal is Check for a model that reask runs itself.
func CheckLocal(p schemas.Prompt) error {
	if p.Messages || p.After != "" || strings.Contains(p.System, "{history}") {
		return errors.New("prompt.messages, prompt.after and {history} in prompt.system are only for an endpoint: " +
			"put {history} into prompt.template")
	}
	return Check(p)
}
