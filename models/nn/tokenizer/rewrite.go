package tokenizer

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// rewritten replaces a passage part by part. rule gives the replacement of a beginning of the text, and its length.
func (p passage) rewritten(rule func(text string) (replacement string, length int)) passage {
	text, sources := make([]byte, 0, len(p.text)), make([]span, 0, len(p.text))
	for at := 0; at < len(p.text); {
		replacement, length := rule(p.text[at:])
		source := span{p.source(at).start, p.source(at + length - 1).end}
		for range len(replacement) {
			sources = append(sources, source)
		}
		text = append(text, replacement...)
		at += length
	}
	return passage{text: string(text), sources: sources}
}

// composed is the passage in NFC.
func (p passage) composed() passage {
	if norm.NFC.IsNormalString(p.text) {
		return p
	}
	return p.rewritten(func(text string) (string, int) {
		length := max(1, norm.NFC.NextBoundaryInString(text, true))
		return norm.NFC.String(text[:length]), length
	})
}

// withWordStarts writes wordStart for each space. One that it prepends counts as part of the first character.
func (p passage) withWordStarts(prepend bool) passage {
	return p.rewritten(func(text string) (string, int) {
		_, size := utf8.DecodeRuneInString(text)
		character := strings.Replace(text[:size], " ", wordStart, 1)
		if prepend && len(text) == len(p.text) {
			return wordStart + character, size
		}
		return character, size
	})
}
