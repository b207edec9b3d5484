// Package system puts a rewriter and a reader together.
package system

import (
	"context"
	"slices"

	"reask/models/reward"
	"reask/schemas"
)

// Rewriter is whatever changes questions.
type Rewriter interface {
	Rewrite(ctx context.Context, questions []schemas.Question) ([]string, error)
}

// System answers questions after rewriting them. Either part may be nil.
type System struct {
	Rewriter Rewriter
	Reader   reward.Reader
}

// questionsAtOnce is enough to fill batches, and few enough to show progress.
const questionsAtOnce = 32

// Predict puts each question through the system. A rewrite replaces only the
// question itself: the reader's history stays as it was said.
func (s System) Predict(ctx context.Context, questions []schemas.Question, progress func(done, total int)) ([]schemas.Prediction, error) {
	var predictions []schemas.Prediction
	for chunk := range slices.Chunk(questions, questionsAtOnce) {
		progress(len(predictions), len(questions))
		asked, answers := slices.Clone(chunk), make([]string, len(chunk))
		if s.Rewriter != nil {
			rewrites, err := s.Rewriter.Rewrite(ctx, chunk)
			if err != nil {
				return nil, err
			}
			for i := range asked {
				asked[i].Question = rewrites[i]
			}
		}
		if s.Reader != nil {
			var err error
			if answers, err = s.Reader.Answer(ctx, asked); err != nil {
				return nil, err
			}
		}
		for i, q := range chunk {
			predictions = append(predictions, schemas.Prediction{
				ID: q.ID, DialogueID: q.DialogueID, Number: q.Number,
				Question: q.Question, Rewrite: asked[i].Question, Prediction: answers[i],
			})
		}
	}
	return predictions, nil
}
