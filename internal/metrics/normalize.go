// Package metrics scores answers as the official CoQA and QuAC scorers do,
// scores rewrites as sacrebleu and rouge-score do, and compares two systems.
package metrics

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Normalize is the official scorers' normalisation: lower case, no ASCII
// punctuation, no articles, single spaces. It takes one pass, because span
// searches call it for every candidate.
func Normalize(s string) string {
	var buffer [128]byte
	out := buffer[:0]
	word := 0 // where in out the current run of word characters starts
	for _, r := range lower(s) {
		switch {
		case isWordRune(r):
			out = utf8.AppendRune(out, r)
			continue
		case '!' <= r && r <= '~':
			// Punctuation goes before articles are looked for, so it ends no word.
			continue
		case isSpace(r):
			out = appendSpace(dropArticle(out, word))
		default:
			out = utf8.AppendRune(dropArticle(out, word), r)
		}
		word = len(out)
	}
	return strings.TrimSuffix(string(dropArticle(out, word)), " ")
}

// dropArticle replaces out[word:] by a space if it is an article.
func dropArticle(out []byte, word int) []byte {
	switch string(out[word:]) {
	case "a", "an", "the":
		return appendSpace(out[:word])
	}
	return out
}

func appendSpace(out []byte) []byte {
	if len(out) == 0 || out[len(out)-1] == ' ' {
		return out
	}
	return append(out, ' ')
}

// lower is Python's str.lower. It differs from Go's in two letters: İ becomes
// two code points, and Σ has another form at the end of a word.
func lower(s string) string {
	if strings.Contains(s, "İ") || strings.Contains(s, "Σ") {
		return cases.Lower(language.Und).String(s)
	}
	return strings.ToLower(s)
}

// isWordRune is Python's \w without the underscore, which is punctuation here.
func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// isSpace is Python's str.isspace, which includes four ASCII separators.
func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// fields is Python's str.split.
func fields(s string) []string { return strings.FieldsFunc(s, isSpace) }
