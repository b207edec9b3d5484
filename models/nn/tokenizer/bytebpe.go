package tokenizer

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"

	"reask/models/nn/tokenizer/internal/bytelevel"
)

// byteBPE is GPT-2's tokenizer, whose smallest pieces are bytes.
type byteBPE struct {
	*bpe
	byteIDs     [256]int
	wordLength  func(text string) int
	wholeWords  map[string]int // with ignore_merges, the ids of words as bytes
	composed    bool           // normalize to NFC
	prefixSpace bool           // treat the first word like any other, by putting a space before it
}

// useQwenSteps gives the steps that Qwen2Tokenizer builds.
func (p *pipeline) useQwenSteps(prefixSpace bool) {
	split := step{Type: "Split", Behavior: "Isolated"}
	split.Pattern.Regex = bytelevel.QwenPattern
	bytes := step{Type: "ByteLevel", UseRegex: new(false), AddPrefixSpace: prefixSpace}
	p.Normalizer, p.Decoder = step{Type: "NFC"}, step{Type: "ByteLevel"}
	p.PreTokenizer = step{Type: "Sequence", PreTokenizers: []step{split, bytes}}
	p.Model.IgnoreMerges = false
}

func newByteBPE(vocabulary map[string]int, p *pipeline) (m *byteBPE, err error) {
	m = &byteBPE{composed: p.Normalizer.types() == "NFC"}
	err = cmp.Or(
		p.requireStep("normalizer", p.Normalizer, m.composed || p.Normalizer.types() == ""),
		p.requireStep("decoder", p.Decoder, p.Decoder.Type == "" || p.Decoder.Type == "ByteLevel"),
		m.findWords(p),
	)
	if err != nil {
		return nil, err
	}
	for b := range m.byteIDs {
		id, ok := vocabulary[bytelevel.Letter(byte(b))]
		if !ok && (!isRare(b) || p.Model.Unknown != "") {
			return nil, unsupported(fmt.Sprintf("a BPE vocabulary without the byte %#02x", b))
		}
		m.byteIDs[b] = idIf(ok, id)
	}
	if p.Model.IgnoreMerges {
		m.wholeWords = make(map[string]int, len(vocabulary))
		for piece, id := range vocabulary {
			m.wholeWords[string(bytelevel.AppendBytes(nil, piece))] = id
		}
	}
	m.bpe, err = newBPE(vocabulary, p.Model.Merges, m.bytes)
	return m, err
}

// isRare holds for the bytes that a vocabulary may lack, as SmolLM2's does, since no word is lost with them:
// control characters, and bytes that start no character of any script.
func isRare(b int) bool {
	if b < utf8.RuneSelf {
		return unicode.IsControl(rune(b)) && !unicode.IsSpace(rune(b))
	}
	return b == 0xc0 || b == 0xc1 || b > 0xf0
}

// findWords follows the pre-tokenizer.
func (m *byteBPE) findWords(p *pipeline) error {
	if !p.isByteLevel() {
		return p.requireStep("pre-tokenizer", p.PreTokenizer, false)
	}
	steps := p.PreTokenizer.members()
	first, last := steps[0], steps[len(steps)-1]
	ownRegex := valueOr(last.UseRegex, true)
	m.prefixSpace = last.AddPrefixSpace

	switch p.PreTokenizer.types() {
	case "ByteLevel":
		m.wordLength = bytelevel.WordLength
		return p.require(ownRegex, "ByteLevel without use_regex")
	case "Digits ByteLevel":
		m.wordLength = bytelevel.DigitWordLength
		return p.require(first.EachDigit && ownRegex && !m.prefixSpace, "Digits with other options than SmolLM2's")
	case "Split ByteLevel":
		switch first.Pattern.Regex {
		case bytelevel.QwenPattern:
			m.wordLength = bytelevel.QwenWordLength
		case bytelevel.LlamaPattern:
			m.wordLength = bytelevel.LlamaWordLength
		}
		usual := first.Behavior == "Isolated" && !first.Invert && !ownRegex && !m.prefixSpace
		return p.require(usual && m.wordLength != nil, "Split with another pattern or options than Qwen's or Llama 3's")
	}
	return p.requireStep("pre-tokenizer", p.PreTokenizer, false)
}

// bytes leaves out those that the vocabulary lacks, as transformers does.
func (m *byteBPE) bytes(word string) []piece {
	if id, ok := m.wholeWords[word]; ok {
		return []piece{{id, len(word)}}
	}
	pieces := make([]piece, 0, len(word))
	for i := range len(word) {
		if id := m.byteIDs[word[i]]; id != noToken {
			pieces = append(pieces, piece{id, i + 1})
		}
	}
	return pieces
}

func (m *byteBPE) normalize(text passage) passage {
	if m.composed {
		return text.composed()
	}
	return text
}

func (m *byteBPE) encode(tokens []Token, p passage) []Token {
	text, shift := p.text, 0
	if m.prefixSpace && text[0] != ' ' {
		text, shift = " "+text, 1 // the space counts as part of the first character
	}
	for at := 0; at < len(text); {
		word := text[at : at+m.wordLength(text[at:])]
		start := at
		for _, piece := range m.pieces(word) {
			end := at + piece.end
			tokens = append(tokens, p.token(piece.id, max(start-shift, 0), max(end-shift, 1)))
			start = end
		}
		at += len(word)
	}
	return tokens
}

func (m *byteBPE) decode(entries []entry) string {
	var text []byte
	for _, entry := range entries {
		if entry.added {
			text = append(text, entry.piece...)
		} else {
			text = bytelevel.AppendBytes(text, entry.piece)
		}
	}
	if !utf8.Valid(text) {
		// Like transformers, and unlike strings.ToValidUTF8, this writes one U+FFFD
		// for each broken character. It cannot fail.
		text, _ = textunicode.UTF8.NewDecoder().Bytes(text)
	}
	return string(text)
}

// outerSpaces counts the spaces at each end of a piece. One that is nothing
// else has them all at both.
func outerSpaces(piece string) (leading, trailing int) {
	isSpace := func(r rune) bool { return r == bytelevel.Space || unicode.IsSpace(r) }
	leading = utf8.RuneCountInString(piece[:len(piece)-len(strings.TrimLeftFunc(piece, isSpace))])
	trailing = utf8.RuneCountInString(piece[len(strings.TrimRightFunc(piece, isSpace)):])
	return leading, trailing
}
