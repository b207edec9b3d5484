// Package tokenizer turns text into a model's token ids and back, as Hugging
// Face's transformers 5 does.
//
// It knows byte-level BPE (GPT-2, RoBERTa, SmolLM2, Qwen, Llama 3), BPE of characters (Llama 2),
// WordPiece (BERT, DistilBERT, ELECTRA) and Unigram (T5, XLM-R, DeBERTa-v3).
// Load refuses anything else, since a near miss would go unnoticed.
//
// SmolLM2's digits are split first, as in its training and its tokenizer.json. transformers 5 skips that step,
// which changes the tokens of white space before a digit. Both leave out the rare bytes that its vocabulary lacks.
//
// Letters, marks and punctuation are those of Go's Unicode tables. Hugging Face's
// are newer for BPE and older for WordPiece, so a word may split differently
// around a character that Unicode has lately added or reclassified. For Unigram we follow
// SentencePiece where transformers does not: on a combining mark after another, or after a normalised character.
package tokenizer

import "unicode/utf8"

// Token is a token with the bytes of the text that it came from.
//
// Start and End never cut a character, so the tokens of one emoji all cover the
// whole of it. RoBERTa leaves spaces out of them, and a token that is only a
// space is then empty. DeBERTa keeps the space before a word.
// The offsets of T5 and of chat models are not held to transformers', as no reader needs them.
type Token struct{ ID, Start, End int }

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	// The ids that open an input, separate its parts, end a generated text, and fill a batch.
	// Each is -1 where the model has none.
	CLS, SEP, EOS, Pad int
	Unknown            int // stands for text that the vocabulary cannot spell; -1 for BPE

	Single, Pair Layout // of an input of one text, and of two

	model    model
	entries  []entry           // by id
	specials map[string]int    // ids by text
	named    map[string]string // special tokens by role
	controls matcher           // finds the special tokens of a chat's prompt

	// Added tokens are cut out before the model sees the text: some from the text
	// as given, the rest from what is left of it, normalized.
	verbatim, normalized matcher

	// trim leaves spaces out of offsets, and keepFirstSpace exempts the one that
	// add_prefix_space may have put there.
	trim, keepFirstSpace bool
}

// entry is what an id stands for. An unused id has an empty piece.
type entry struct {
	piece   string // as the vocabulary spells it
	added   bool   // piece is plain text, unknown to the model
	special bool
}

// model is the part in which the algorithms differ.
type model interface {
	normalize(text passage) passage
	encode(tokens []Token, text passage) []Token // appends to tokens
	decode(entries []entry) string
}

// Encode splits text into tokens, adding none of its own. Text that spells a
// special token, such as "<s>", stays text: a user cannot forge a separator.
func (t *Tokenizer) Encode(text string) []Token {
	tokens := t.encode(make([]Token, 0, len(text)/4+1), passage{text: text})
	if t.trim {
		for i, token := range tokens {
			tokens[i] = t.trimmed(text, token)
		}
	}
	return tokens
}

// encode appends to tokens.
func (t *Tokenizer) encode(tokens []Token, text passage) []Token {
	for raw, id := range t.verbatim.split(text) {
		if id != noToken {
			tokens = append(tokens, raw.token(id, 0, len(raw.text)))
			continue
		}
		for part, id := range t.normalized.split(t.model.normalize(raw)) {
			if id != noToken {
				tokens = append(tokens, part.token(id, 0, len(part.text)))
			} else {
				tokens = t.model.encode(tokens, part)
			}
		}
	}
	return tokens
}

// IDs is Encode without the offsets.
func (t *Tokenizer) IDs(text string) []int { return idsOf(t.Encode(text)) }

func idsOf(tokens []Token) []int {
	ids := make([]int, len(tokens))
	for i, token := range tokens {
		ids[i] = token.ID
	}
	return ids
}

// Decode joins tokens into text. It skips special tokens and ids outside the
// vocabulary, and writes U+FFFD for bytes that make no character.
func (t *Tokenizer) Decode(ids []int) string {
	entries := make([]entry, 0, len(ids))
	for _, id := range ids {
		if id >= 0 && id < len(t.entries) && t.entries[id].piece != "" && !t.entries[id].special {
			entries = append(entries, t.entries[id])
		}
	}
	return t.model.decode(entries)
}

// EndWith makes a token the one that ends a text. If it was added to the vocabulary, Decode skips it.
func (t *Tokenizer) EndWith(id int) {
	t.EOS = id
	if id < len(t.entries) && t.entries[id].added {
		t.entries[id].special = true
	}
}

// Size is the highest id plus one. A model's embedding table may be larger.
func (t *Tokenizer) Size() int { return len(t.entries) }

// trimmed narrows a token by as many characters as it has spaces at either end.
func (t *Tokenizer) trimmed(text string, token Token) Token {
	piece := t.entries[token.ID].piece
	if t.entries[token.ID].added {
		piece = text[token.Start:token.End] // with any space that it swallowed
	}
	leading, trailing := outerSpaces(piece)
	if t.keepFirstSpace && token.Start == 0 && leading == 1 {
		leading = 0
	}
	for range leading {
		_, size := utf8.DecodeRuneInString(text[token.Start:token.End])
		token.Start += size
	}
	if trailing > 0 && utf8.RuneCountInString(text[max(0, token.End-utf8.UTFMax*trailing):token.End]) >= trailing {
		for range trailing {
			_, size := utf8.DecodeLastRuneInString(text[token.Start:token.End])
			token.End -= size
		}
	}
	return token
}
