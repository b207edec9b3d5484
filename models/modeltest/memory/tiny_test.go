package memory

import (
	"fmt"
	"strings"
	"testing"

	"reask/internal/seeded"
	"reask/models/modeltest/tiny"
	"reask/schemas"
)

func TestTinyTrainingHoldsMemoryFlat(t *testing.T) {
	eachTrainer(t, func(t *testing.T) trial {
		words := strings.Fields("who what kite drum flew fell over under river town")
		r := seeded.Stream(1)
		text := func(most int) string { // lengths vary, as shapes that change are what fragments memory
			parts := make([]string, 1+r.IntN(most))
			for i := range parts {
				parts[i] = words[r.IntN(len(words))]
			}
			return strings.Join(parts, " ")
		}
		var questions []schemas.Question
		for i := range 400 {
			answer := text(3)
			questions = append(questions, schemas.Question{Turn: schemas.Turn{
				ID: fmt.Sprint(i), Format: schemas.Dialogues, Passage: text(20) + " " + answer + " " + text(20),
				Question: text(8), Rewrite: text(10), Answer: answer, References: []string{answer}, Start: -1, End: -1,
			}})
		}
		return trial{
			reader:    tiny.Folder(t, tiny.Spec{Type: "roberta", Words: words, SpanHead: true}),
			rewriter:  tiny.Folder(t, tiny.Spec{Type: "gpt2", Words: words}),
			questions: questions, precision: "auto", batch: 4, rewriteTokens: 6, from: 50, to: 500,
		}
	})
}
