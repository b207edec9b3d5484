package tokenizer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"reask/internal/modelfiles"
)

// characterMap is SentencePiece's compiled rules of normalisation: a double-array
// trie of byte strings, whose leaves point to their replacements.
type characterMap struct {
	trie         []byte // little-endian units of 32 bits
	replacements string // each ends in a zero
}

func newCharacterMap(compiled []byte) (characterMap, error) {
	if len(compiled) == 0 {
		return characterMap{}, nil
	}
	if len(compiled) >= 4 {
		if size := 4 + int(binary.LittleEndian.Uint32(compiled)); size <= len(compiled) && utf8.Valid(compiled[size:]) {
			return characterMap{compiled[4:size], string(compiled[size:])}, nil
		}
	}
	return characterMap{}, damaged("the normalizer", errors.New("its rules are cut short"))
}

// unit has a node's byte in bits 0 to 7, and in bit 8 whether a key ends there. The rest says
// where its children are. A leaf has bit 31, and its value. What lies outside the trie matches no byte.
func (m characterMap) unit(node uint32) uint32 {
	if int(node) >= len(m.trie)/4 {
		return 1 << 31
	}
	return binary.LittleEndian.Uint32(m.trie[4*node:])
}

// apply replaces the longest beginning of text that has a rule, or else keeps its first character.
func (m characterMap) apply(text string) (replacement string, length int) {
	children := func(unit uint32) uint32 { return unit >> 10 << (unit >> 9 & 1 * 8) }
	node := children(m.unit(0))
	for i := 0; i < len(text) && text[i] != 0; i++ {
		node ^= uint32(text[i])
		unit := m.unit(node)
		if unit&(1<<31|0xff) != uint32(text[i]) {
			break
		}
		node ^= children(unit)
		if unit>>8&1 == 1 {
			start := min(int(m.unit(node)&^(1<<31)), len(m.replacements))
			replacement, _, _ = strings.Cut(m.replacements[start:], "\x00")
			length = i + 1
		}
	}
	if length == 0 || !utf8.ValidString(replacement) {
		_, size := utf8.DecodeRuneInString(text)
		return strings.ToValidUTF8(text[:size], string(utf8.RuneError)), size
	}
	return replacement, length
}

// readPieces reads a Unigram tokenizer that has no tokenizer.json.
func readPieces(dir string, s *settings) (pieces []scoredPiece, rules []byte, err error) {
	switch s.class.family {
	case debertaFamily:
		return readSentencePiece(dir, modelfiles.DebertaPieces)
	case xlmrFamily:
		// fairseq puts its own four special tokens in the place of SentencePiece's three.
		pieces, rules, err = readSentencePiece(dir, modelfiles.XLMRPieces)
		first := []scoredPiece{{text: "<s>"}, {text: "<pad>"}, {text: "</s>"}, {text: "<unk>"}}
		return slices.Concat(first, pieces[min(3, len(pieces)):], []scoredPiece{{text: "<mask>"}}), rules, err
	}
	pieces, rules, err = readSentencePiece(dir, modelfiles.SentencePiece)
	for i := range s.Sentinels {
		pieces = append(pieces, scoredPiece{text: sentinel(s.Sentinels - 1 - i)})
	}
	return pieces, rules, err
}

func readSentencePiece(dir, name string) (pieces []scoredPiece, rules []byte, err error) {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, errNoVocabulary
	} else if err != nil {
		return nil, nil, err
	}
	// The field numbers of sentencepiece_model.proto.
	const (
		pieceField, textField, scoreField = 1, 1, 2
		trainerField, algorithmField      = 2, 3
		normalizerField, rulesField       = 3, 2
	)
	var model message
	if !model.parse(content) {
		return nil, nil, damaged(name, errors.New("it is no SentencePiece model"))
	}
	if algorithm := model.child(trainerField).last(algorithmField); algorithm != nil && algorithm[0] != 1 {
		return nil, nil, unsupported("a SentencePiece model that is not Unigram")
	}
	for _, encoded := range model[pieceField] {
		var piece message
		piece.parse(encoded)
		score := binary.LittleEndian.Uint32(append(bytes.Clone(piece.last(scoreField)), 0, 0, 0, 0)) // absent if zero
		pieces = append(pieces, scoredPiece{string(piece.last(textField)), float64(math.Float32frombits(score))})
	}
	return pieces, model.child(normalizerField).last(rulesField), nil
}

func sentinel(i int) string { return fmt.Sprintf("<extra_id_%d>", i) }

// message is a protocol buffer: the encoded values of each field.
type message map[protowire.Number][][]byte

func (m *message) parse(data []byte) (ok bool) {
	for *m = (message{}); len(data) > 0; {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return false
		}
		_, _, tag := protowire.ConsumeTag(data)
		value := data[tag:size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		(*m)[number], data = append((*m)[number], value), data[size:]
	}
	return true
}

// last is the value that counts, or nil if it is absent or empty.
func (m message) last(field protowire.Number) []byte {
	if values := m[field]; len(values) > 0 && len(values[len(values)-1]) > 0 {
		return values[len(values)-1]
	}
	return nil
}

func (m message) child(field protowire.Number) (child message) {
	child.parse(m.last(field))
	return child
}
