package tokenizer

import (
	"maps"
	"strings"
	"unicode"
)

// addControl lets controls find a special token, which every other matcher leaves as text.
func (t *Tokenizer) addControl(token addedToken) {
	if token.Special {
		token.Special = false
		t.controls.add(token)
	}
}

// Named gives the special tokens by their roles, such as "eos_token".
func (t *Tokenizer) Named() map[string]string {
	named := maps.Clone(t.named)
	maps.DeleteFunc(named, func(_, token string) bool { return token == "" })
	return named
}

// SpecialStarts finds the bytes of a text at which a special token starts,
// or at which one would start if the text were trimmed and continued.
func (t *Tokenizer) SpecialStarts(text string) (starts []int) {
	end := len(strings.TrimRightFunc(text, unicode.IsSpace))
	for at := range len(text) {
		for _, token := range t.controls.byFirstByte[text[at]] {
			unfinished := at < end && strings.HasPrefix(token.Content, text[at:end])
			if unfinished || strings.HasPrefix(text[at:], token.Content) {
				starts = append(starts, at)
				break
			}
		}
	}
	return starts
}

// PromptIDs is IDs for a trusted text, whose special tokens are meant as such.
// Each stretch between them goes through reveal, and is then encoded as plain text.
func (t *Tokenizer) PromptIDs(text string, reveal func(string) string) []int {
	tokens := make([]Token, 0, len(text)/3+1)
	for part, id := range t.controls.split(passage{text: text}) {
		if id != noToken {
			tokens = append(tokens, Token{ID: id})
		} else {
			tokens = t.encode(tokens, passage{text: reveal(part.text), offset: part.offset})
		}
	}
	return idsOf(tokens)
}
