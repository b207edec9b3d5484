//go:build acceptance

package tokenizer_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/hub"
	"reask/models/nn/tokenizer"
	"reask/models/nn/tokenizer/tokenizertest"
)

func TestParityOfPublishedTokenizers(t *testing.T) {
	texts := slices.Concat(realTexts(t), awkwardTexts(t), randomTexts(2000))
	names := []string{
		"openai-community/gpt2",
		"deepset/roberta-base-squad2",
		"distilbert/distilbert-base-cased-distilled-squad",
		"distilbert/distilbert-base-uncased",
		"google-t5/t5-small",
		"google/flan-t5-small",
	}
	comparePublished(t, names, texts)
}

func TestParityOfChatAndMultilingualTokenizers(t *testing.T) {
	names := []string{
		smolLM,
		"sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
		"FacebookAI/xlm-roberta-base",
	}
	comparePublished(t, names, slices.Concat(awkwardTexts(t), multilingualTexts, randomTexts(2000)))
}

var multilingualTexts = []string{
	"Wann verließ der Wärter den Leuchtturm? Größenmaßstäbe änderten sich 1999.",
	"Người gác hải đăng rời đi khi nào?", "ผู้ดูแลประภาคารออกไปเมื่อไร", "متى غادر الحارسُ المنارة؟ ٢٠٢٤",
	"מתי עזב השומר?", "रखवाला कब गया? क्षत्रिय", "灯塔看守人何时离开？２０２４年，ＡＢＣ ｶﾀｶﾅ", "등대지기는 언제 떠났습니까?",
	"Когда ушёл смотритель?", "Πότε έφυγε;", "ጠባቂው መቼ ሄደ?", "Steps:\n\n1. go  2. stay\t\t3 ½ ²", "a\x04b \x1d c",
}

const smolLM = "HuggingFaceTB/SmolLM2-135M-Instruct"

func fetch(t *testing.T, name string) (dir string) {
	model, err := hub.Resolve(t.Context(), name)
	must(t, err)
	dir, err = hub.FetchSettings(t.Context(), model)
	must(t, err)
	return dir
}

// comparePublished also reads the last model from SentencePiece's own file, which is all that many checkpoints have.
func comparePublished(t *testing.T, names, texts []string) {
	var dirs []string
	for _, name := range names {
		dirs = append(dirs, fetch(t, name))
	}
	last, bare := dirs[len(dirs)-1], t.TempDir()
	must(t, tokenizer.Copy(last, bare))
	must(t, os.Remove(filepath.Join(bare, "tokenizer.json")))
	write(t, filepath.Join(bare, "config.json"), read(t, filepath.Join(last, "config.json")))
	ours, whole := load(t, bare), load(t, last)
	for _, text := range texts {
		if got, want := ours.IDs(text), whole.IDs(text); !slices.Equal(got, want) || ours.Size() != whole.Size() {
			t.Fatalf("SentencePiece's file makes %v of %+q, and tokenizer.json %v", got, text, want)
		}
	}
	compare(t, names, dirs, texts)
}

// The folders are copies, so this also shows that transformers reads what Copy
// and tokenizertest write.
func TestParityOfTinyTokenizers(t *testing.T) {
	var names, dirs []string
	add := func(name, from string, config []byte) {
		dir := t.TempDir()
		must(t, tokenizer.Copy(from, dir))
		if config != nil {
			write(t, filepath.Join(dir, "config.json"), string(config))
		}
		names, dirs = append(names, name), append(dirs, dir)
	}
	for _, name := range variantNames(t) {
		dir, v := writeVariant(t, name)
		add(name, dir, v.Files["config.json"])
	}
	for _, modelType := range []string{
		"gpt2", "roberta", "bert", "distilbert", "t5",
		"llama", "qwen2", "qwen3", "xlm-roberta", "electra", "deberta-v2",
	} {
		dir := t.TempDir()
		_, err := tokenizertest.Write(dir, modelType, []string{"the", "keeper", "When", "café"})
		must(t, err)
		add("tokenizertest-"+modelType, dir, fmt.Appendf(nil, `{"model_type": %q}`, modelType))
	}
	compare(t, names, dirs, slices.Concat(awkwardTexts(t), randomTexts(2000)))
}

// realTexts lists every distinct passage and question.
func realTexts(t *testing.T) (texts []string) {
	for _, name := range []string{
		"coqa/dev.rebuilt.json", "coqa/dev.sample.json", "coqa/train.sample.json",
		"quac/train.merged.json", "quac/train.5pct.json", "quac/val.rebuilt.json", "quac/val.whole50.json",
		"doqa/cooking.json",
	} {
		dialogues, err := datasets.Read(datasetstest.Path(t, name), "")
		must(t, err)
		for _, dialogue := range dialogues {
			texts = append(texts, dialogue[0].Passage)
			for _, turn := range dialogue {
				texts = append(texts, turn.Question)
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// ask runs tokens.py, which gives one answer for each folder.
func ask(t *testing.T, question any, args ...string) *json.Decoder {
	input, err := json.Marshal(question)
	must(t, err)
	scripts := filepath.Join(datasetstest.Root(t), "bench", "reference")
	args = append([]string{filepath.Join(scripts, "tokens.py")}, args...)
	python := exec.CommandContext(t.Context(), filepath.Join(scripts, "python.sh"), args...)
	python.Stdin, python.Stderr = bytes.NewReader(input), t.Output()
	output, err := python.Output()
	must(t, err)
	return json.NewDecoder(bytes.NewReader(output))
}

func compare(t *testing.T, names, dirs, texts []string) {
	answers := ask(t, texts, dirs...)
	for i, name := range names {
		var want reference
		must(t, answers.Decode(&want))
		t.Run(name, func(t *testing.T) {
			want.check(t, load(t, dirs[i]), texts)
			tokens := 0
			for _, c := range want.Cases {
				tokens += len(c.IDs)
			}
			t.Logf("compared %d texts, %d tokens", len(texts), tokens)
		})
	}
}
