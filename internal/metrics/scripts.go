package metrics

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"reask/schemas"
)

// The official scorers know only English. Users' own dialogues may be in any script.

// unspacedScripts are those that put no spaces between their words.
var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Bopomofo, unicode.Yi,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
	unicode.Tai_Le, unicode.New_Tai_Lue, unicode.Tai_Tham, unicode.Tai_Viet, unicode.Javanese, unicode.Balinese,
}

// Most text is below these code points, and is spared the tables.
const (
	firstModifier = 0x02B0 // the letters before it are Latin
	firstUnspaced = 0x0E00
)

// IsUnspaced reports whether a character is of a script without spaces.
func IsUnspaced(r rune) bool { return r >= firstUnspaced && unicode.In(r, unspacedScripts...) }

// NormalizeFor is Normalize in the formats that have an official rule. In the others no punctuation
// counts, nor how an accent or a letter's width is encoded, and each character of a script without
// spaces is a word, as MLQA's scorer has it for Chinese.
func NormalizeFor(format schemas.Format, text string) string {
	if !format.HasOfficialRule() {
		text = inEnglishTerms(text)
	}
	return Normalize(text)
}

// inEnglishTerms leaves a text that Normalize treats rightly. It changes no ASCII.
func inEnglishTerms(text string) string {
	isOther := func(r rune) bool { return r >= firstModifier || r >= utf8.RuneSelf && !unicode.IsLetter(r) }
	if !strings.ContainsFunc(text, isOther) {
		return text
	}
	var out strings.Builder
	for _, r := range norm.NFC.String(width.Fold.String(text)) {
		switch {
		case r < utf8.RuneSelf:
			out.WriteRune(r)
		case unicode.In(r, unicode.P, unicode.Cf), r == '´', r == 'ʼ': // those two are typed for an apostrophe
		case IsUnspaced(r):
			out.WriteString(" " + string(r) + " ")
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// IsNoAnswer is true of every way in which users' own files say that the passage has no answer.
func IsNoAnswer(answer string) bool {
	normal := Normalize(answer)
	return strings.TrimSpace(answer) == "" ||
		normal == schemas.Dialogues.NoAnswer() || strings.EqualFold(normal, schemas.QuAC.NoAnswer())
}
