package prompt

import (
	"slices"
	"strings"
	"unicode"

	"reask/schemas"
)

// Messages is the chat that asks for a rewrite: the system's message, each example with its rewrite, and the dialogue.
func Messages(p schemas.Prompt, d Dialogue) (messages []schemas.Message) {
	if p.System != "" {
		messages = append(messages, schemas.Message{Role: schemas.SystemRole, Content: p.System})
	}
	for _, example := range p.Examples {
		shown := Dialogue{Question: example.Question}
		for _, turn := range example.History {
			shown.Turns = append(shown.Turns, schemas.Exchange{Question: turn.Question, Answer: turn.Answer})
		}
		messages = append(messages,
			schemas.Message{Role: schemas.UserRole, Content: Fill(p, shown)},
			schemas.Message{Role: schemas.AssistantRole, Content: example.Rewrite})
	}
	return append(messages, schemas.Message{Role: schemas.UserRole, Content: Fill(p, d)})
}

// Skips reports whether a chat model is spared a question, because nothing was said that it could refer to.
func Skips(p schemas.Prompt, q schemas.Query) bool {
	first := len(q.History) == 0 && (!p.Titles || IsBlank(q.Title+q.Section))
	return p.Chat && first && strings.Contains(p.Template, "{history}")
}

// Sparing gives rewrite the queries that are not skipped, and leaves the others as they are.
func Sparing(
	p schemas.Prompt, queries []schemas.Query, rewrite func([]schemas.Query) ([]schemas.Rewrite, error),
) ([]schemas.Rewrite, error) {
	written, err := rewrite(slices.DeleteFunc(slices.Clone(queries), func(q schemas.Query) bool { return Skips(p, q) }))
	if err != nil {
		return nil, err
	}
	rewrites := make([]schemas.Rewrite, len(queries))
	for i, q := range queries {
		if Skips(p, q) {
			rewrites[i] = schemas.Rewrite{Text: q.Question, Skipped: true}
		} else {
			rewrites[i], written = written[0], written[1:]
		}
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
