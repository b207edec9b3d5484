package tokenizer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// The texts that a Metaspace starts with a space, of those between added tokens.
const (
	prependAlways = "always"
	prependFirst  = "first"
	prependNever  = "never"
)

// characterBPE is Llama 2's tokenizer. Its smallest pieces are characters, and the bytes of those that it lacks.
type characterBPE struct {
	*bpe
	ids     map[string]int
	byteIDs [256]int
	bytes   map[string]byte // by piece

	prepend    bool   // the normalizer starts every text with a space, even one that has one
	scheme     string // of Metaspace
	stripSpace bool   // from the start of a decoded text
	hasWords   bool   // no piece reaches across the start of a word, so words can be merged apart and cached
}

// useLlamaSteps gives the steps that LlamaTokenizer builds.
func (p *pipeline) useLlamaSteps(prefixSpace, legacy bool) {
	p.Normalizer = step{}
	p.PreTokenizer = step{Type: "Metaspace", Replacement: wordStart, Scheme: prependNever, Split: new(false)}
	p.Decoder = step{Type: "Sequence", Decoders: []step{{Type: "Replace"}, {Type: "ByteFallback"}, {Type: "Fuse"}}}
	p.Model.ByteFallback, p.Model.IgnoreMerges = true, false
	if !prefixSpace {
		return
	}
	p.Decoder.Decoders = append(p.Decoder.Decoders, step{Type: "Strip", Content: " ", Start: 1})
	p.PreTokenizer.Scheme = prependFirst
	if legacy {
		p.PreTokenizer.Scheme = prependAlways
	}
}

func newCharacterBPE(vocabulary map[string]int, p *pipeline, s *settings) (m *characterBPE, err error) {
	m = &characterBPE{ids: vocabulary, bytes: map[string]byte{}, hasWords: true}
	if err := m.follow(p); err != nil {
		return nil, err
	}
	for b := range m.byteIDs {
		piece := fmt.Sprintf("<0x%02X>", b)
		id, ok := vocabulary[piece]
		if !ok {
			return nil, unsupported(fmt.Sprintf("a BPE vocabulary without the byte %#02x", b))
		}
		m.byteIDs[b], m.bytes[piece] = id, byte(b)
	}
	for piece := range vocabulary {
		m.hasWords = m.hasWords && !strings.Contains(strings.TrimLeft(piece, wordStart), wordStart)
	}
	special := map[string]bool{}
	for _, token := range s.addedTokens() {
		special[token.Content] = token.Special
	}
	merges := slices.DeleteFunc(p.Model.Merges, func(merge pair) bool { return special[merge[0]+merge[1]] })
	m.bpe, err = newBPE(vocabulary, merges, m.characters)
	return m, err
}

// follow takes the two ways in which files mark the starts of words: by a normalizer, or by a pre-tokenizer.
func (m *characterBPE) follow(p *pipeline) error {
	normalizers, decoders, split := p.Normalizer.members(), p.Decoder.members(), p.PreTokenizer
	m.prepend = p.Normalizer.types() == "Prepend Replace" && normalizers[0].Prepend == wordStart &&
		normalizers[1].Pattern.String == " " && normalizers[1].Content == wordStart
	metaspace := split.Type == "Metaspace" && split.Replacement == wordStart && !valueOr(split.Split, true)
	m.scheme = split.scheme()

	const decoding = "Replace ByteFallback Fuse"
	m.stripSpace = p.Decoder.types() == decoding+" Strip" &&
		decoders[3].Content == " " && decoders[3].Start == 1 && decoders[3].Stop == 0
	return cmp.Or(
		p.requireStep("normalizer", p.Normalizer, m.prepend || len(normalizers) == 0),
		p.requireStep("pre-tokenizer", split, metaspace || m.prepend && split.Type == ""),
		p.requireStep("decoder", p.Decoder, m.stripSpace || p.Decoder.types() == decoding),
		p.require(!p.Model.IgnoreMerges, "BPE with byte_fallback and ignore_merges"),
	)
}

func (m *characterBPE) characters(word string) (pieces []piece) {
	for at := 0; at < len(word); {
		_, size := utf8.DecodeRuneInString(word[at:])
		if id, ok := m.ids[word[at:at+size]]; ok {
			pieces = append(pieces, piece{id, at + size})
		} else {
			for i := at; i < at+size; i++ {
				pieces = append(pieces, piece{m.byteIDs[word[i]], i + 1})
			}
		}
		at += size
	}
	return pieces
}

func (m *characterBPE) normalize(p passage) passage {
	if m.prepend {
		return p.withWordStarts(true)
	}
	return p
}

func (m *characterBPE) encode(tokens []Token, p passage) []Token {
	wanted := m.scheme == prependAlways || m.scheme == prependFirst && p.source(0).start == 0
	p = p.withWordStarts(wanted && p.text[0] != ' ' && !strings.HasPrefix(p.text, wordStart))
	for at := 0; at < len(p.text); {
		word := p.text[at:]
		letters := strings.TrimLeft(word, wordStart)
		if next := strings.Index(letters, wordStart); m.hasWords && next >= 0 {
			word = word[:len(word)-len(letters)+next]
		}
		start := at
		for _, piece := range m.pieces(word) {
			tokens = append(tokens, p.token(piece.id, start, at+piece.end))
			start = at + piece.end
		}
		at += len(word)
	}
	return tokens
}

// decode writes U+FFFD for every byte of a run that is not all UTF-8, as transformers does.
func (m *characterBPE) decode(entries []entry) string {
	var text strings.Builder
	var run []byte
	endRun := func() {
		if utf8.Valid(run) {
			text.Write(run)
		} else {
			text.WriteString(strings.Repeat(string(utf8.RuneError), len(run)))
		}
		run = run[:0]
	}
	for _, entry := range entries {
		if b, ok := m.bytes[entry.piece]; ok {
			run = append(run, b)
			continue
		}
		endRun()
		text.WriteString(strings.ReplaceAll(entry.piece, wordStart, " "))
	}
	endRun()
	if m.stripSpace {
		return strings.TrimPrefix(text.String(), " ")
	}
	return text.String()
}
