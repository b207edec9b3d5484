package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// debertaUnigram is DeBERTa-v3's tokenizer. Only the space ends a word, and it counts as part of the next.
type debertaUnigram struct{ *unigram }

func (m debertaUnigram) normalize(p passage) passage {
	if m.rules.trie != nil {
		p = squeezed(m.unigram.normalize(p), func(r rune) bool { return r == ' ' })
	} else {
		p = squeezed(p, unicode.IsSpace).composed()
	}
	return p.slice(0, len(strings.TrimRightFunc(p.text, unicode.IsSpace)))
}

// squeezed makes one space of each run of spaces, and of a tab or line break that is one.
// It stands for the last character of the run.
func squeezed(p passage, isSpace func(rune) bool) passage {
	inRun := false
	return p.rewritten(func(text string) (string, int) {
		r, size := utf8.DecodeRuneInString(text)
		next, _ := utf8.DecodeRuneInString(text[size:])
		switch {
		case isSpace(r) && isSpace(next):
			inRun = true
			return "", size
		case isSpace(r) && (inRun || strings.ContainsRune("\t\r\n", r)):
			inRun = false
			return " ", size
		}
		return text[:size], size
	})
}

func (m debertaUnigram) encode(tokens []Token, p passage) []Token {
	p = p.withWordStarts(false)
	start := 0
	for i, r := range p.text {
		if string(r) == wordStart {
			tokens, start = m.encodeWord(tokens, p.slice(start, i)), i
		}
	}
	return m.encodeWord(tokens, p.slice(start, len(p.text)))
}
