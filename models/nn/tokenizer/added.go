package tokenizer

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const noToken = -1

// addedToken is text that is one token wherever it occurs.
type addedToken struct {
	ID         int    `json:"id"`
	Content    string `json:"content"`
	Special    bool   `json:"special"`
	Normalized *bool  `json:"normalized"`  // match in normalized text; by default, unless special
	SingleWord bool   `json:"single_word"` // not inside a word
	LStrip     bool   `json:"lstrip"`      // swallow the space before
	RStrip     bool   `json:"rstrip"`      // and after
}

// UnmarshalJSON also takes a bare string, as the settings files allow.
func (a *addedToken) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &a.Content)
	}
	type fields addedToken
	return json.Unmarshal(data, (*fields)(a))
}

func (a addedToken) matchesNormalized() bool {
	if a.Normalized != nil {
		return *a.Normalized
	}
	return !a.Special
}

// matcher finds added tokens, leftmost first and then longest. Special ones are
// found too, and left as text, which hides any other token inside them.
type matcher struct {
	byFirstByte [256][]addedToken // longest first
	active      bool              // whether any is not special
}

func (m *matcher) add(token addedToken) {
	if token.Content == "" {
		return
	}
	rivals := &m.byFirstByte[token.Content[0]]
	longerFirst := func(a, b addedToken) int { return len(b.Content) - len(a.Content) }
	at, _ := slices.BinarySearchFunc(*rivals, token, longerFirst)
	*rivals = slices.Insert(*rivals, at, token)
	m.active = m.active || !token.Special
}

// split yields the added tokens in p with their ids, and the stretches between
// them with noToken. Nothing that it yields is empty.
func (m *matcher) split(p passage) iter.Seq2[passage, int] {
	return func(yield func(passage, int) bool) {
		text, done := p.text, 0
		for at := 0; m.active && at < len(text); {
			token, ok := m.longest(text[at:])
			if !ok {
				at++
				continue
			}
			start, end := at, at+len(token.Content)
			at = end
			if token.Special || token.SingleWord && touchesWord(text, start, end) {
				continue
			}
			if token.LStrip {
				start = done + len(strings.TrimRightFunc(text[done:start], unicode.IsSpace))
			}
			if token.RStrip {
				end = len(text) - len(strings.TrimLeftFunc(text[end:], unicode.IsSpace))
			}
			if done < start && !yield(p.slice(done, start), noToken) || !yield(p.slice(start, end), token.ID) {
				return
			}
			at, done = end, end
		}
		if done < len(text) {
			yield(p.slice(done, len(text)), noToken)
		}
	}
}

func (m *matcher) longest(text string) (addedToken, bool) {
	for _, token := range m.byFirstByte[text[0]] {
		if strings.HasPrefix(text, token.Content) {
			return token, true
		}
	}
	return addedToken{}, false
}

// wordCharacters is Unicode's \w.
var wordCharacters = []*unicode.RangeTable{
	unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control,
}

func touchesWord(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	return unicode.In(before, wordCharacters...) || unicode.In(after, wordCharacters...)
}
