package tokenizer_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"
)

// randomTexts strings together fragments whose neighbours change their meaning.
func randomTexts(count int) []string {
	fragments := []string{
		" ", " ", " ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u3000", "\x00", "\u200d", "\ufffd",
		"the", "keeper", "e", "A", "İ", "é", "\u0301", "灯", "등", "🦀", "7", "²",
		"'", "'s", "'ll", "t", ".", "##", "<", "<s>", "</s>", "[SEP]", "<|endoftext|>",
		"<turn>", "<left>", "<right>", "<both>", "tugboat", "New Harbour", "<hide<turn>>",
	}
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, count)
	for i := range texts {
		for range random.IntN(12) {
			texts[i] += fragments[random.IntN(len(fragments))]
		}
	}
	return texts
}

func TestBPERoundTrips(t *testing.T) {
	for _, name := range []string{"gpt2", "roberta"} {
		tok := loadVariant(t, name)
		for _, text := range randomTexts(2000) {
			if got := tok.Decode(tok.IDs(text)); got != text {
				t.Fatalf("%s turns %+q into %+q", name, text, got)
			}
		}
	}
}

func TestOffsetsAreOrderedWholeCharacters(t *testing.T) {
	for _, name := range variantNames(t) {
		tok := loadVariant(t, name)
		for _, text := range randomTexts(1000) {
			start := 0
			for _, token := range tok.Encode(text) {
				inOrder := start <= token.Start && token.Start <= token.End && token.End <= len(text)
				if !inOrder || !utf8.ValidString(text[token.Start:token.End]) {
					t.Fatalf("%s: %+q has the token %v after one that starts at %d", name, text, token, start)
				}
				if token.End > token.Start { // a space trimmed to nothing may lie past the next token's start
					start = token.Start
				}
			}
		}
	}
}

func TestOffsetsSliceBackToTheToken(t *testing.T) {
	for name, strip := range map[string]string{"gpt2": "", "roberta": " ", "distilbert-cased": "#"} {
		tok, checked := loadVariant(t, name), 0
		for _, text := range randomTexts(1000) {
			for _, token := range tok.Encode(text) {
				piece := tok.Decode([]int{token.ID})
				slice := text[token.Start:token.End]
				if piece == "" || strings.ContainsAny(piece+slice, "\ufffd\x00\u200d") {
					continue // unknown, part of a character, or around a dropped one
				}
				checked++
				if strings.Trim(slice, strip) != strings.Trim(piece, strip) {
					t.Fatalf("%s: in %+q, the token %+q covers %+q", name, text, piece, slice)
				}
			}
		}
		if checked < 1000 {
			t.Errorf("%s: only %d tokens were checked", name, checked)
		}
	}
}

func TestTextCannotSpellASpecialToken(t *testing.T) {
	for _, name := range variantNames(t) {
		tok := loadVariant(t, name)
		for _, id := range tok.IDs("<s></s> <|endoftext|> <left> [CLS][SEP]") {
			if id == tok.CLS || id == tok.SEP || id == tok.EOS {
				t.Errorf("%s made the special id %d", name, id)
			}
		}
	}
}

func TestInvalidUTF8IsEncodedInBounds(t *testing.T) {
	const text = "\x80a\xff \xe7\x81 \xf0\x9f\xa6\x80\x80\x80\x80\x80 b\xc3"
	for _, name := range variantNames(t) {
		tokens := loadVariant(t, name).Encode(text)
		if len(tokens) < 2 {
			t.Errorf("%s lost the letters: %v", name, tokens)
		}
		for _, token := range tokens {
			if token.Start < 0 || token.End < token.Start || token.End > len(text) {
				t.Errorf("%s made %v", name, token)
			}
		}
	}
}

func TestDecodeSkipsIDsOutsideTheVocabulary(t *testing.T) {
	tok := loadVariant(t, "gpt2")
	if got := tok.Decode(slices.Concat([]int{-1}, tok.IDs("ferry"), []int{tok.Size(), tok.EOS})); got != "ferry" {
		t.Errorf("got %q", got)
	}
}

// One long run takes two or three times as long as the same text in 500 parts,
// and would take 500 times as long if the work were quadratic.
func TestLongRunsAreNotQuadratic(t *testing.T) {
	const parts = 500
	for _, name := range []string{"roberta-saved", "bert-overridden"} {
		tok := loadVariant(t, name)
		for _, unit := range []string{" ", "e", "\n ", "<left>"} {
			part := strings.Repeat(unit, 60/len(unit))
			began := time.Now()
			for range parts {
				tok.Encode(part)
			}
			limit := 30*time.Since(began) + time.Second
			began = time.Now()
			tok.Encode(strings.Repeat(part, parts))
			if took := time.Since(began); took > limit {
				t.Errorf("%s took %v over a run of %q, want at most %v", name, took, unit, limit)
			}
		}
	}
}

func TestGoroutinesShareATokenizer(t *testing.T) {
	shared, alone := loadVariant(t, "roberta"), loadVariant(t, "roberta")
	texts := randomTexts(500)
	want := make([][]int, len(texts))
	for i, text := range texts {
		want[i] = alone.IDs(text)
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i, text := range texts {
				if got := shared.IDs(text); !slices.Equal(got, want[i]) {
					t.Errorf("IDs(%+q) = %v, want %v", text, got, want[i])
				}
			}
		})
	}
	group.Wait()
}

func BenchmarkEncode(b *testing.B) {
	text := strings.Repeat("When did the keeper leave the lighthouse? Zoë's ferry left first.\n", 30)
	for _, name := range []string{"roberta", "bert"} {
		b.Run(name, func(b *testing.B) {
			tok := loadVariant(b, name)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				tok.Encode(text)
			}
		})
	}
}
