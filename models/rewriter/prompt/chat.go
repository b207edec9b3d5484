package prompt

import (
	"strings"
	"unicode"

	"reask/internal/parallel"
	"reask/schemas"
)

// Messages is the chat that asks for a rewrite: the system's message, each example with its rewrite, and the dialogue.
func Messages(p schemas.Prompt, d Dialogue) (messages []schemas.Message) {
	if p.System != "" {
		messages = append(messages, schemas.Message{Role: schemas.SystemRole, Content: p.System})
	}
	for _, example := range p.Examples {
		messages = append(messages,
			schemas.Message{Role: schemas.UserRole, Content: Fill(p, dialogueOf(example))},
			schemas.Message{Role: schemas.AssistantRole, Content: example.Rewrite})
	}
	return append(messages, schemas.Message{Role: schemas.UserRole, Content: Fill(p, d)})
}

func dialogueOf(example schemas.PromptExample) Dialogue {
	d := Dialogue{Question: example.Question}
	for _, turn := range example.History {
		d.Turns = append(d.Turns, schemas.Exchange{Question: turn.Question, Answer: turn.Answer})
	}
	return d
}

// Conversation gives earlier turns as the messages that they were. A question that got no reply has none after it.
func Conversation(turns []schemas.Exchange) []schemas.Message {
	messages := []schemas.Message{}
	for _, turn := range turns {
		messages = append(messages, schemas.Message{Role: schemas.UserRole, Content: turn.Question})
		if answer := AnswerOf(turn); !IsBlank(answer) {
			messages = append(messages, schemas.Message{Role: schemas.AssistantRole, Content: answer})
		}
	}
	return messages
}

// Skips reports whether a chat model is spared a question, because nothing was said that it could refer to.
func Skips(p schemas.Prompt, q schemas.Query) bool {
	first := len(q.History) == 0 && (!p.Titles || IsBlank(q.Title+q.Section))
	return p.Chat && first && showsHistory(p)
}

// Sparing passes to rewrite only the queries that settle leaves open. The other queries keep what settle returns.
func Sparing(
	queries []schemas.Query, settle func(schemas.Query) (rewrite schemas.Rewrite, settled bool),
	rewrite func([]schemas.Query) ([]schemas.Rewrite, error),
) ([]schemas.Rewrite, error) {
	rewrites, settled := make([]schemas.Rewrite, len(queries)), make([]bool, len(queries))
	parallel.Each(len(queries), func(i int) { rewrites[i], settled[i] = settle(queries[i]) })
	var asked []schemas.Query
	var places []int
	for i, q := range queries {
		if !settled[i] {
			asked, places = append(asked, q), append(places, i)
		}
	}
	written, err := rewrite(asked)
	if err != nil {
		return nil, err
	}
	for i, place := range places {
		rewrites[place] = written[i]
	}
	return rewrites, nil
}

// Reply is a chat model's rewrite. If that only tidies the question's letter case or punctuation, it is the question.
func Reply(question, reply string) string {
	words := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, isSeparator), " ")
	}
	if words(reply) != "" && strings.EqualFold(words(question), words(reply)) {
		return question
	}
	return OneLine(reply)
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }
