package tokenizer

import "unicode/utf8"

// passage is a stretch of the caller's text, perhaps rewritten, that remembers
// where it came from.
type passage struct {
	text    string
	offset  int    // of text in the caller's, while it is not rewritten
	sources []span // afterwards, the caller's character behind each byte
}

type span struct{ start, end int }

func (p passage) slice(start, end int) passage {
	if p.sources != nil {
		return passage{text: p.text[start:end], sources: p.sources[start:end]}
	}
	return passage{text: p.text[start:end], offset: p.offset + start}
}

// token places the bytes from start to end in the caller's text, widened to
// whole characters.
func (p passage) token(id, start, end int) Token {
	return Token{id, p.source(start).start, p.source(end - 1).end}
}

// source finds the caller's character behind byte i. A byte that belongs to no
// character stands for itself.
func (p passage) source(i int) span {
	if p.sources != nil {
		return p.sources[i]
	}
	first := i
	for first > 0 && i-first < utf8.UTFMax-1 && !utf8.RuneStart(p.text[first]) {
		first--
	}
	if _, size := utf8.DecodeRuneInString(p.text[first:]); first+size > i {
		return span{p.offset + first, p.offset + first + size}
	}
	return span{p.offset + i, p.offset + i + 1}
}
