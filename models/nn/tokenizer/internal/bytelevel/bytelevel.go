// Package bytelevel holds GPT-2's two conventions for text: where words end,
// and how a vocabulary spells bytes.
package bytelevel

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Space is how a vocabulary spells the space.
const Space = 'Ġ'

// A visible Latin-1 character stands for its own byte. The other 68 bytes take
// the code points from 256 up, in order.
var letters, bytesByLetter = func() (letters [256]rune, inverse map[rune]byte) {
	inverse = make(map[rune]byte, len(letters))
	spare := rune(len(letters))
	for b := range letters {
		letter := rune(b)
		if letter == ' ' || !unicode.IsPrint(letter) {
			letter = spare
			spare++
		}
		letters[b], inverse[letter] = letter, byte(b)
	}
	return letters, inverse
}()

// Letter is how a vocabulary spells a byte.
func Letter(b byte) string { return string(letters[b]) }

// AppendBytes appends the bytes that a vocabulary's piece spells. A piece in
// any other alphabet stands for itself.
func AppendBytes(bytes []byte, piece string) []byte {
	before := len(bytes)
	for _, letter := range piece {
		b, ok := bytesByLetter[letter]
		if !ok {
			return append(bytes[:before], piece...)
		}
		bytes = append(bytes, b)
	}
	return bytes
}

var contractions = []string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}

// WordLength measures, in bytes, the first word of a text that is not empty. No
// token crosses the end of a word. A word is the first of these that fits:
//
//   - an English contraction, in lower case;
//   - a run of letters, of numbers or of symbols, with one space before it;
//   - a run of white space, less its last character if more text follows.
//
// GPT-2 says this with a look-ahead, which package regexp lacks.
func WordLength(text string) int {
	if text[0] == '\'' {
		for _, contraction := range contractions {
			if strings.HasPrefix(text, contraction) {
				return len(contraction)
			}
		}
	}
	end := 0
	if text[0] == ' ' && len(text) > 1 {
		end = 1
	}
	run, last := classify(text[end:])
	for end += last; end < len(text); end += last {
		next, size := classify(text[end:])
		if next != run {
			if run == space && end > last {
				return end - last
			}
			break
		}
		last = size
	}
	return end
}

type class int

const (
	letter class = iota
	number
	space
	symbol
)

func classify(text string) (class, int) {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case unicode.IsLetter(r):
		return letter, size
	case unicode.IsNumber(r):
		return number, size
	case unicode.IsSpace(r):
		return space, size
	}
	return symbol, size
}
