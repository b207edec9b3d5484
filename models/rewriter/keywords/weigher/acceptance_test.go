//go:build acceptance

package weigher_test

import (
	"testing"

	"reask/internal/source"
	"reask/models/rewriter/keywords/weigher"
	"reask/schemas"
)

func TestAcceptanceItLearnsChineseAndGermanWithAMultilingualEncoder(t *testing.T) {
	chinese := language{"请介绍一下这艘船 %s。", "它从 %s 出发，经过 %s 到达 %s。", [4]string{
		"这艘船有多少年了？", "第一个港口有多少年了？", "第二个港口有多少年了？", "最后的港口有多少年了？",
	}}
	model, err := source.FindModel(t.Context(), ".", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
	must(t, err)
	must(t, model.Fetch(t.Context(), nil))
	encoder := &weigher.Encoder{Dir: model.Dir, Encoding: schemas.Encoding{Layers: 2, Tokens: 64}}
	for _, l := range []language{chinese, german} {
		checkLearns(t, l, encoder, newJob(t, 12, schemas.DefaultRankingTraining(true).LearningRate))
	}
}
