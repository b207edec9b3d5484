package bm25

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"

	"reask/internal/metrics"
)

// eachWord visits the words of a text, as they are spelled after NFKC. No word spans white space, so only the
// stretches between spaces that hold a character beyond ASCII take the slow way.
func eachWord(text string, visit func(word string)) {
	for {
		first := indexBeyondASCII(text)
		if first < 0 {
			eachASCIIWord(text, visit)
			return
		}
		start := strings.LastIndexAny(text[:first], " \n") + 1
		end := len(text)
		if space := strings.IndexAny(text[first:], " \n"); space >= 0 {
			end = first + space
		}
		eachASCIIWord(text[:start], visit)
		eachUnicodeWord(text[start:end], visit)
		text = text[end:]
	}
}

func indexBeyondASCII(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return i
		}
	}
	return -1
}

// respell gives the plain form of a character that is typed for an apostrophe. It also removes the marks of trade,
// which NFKC would make the last letters of a name. Bytes that are no UTF-8 come here as U+FFFD, and end a word.
func respell(r rune) rune {
	switch r {
	case '’', '‘', 'ʼ', '´':
		return '\''
	case '™', '℠':
		return ' '
	}
	return r
}

// eachUnicodeWord is eachWord for any text.
func eachUnicodeWord(text string, visit func(word string)) {
	text = norm.NFKC.String(strings.Map(respell, text))
	for text != "" {
		var spaced, paired string
		spaced, text = cutBefore(text, isPaired)
		eachSpacedWord(spaced, visit)
		paired, text = cutBefore(text, func(r rune) bool { return !isPaired(r) })
		eachPair(paired, visit)
	}
}

func cutBefore(text string, ends func(rune) bool) (before, rest string) {
	end := strings.IndexFunc(text, ends)
	if end < 0 {
		return text, ""
	}
	return text[:end], text[end:]
}

// eachSpacedWord visits the words of Unicode's UAX 29 that have a letter or a digit, each with its signs.
func eachSpacedWord(text string, visit func(word string)) {
	for segments := words.FromString(text); segments.Next(); {
		if strings.ContainsFunc(segments.Value(), isAlphanumeric) {
			visit(text[segments.Start():afterSigns(text, segments.End())])
		}
	}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// afterSigns extends a word's end over the signs of names such as C++, C# and Disney+.
// One sign between two words, as in Ctrl+C or issue#12, belongs to neither.
func afterSigns(text string, end int) int {
	after := end
	for after < len(text) && (text[after] == '+' || text[after] == '#') {
		after++
	}
	if after == end+1 {
		if next, _ := utf8.DecodeRuneInString(text[after:]); isAlphanumeric(next) {
			return end
		}
	}
	return after
}

const (
	firstHangul = 0x1100
	longVowel   = 'ー' // Unicode gives it to no script, but it stands within Japanese words
)

// isPaired reports whether a character is of a script in which spaces do not show the words. Korean has spaces,
// but joins its particles to its nouns.
func isPaired(r rune) bool {
	return metrics.IsUnspaced(r) && !unicode.IsPunct(r) || r == longVowel || isSyllableWord(r)
}

// isSyllableWord reports whether a character is of a script in which one character is often a whole word.
func isSyllableWord(r rune) bool {
	return r >= firstHangul && unicode.In(r, unicode.Han, unicode.Hangul)
}

// eachPair visits each two neighbouring characters of a run. It also visits each character of Han or Hangul,
// and any character that stands alone.
func eachPair(run string, visit func(word string)) {
	previous := 0
	for start, r := range run {
		end := start + utf8.RuneLen(r)
		if start > 0 {
			visit(run[previous:end])
		}
		if isSyllableWord(r) || end-start == len(run) {
			visit(run[start:end])
		}
		previous = start
	}
}

// The classes of ASCII's characters in UAX 29.
const (
	letter = 1 << iota
	digit
	underscore
	joinsLetters
	joinsDigits

	inWord = letter | digit | underscore
)

var asciiClasses = func() (classes [256]uint8) {
	for class, members := range map[uint8]string{
		letter:       "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
		digit:        "0123456789",
		underscore:   "_",
		joinsLetters: ".':",
		joinsDigits:  ".',;",
	} {
		for _, member := range members {
			classes[member] |= class
		}
	}
	return classes
}()

// eachASCIIWord is eachSpacedWord for ASCII, and several times as fast. A fuzz test holds the two together.
func eachASCIIWord(text string, visit func(word string)) {
	for end := 0; end < len(text); end++ {
		start := end
		var seen uint8
		for ; end < len(text); end++ {
			class := asciiClasses[text[end]]
			if class&inWord == 0 && (class == 0 || end == start || !joinsNeighbours(text, end)) {
				break
			}
			seen |= class
		}
		if seen&(letter|digit) != 0 {
			visit(text[start:afterSigns(text, end)])
		}
	}
}

// joinsNeighbours reports whether a character lies within a word, as in "don't" and "3.5". It is not the first.
func joinsNeighbours(text string, i int) bool {
	if i+1 == len(text) {
		return false
	}
	class, around := asciiClasses[text[i]], asciiClasses[text[i-1]]&asciiClasses[text[i+1]]
	return class&joinsLetters != 0 && around&letter != 0 || class&joinsDigits != 0 && around&digit != 0
}
