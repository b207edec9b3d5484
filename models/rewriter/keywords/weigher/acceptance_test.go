//go:build acceptance

package weigher_test

import (
	"testing"

	"reask/internal/source"
	"reask/models/rewriter/keywords/weigher"
	"reask/schemas"
)

func TestAcceptanceItLearnsChineseAndGermanWithAMultilingualEncoder(t *testing.T) {
	chinese := language{
		"请介绍一下 %s。", "它从 %s 出发，经过 %s 到达 %s。",
		[2]string{"它有多少年了？", "那里的水有多深？"},
	}
	model, err := source.FindModel(t.Context(), ".", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
	must(t, err)
	must(t, model.Fetch(t.Context(), nil))
	encoder := &weigher.Encoder{Dir: model.Dir, Encoding: schemas.Encoding{Layers: 2, Tokens: 64}}
	for _, l := range []language{chinese, german} {
		checkLearns(t, l, encoder, newJob(t, 15, schemas.DefaultRankingTraining(true).LearningRate))
	}
}
