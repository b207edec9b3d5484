//go:build acceptance

package memory

import (
	"cmp"
	"os"
	"testing"

	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/hub"
	"reask/schemas"
)

// GPT-2 and RoBERTa-base on QuAC. Batches of 4 fill the default batch_tokens
// for the reader, which has the highest peak.
func TestAcceptanceRealTrainingHoldsMemoryFlat(t *testing.T) {
	eachTrainer(t, func(t *testing.T) trial {
		dialogues, err := datasets.Read(datasetstest.Path(t, "quac/train.5pct.json"), "")
		if err != nil {
			t.Fatal(err)
		}
		questions := schemas.Questions(dialogues...)
		for i := range questions {
			questions[i].Rewrite = questions[i].Question
		}
		return trial{
			reader: fetch(t, "deepset/roberta-base-squad2"), rewriter: fetch(t, "openai-community/gpt2"),
			questions: questions, precision: cmp.Or(os.Getenv("REASK_TEST_PRECISION"), "auto"),
			batch: 4, rewriteTokens: 50, from: 5, to: 30,
		}
	})
}

func fetch(t *testing.T, name string) (dir string) {
	model, err := hub.Resolve(t.Context(), name)
	if err == nil {
		dir, err = hub.Fetch(t.Context(), model, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
