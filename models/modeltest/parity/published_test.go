//go:build acceptance

package parity_test

import (
	"fmt"
	"math"
	"path"
	"slices"
	"testing"

	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/hub"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/nn/encoder"
	"reask/models/nn/tokenizer"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

func fetch(t *testing.T, name string) string {
	t.Helper()
	model, err := hub.Resolve(t.Context(), name)
	must(t, err)
	dir, err := hub.Fetch(t.Context(), model, nil)
	must(t, err)
	return dir
}

// realQuestions gives the second question of two dialogues each of CoQA and QuAC.
func realQuestions(t *testing.T) (questions []schemas.Question) {
	for _, name := range []string{"coqa/dev.sample.json", "quac/val.whole50.json"} {
		dialogues, err := datasets.Read(datasetstest.Path(t, name), "")
		must(t, err)
		questions = append(questions, schemas.Questions(dialogues[0])[1], schemas.Questions(dialogues[1])[1])
	}
	return questions
}

// realPrompts lays the questions out much as a rewriter does.
func realPrompts(t *testing.T, dir string) (prompts [][]int) {
	tok, err := tokenizer.Load(dir)
	must(t, err)
	for _, q := range realQuestions(t) {
		before := q.History[0]
		prompt := fmt.Sprintf("Q: %s\nA: %s\nQuestion: %s\nRewrite:", before.Question, before.Answer, q.Question)
		prompts = append(prompts, tok.IDs(prompt))
	}
	return prompts
}

func TestParityOfPublishedReaders(t *testing.T) {
	for _, name := range []string{"deepset/roberta-base-squad2", "distilbert/distilbert-base-cased-distilled-squad"} {
		t.Run(path.Base(name), func(t *testing.T) {
			dir := fetch(t, name)
			tok, err := tokenizer.Load(dir)
			must(t, err)
			config, err := encoder.ReadConfig(dir)
			must(t, err)
			var b batch
			for i, q := range realQuestions(t) {
				// Lengths differ, and the last passage reaches the model's last position if it can.
				question, passage := tok.IDs(q.Question), tok.IDs(q.Passage)
				room := config.MaxTokens()*(i+1)/4 - len(config.Pair(tok, question, nil).IDs)
				input := config.Pair(tok, question, passage[:min(len(passage), room)])
				b.sequences, b.seconds = append(b.sequences, input.IDs), append(b.seconds, input.Second)
			}
			ours, _ := open(t, dir, config.ModelType)
			matchLogits(t, ours, dir, b, 1e-3)
		})
	}
}

func TestParityOfPublishedGPT2(t *testing.T) {
	dir := fetch(t, "openai-community/gpt2")
	prompts := realPrompts(t, dir)
	t.Run("logits", func(t *testing.T) {
		ours, _ := open(t, dir, "gpt2")
		// These logits lie near -100, and a CPU's order of summation moves them by up to 1e-5 of that.
		matchLogits(t, ours, dir, batch{sequences: prompts}, 2e-3)
	})
	t.Run("text", func(t *testing.T) {
		matchPublishedTexts(t, dir, prompts, 50256)
	})
}

func TestParityOfPublishedSmolLM2(t *testing.T) {
	dir := fetch(t, "HuggingFaceTB/SmolLM2-135M-Instruct")
	settings, _, err := rewriter.Describe(dir)
	must(t, err)
	settings.Prompt.Examples = settings.Prompt.Examples[:1]
	var prompts [][]int
	withRewriter(t, dir, settings, func(r *rewriter.Rewriter) error {
		for _, q := range realQuestions(t) {
			prompts = append(prompts, r.Prompt(q.Query()))
		}
		return nil
	})
	model, weights := tiny.Writer(t, dir, torch.Reference)
	tiny.Do(t, func() { weights.Freeze() })
	matchLogits(t, func(b batch) *torch.Tensor {
		states, _ := model.States(b.examples(), 0)
		return model.Logits(states)
	}, dir, batch{sequences: prompts}, 1e-3)

	const end = 2
	ways := []way{{1, 0, 24, 1, 1}}
	var want [][][]int
	parity.Ask(t, "generate", parity.Arguments{"folder": dir, "prompts": prompts, "end": end, "ways": ways}, &want)
	matchTexts(t, model, prompts, end, ways, want)
}

func matchPublishedTexts(t *testing.T, dir string, prompts [][]int, end int) {
	model, _ := tiny.Writer(t, dir, torch.Reference)
	ways := []way{{1, 0, 16, 1, 1}, {5, 3, 16, 1.1, 1}, {5, 3, 16, 1, 0.5}}
	var want [][][]int
	parity.Ask(t, "generate", parity.Arguments{"folder": dir, "prompts": prompts, "end": end, "ways": ways}, &want)
	matchTexts(t, model, prompts, end, ways, want)
}

func TestParityOfPublishedT5(t *testing.T) {
	for _, name := range []string{"google-t5/t5-small", "google/flan-t5-small"} {
		t.Run(path.Base(name), func(t *testing.T) {
			dir := fetch(t, name)
			tok, err := tokenizer.Load(dir)
			must(t, err)
			prompts := realPrompts(t, dir)
			// The passage reaches past the furthest distance that T5 tells apart.
			b := batch{append(slices.Clip(prompts), tok.IDs(realQuestions(t)[0].Passage)[:160]), []int{0, 3, 9, 0, 10}}
			ours, _ := open(t, dir, "t5")
			matchLogits(t, ours, dir, b, 1e-3)
			for i := range prompts {
				prompts[i] = append(prompts[i], t5End)
			}
			matchPublishedTexts(t, dir, prompts, t5End)
			matchSaved(t, "t5", dir, saveRewriter(t, dir))

			resaved := t.TempDir() // transformers 5 writes another config.json
			parity.Ask(t, "resave", parity.Arguments{"folder": dir, "out": resaved}, new(any))
			ours, _ = open(t, resaved, "t5")
			matchLogits(t, ours, dir, randomBatch(9, 20), 1e-3)
		})
	}
}

func TestParityOfThePublishedClassifier(t *testing.T) {
	dir := fetch(t, "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
	rows, err := datasets.Read(datasetstest.Path(t, "sentiment/sst2.dev.tsv"), "")
	must(t, err)
	var texts []string
	for _, row := range rows {
		texts = append(texts, row[0].Question)
	}
	var want [][]float32
	parity.Ask(t, "classify", parity.Arguments{"folder": dir, "texts": texts}, &want)
	got, right := classify(t, dir, texts), 0
	for i, logits := range got {
		if (logits[1] > logits[0]) == (rows[i][0].Answer == "1") {
			right++
		}
	}
	distance := parity.Distance(slices.Concat(got...), slices.Concat(want...))
	t.Logf("%d of %d are right; logits differ by at most %.2g", right, len(rows), distance)
	if right != 794 || len(rows) != 872 || !(distance < 1e-3) {
		t.Error("want 794 of 872, and at most 0.001")
	}
}

// Rounding logits of about -100 to bf16 would alone cost a mean of some 0.1 nats.
func TestParityOfBF16WithFP32(t *testing.T) {
	dir := fetch(t, "distilbert/distilgpt2")
	examples := batch{sequences: realPrompts(t, dir)}.examples()
	logProbs := func(precision torch.DType) (chosen []float32) {
		model, _ := tiny.Writer(t, dir, torch.Backend{Device: torch.CPU, Precision: precision})
		tiny.Do(t, func() { chosen = targetLogProbs(model, examples) })
		return chosen
	}
	exact, rounded := logProbs(torch.Float32), logProbs(torch.BFloat16)
	mean := 0.0
	for i := range exact {
		mean += math.Abs(float64(exact[i]-rounded[i])) / float64(len(exact))
	}
	t.Logf("%d log-probabilities differ by %.2g on average and %.2g at most",
		len(exact), mean, parity.Distance(exact, rounded))
	if !(mean < 0.05) {
		t.Error("want a mean below 0.05")
	}
}

func targetLogProbs(model decode.Model, examples []decode.Example) []float32 {
	states, targets := model.States(examples, 0)
	return model.Logits(states).LogSoftmax().Pick(targets).Floats()
}
