package rewriter

import (
	"slices"
	"strings"
	"unicode"

	"reask/schemas"
)

// commonWords are in any conversation, so they show nothing.
const commonWords = "a about also am an and any are as at be been but by can could did do does for from had has have " +
	"he her him his how i if in into is it its me more my no not of on one or other our she should so some than that " +
	"the their them there these they this those to was we were what when where which who why will with would you your"

var common = contentWords(commonWords)

// contentWords are in lower case, and without the s of a plural or a possessive.
func contentWords(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r)
	})
	for i, word := range words {
		words[i] = strings.TrimSuffix(word, "s")
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// conversation is all that was said before a question, with its titles.
func conversation(q schemas.Query) string {
	said := []string{q.Title, q.Section}
	for _, turn := range q.History {
		said = append(said, turn.Question, turn.Answer)
	}
	return strings.Join(said, " ")
}

// grounded reports whether a rewrite has a word of the conversation that its question lacks. One
// that has none resolves nothing: it is a paraphrase at best, and from a small model often an answer.
func grounded(rewrite string, q schemas.Query) bool {
	said, asked := contentWords(conversation(q)), contentWords(q.Question)
	return slices.ContainsFunc(contentWords(rewrite), func(word string) bool {
		return slices.Contains(said, word) && !slices.Contains(asked, word) && !slices.Contains(common, word)
	})
}
