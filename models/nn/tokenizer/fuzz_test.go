package tokenizer_test

import (
	"os"
	"path/filepath"
	"testing"

	"reask/models/nn/tokenizer"
)

// A SentencePiece file is refused, or gives tokens within the text and the vocabulary.
func FuzzSentencePiece(f *testing.F) {
	piece := func(text string) string {
		return "\n" + string(rune(len(text)+2)) + "\n" + string(rune(len(text))) + text
	}
	pieces := piece("<pad>") + piece("</s>") + piece("<unk>") + piece("▁a")
	f.Add([]byte(pieces), "a b")
	f.Add([]byte(pieces+"\x1a\x10\x12\x0e\x08\x00\x00\x00\x00\x80\x01\x00\x61\x01\x00\x00b\x00"), "a\xffa")
	dir := f.TempDir()
	write(f, filepath.Join(dir, "config.json"), `{"model_type": "t5"}`)
	f.Fuzz(func(t *testing.T, model []byte, text string) {
		must(t, os.WriteFile(filepath.Join(dir, "spiece.model"), model, 0o600))
		if tok, err := tokenizer.Load(dir); err == nil {
			inBounds(t, tok, text)
		}
	})
}

func FuzzEncode(f *testing.F) {
	var all []*tokenizer.Tokenizer
	for _, name := range variantNames(f) {
		all = append(all, loadVariant(f, name))
	}
	f.Add("Zoë's <left> ﬁn \xff▁")
	for _, text := range randomTexts(200) {
		f.Add(text[len(text)/3:] + "\xe2\x96" + text[:len(text)/2]) // cuts characters apart
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, tok := range all {
			inBounds(t, tok, text)
		}
	})
}

func inBounds(t *testing.T, tok *tokenizer.Tokenizer, text string) {
	for _, token := range tok.Encode(text) {
		known := 0 <= token.ID && token.ID < tok.Size()
		if !known || token.Start < 0 || token.End < token.Start || token.End > len(text) {
			t.Fatalf("%+q has the token %v", text, token)
		}
	}
}
