package tokenizertest_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/models/nn/tokenizer"
	"reask/models/nn/tokenizer/tokenizertest"
)

// The words overlap, so that one's merges could get in another's way.
var words = []string{"he", "the", "there", "her", "here", "ere", "The", "the", "a", "aaa", "aaaaa", "?", "1984", "café"}

func TestWrite(t *testing.T) {
	for _, modelType := range []string{
		"gpt2", "roberta", "bert", "distilbert", "electra", "xlm-roberta", "deberta-v2", "llama",
	} {
		t.Run(modelType, func(t *testing.T) {
			dir := t.TempDir()
			size, err := tokenizertest.Write(dir, modelType, words)
			if err != nil {
				t.Fatal(err)
			}
			tok, err := tokenizer.Load(dir)
			if err != nil {
				t.Fatal(err)
			}
			want := []int{2, 3, -1} // BERT's and DistilBERT's
			switch modelType {
			case "gpt2":
				want = []int{-1, -1, size - 1}
			case "llama":
				want = []int{-1, -1, 2}
			case "deberta-v2":
				want = []int{1, 2, 2}
			case "roberta", "xlm-roberta":
				want = []int{0, 2, 2}
			}
			if got := []int{tok.CLS, tok.SEP, tok.EOS}; !slices.Equal(got, want) || size != tok.Size() {
				t.Errorf("CLS, SEP and EOS are %v, want %v; size %d, want %d", got, want, size, tok.Size())
			}
			if got := tok.IDs(strings.Join(words, " ")); len(got) != len(words) {
				t.Errorf("%d words became %v", len(words), got)
			}
			const other = "Unlisted words, 42 of them!"
			if got := tok.Decode(tok.IDs(other)); got != other {
				t.Errorf("%q came back as %q", other, got)
			}
		})
	}
}

func TestWriteIsRepeatable(t *testing.T) {
	var written [2]string
	for i := range written {
		dir := t.TempDir()
		if _, err := tokenizertest.Write(dir, "roberta", words); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"vocab.json", "merges.txt"} {
			content, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			written[i] += string(content)
		}
	}
	if written[0] != written[1] {
		t.Error("the files differ")
	}
}

func TestWriteRefusesWordsThatMustSplit(t *testing.T) {
	for _, modelType := range []string{"gpt2", "bert"} {
		for _, word := range []string{"don't", "Q:", "two words", ""} {
			if _, err := tokenizertest.Write(t.TempDir(), modelType, []string{word}); err == nil {
				t.Errorf("%s took %q", modelType, word)
			}
		}
	}
}
