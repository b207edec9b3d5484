package tokenizer

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	wordStart      = "▁"
	unknownPenalty = 10 // below the score of the rarest piece
)

// unigram is the tokenizer of T5 and XLM-R (Kudo 2018): it cuts each word into the pieces whose
// log-probabilities have the highest sum.
type unigram struct {
	ids       map[string]int
	scores    []float64 // by id
	unknown   float64   // the score of a character that is no piece
	unknownID int
	longest   int // piece, in bytes
	rules     characterMap
	tidy      bool // clean_up_tokenization_spaces
}

// scoredPiece is an entry of a Unigram vocabulary, whose index is its id.
type scoredPiece struct {
	text  string
	score float64
}

// UnmarshalJSON takes ["piece", score].
func (p *scoredPiece) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[2]any{&p.text, &p.score})
}

// newUnigram also gives the whole vocabulary. The special tokens are part of it, but no text can spell them.
func newUnigram(
	pieces []scoredPiece, rules []byte, unknownID int, s *settings,
) (_ *unigram, vocabulary map[string]int, err error) {
	if unknownID < 0 || len(pieces) <= unknownID {
		return nil, nil, damaged("the vocabulary", errors.New("it lacks the unknown token"))
	}
	m, vocabulary := &unigram{ids: map[string]int{}, unknownID: unknownID, tidy: s.Tidy}, map[string]int{}
	for id, piece := range pieces {
		vocabulary[piece.text], m.ids[piece.text], m.scores = id, id, append(m.scores, piece.score)
		m.longest = max(m.longest, len(piece.text))
	}
	for _, token := range s.addedTokens() {
		if token.Special {
			delete(m.ids, token.Content)
		}
	}
	m.unknown = slices.Min(m.scores) - unknownPenalty
	m.rules, err = newCharacterMap(rules)
	return m, vocabulary, err
}

func (m *unigram) normalize(p passage) passage { return p.rewritten(m.rules.apply) }

// encode starts a word after white space, and at each wordStart in the text itself.
func (m *unigram) encode(tokens []Token, p passage) []Token {
	start := 0
	for i, r := range p.text {
		switch {
		case unicode.IsSpace(r):
			tokens, start = m.encodeWord(tokens, p.slice(start, i)), i+utf8.RuneLen(r)
		case string(r) == wordStart:
			tokens, start = m.encodeWord(tokens, p.slice(start, i)), i
		}
	}
	return m.encodeWord(tokens, p.slice(start, len(p.text)))
}

// encodeWord is Viterbi's algorithm. Unknown characters in a row are one token.
func (m *unigram) encodeWord(tokens []Token, word passage) []Token {
	if word.text == "" {
		return tokens
	}
	text := wordStart + strings.TrimPrefix(word.text, wordStart)
	type path struct {
		reached   bool
		score     float64
		id, start int // of its last piece
	}
	best := make([]path, len(text)+1) // by the byte at which it ends
	offer := func(start, end, id int, score float64) {
		score += best[start].score
		if !best[end].reached || score > best[end].score {
			best[end] = path{true, score, id, start}
		}
	}
	for start := range text {
		_, size := utf8.DecodeRuneInString(text[start:])
		for end := start + 1; end <= min(len(text), start+m.longest); end++ {
			if id, known := m.ids[text[start:end]]; known {
				offer(start, end, id, m.scores[id])
			}
		}
		if _, known := m.ids[text[start:start+size]]; !known {
			offer(start, start+size, m.unknownID, m.unknown)
		}
	}

	before, added := len(tokens), len(text)-len(word.text)
	for end := len(text); end > 0; {
		id, start := best[end].id, best[end].start
		for id == m.unknownID && start > 0 && best[start].id == m.unknownID {
			start = best[start].start
		}
		tokens, end = append(tokens, word.token(id, max(0, start-added), max(1, end-added))), start
	}
	slices.Reverse(tokens[before:])
	return tokens
}

func (m *unigram) decode(entries []entry) string {
	var text strings.Builder
	space := ""
	for _, entry := range entries {
		text.WriteString(strings.ReplaceAll(entry.piece, wordStart, space))
		space = " "
	}
	if m.tidy {
		return tidy(text.String())
	}
	return text.String()
}
