package chat

import (
	"slices"
	"strings"
	"unicode/utf8"

	"reask/models/nn/tokenizer"
	"reask/schemas"
)

// firstStandIn starts the planes for private use.
const firstStandIn = 0xF0000

// disguise gets the special tokens that messages spell through a template unrecognised.
// It swaps the first character of each for a stand-in that no message holds. All else
// stays as it is, since templates trim and search a message's content.
type disguise struct {
	tokenizer *tokenizer.Tokenizer
	messages  []schemas.Message

	originals, standIns []rune
}

func (d *disguise) hideAll() []schemas.Message {
	hidden := make([]schemas.Message, len(d.messages))
	for i, message := range d.messages {
		hidden[i] = schemas.Message{Role: d.hide(message.Role), Content: d.hide(message.Content)}
	}
	return hidden
}

func (d *disguise) hide(text string) string {
	starts := d.tokenizer.SpecialStarts(text)
	if len(starts) == 0 {
		return text
	}
	var hidden strings.Builder
	done := 0
	for _, start := range starts {
		original, size := utf8.DecodeRuneInString(text[start:])
		hidden.WriteString(text[done:start])
		hidden.WriteRune(d.standIn(original))
		done = start + size
	}
	return hidden.String() + text[done:]
}

func (d *disguise) standIn(original rune) rune {
	if i := slices.Index(d.originals, original); i >= 0 {
		return d.standIns[i]
	}
	taken := map[rune]bool{}
	for _, message := range d.messages {
		for _, r := range message.Role + message.Content + string(d.standIns) {
			if r >= firstStandIn {
				taken[r] = true
			}
		}
	}
	standIn := rune(firstStandIn)
	for taken[standIn] {
		standIn++
	}
	d.originals, d.standIns = append(d.originals, original), append(d.standIns, standIn)
	return standIn
}

func (d *disguise) reveal(text string) string {
	for i, standIn := range d.standIns {
		text = strings.ReplaceAll(text, string(standIn), string(d.originals[i]))
	}
	return text
}
