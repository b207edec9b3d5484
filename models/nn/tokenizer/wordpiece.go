package tokenizer

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	continuation  = "##" // marks a piece that does not start a word
	maxWordLength = 100  // in characters; a longer word is unknown
)

// wordPiece is BERT's tokenizer: it cleans the text, cuts it at spaces and
// punctuation, and takes the longest known piece from each word in turn.
type wordPiece struct {
	bertOptions
	starts, continuations map[string]int
	unknown               int
}

type bertOptions struct {
	lowercase, stripAccents bool
	isolateHan              bool // make each Chinese character a word
	tidy                    bool // clean_up_tokenization_spaces
}

func newWordPiece(vocabulary map[string]int, unknown string, options bertOptions) (*wordPiece, error) {
	id, ok := vocabulary[unknown]
	if !ok {
		return nil, fmt.Errorf("the vocabulary lacks the unknown token %q: correct unk_token in %s",
			unknown, settingsFile)
	}
	m := &wordPiece{options, vocabulary, map[string]int{}, id}
	for piece, id := range vocabulary {
		if rest, ok := strings.CutPrefix(piece, continuation); ok {
			m.continuations[rest] = id
		}
	}
	return m, nil
}

func (m *wordPiece) normalize(p passage) passage {
	text := make([]byte, 0, len(p.text))
	sources := make([]span, 0, len(p.text))
	for i, r := range p.text {
		switch {
		case isDropped(r):
		case unicode.IsSpace(r):
			text = append(text, ' ')
		case m.isolateHan && unicode.Is(han, r):
			text = append(m.appendFolded(append(text, ' '), r), ' ')
		default:
			text = m.appendFolded(text, r)
		}
		for len(sources) < len(text) {
			sources = append(sources, span{p.offset + i, p.offset + i + utf8.RuneLen(r)})
		}
	}
	return passage{text: string(text), sources: sources}
}

// appendFolded appends r without its accents and its case, if the model has none.
func (m *wordPiece) appendFolded(text []byte, r rune) []byte {
	if !m.stripAccents || r < utf8.RuneSelf {
		return m.appendLower(text, r)
	}
	for _, part := range norm.NFD.String(string(r)) {
		if !unicode.Is(unicode.Mn, part) {
			text = m.appendLower(text, part)
		}
	}
	return text
}

func (m *wordPiece) appendLower(text []byte, r rune) []byte {
	switch {
	case !m.lowercase:
		return utf8.AppendRune(text, r)
	case r == 'İ': // the one letter whose lower case is two characters
		return append(text, "i\u0307"...)
	}
	return utf8.AppendRune(text, unicode.ToLower(r))
}

func (m *wordPiece) encode(tokens []Token, p passage) []Token {
	start := 0
	for i, r := range p.text {
		if r != ' ' && !isPunctuation(r) {
			continue
		}
		tokens = m.encodeWord(tokens, p.slice(start, i))
		start = i + utf8.RuneLen(r)
		if r != ' ' {
			tokens = m.encodeWord(tokens, p.slice(i, start))
		}
	}
	return m.encodeWord(tokens, p.slice(start, len(p.text)))
}

// encodeWord makes the whole word one unknown token if any part of it is unknown.
func (m *wordPiece) encodeWord(tokens []Token, word passage) []Token {
	before, known := len(tokens), m.starts
	tooLong := utf8.RuneCountInString(word.text) > maxWordLength
	for start := 0; start < len(word.text); known = m.continuations {
		id, length := noToken, 0
		if !tooLong {
			id, length = longestPrefix(known, word.text[start:])
		}
		if id == noToken {
			return append(tokens[:before], word.token(m.unknown, 0, len(word.text)))
		}
		tokens = append(tokens, word.token(id, start, start+length))
		start += length
	}
	return tokens
}

func longestPrefix(known map[string]int, text string) (id, length int) {
	for length = len(text); length > 0; length-- {
		if id, ok := known[text[:length]]; ok {
			return id, length
		}
	}
	return noToken, 0
}

func (m *wordPiece) decode(entries []entry) string {
	var text strings.Builder
	for i, entry := range entries {
		piece := entry.piece
		if i > 0 {
			if rest, continues := strings.CutPrefix(piece, continuation); continues {
				piece = rest
			} else {
				piece = " " + piece
			}
		}
		text.WriteString(tidy(piece)) // transformers does this whatever the setting
	}
	if m.tidy {
		return tidy(text.String())
	}
	return text.String()
}

// tidy closes the gaps that encoding opened before punctuation and contractions.
func tidy(text string) string {
	for _, gap := range []string{" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"} {
		text = strings.ReplaceAll(text, gap, strings.TrimSpace(gap))
	}
	return text
}

// isDropped also holds for bytes that are not UTF-8, which read as U+FFFD.
func isDropped(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r'
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)
}

// isPunctuation includes ASCII's symbols, such as $ and ^, and no others.
func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
}

// han is the blocks that transformers takes for Chinese, fewer than unicode.Han.
var han = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}
