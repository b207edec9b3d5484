// Package system puts a rewriter and a reader together.
package system

import (
	"cmp"
	"context"
	"slices"

	"reask/models/reward"
	"reask/schemas"
)

// Reader is whatever answers questions.
type Reader interface {
	Answer(ctx context.Context, questions []schemas.Question) ([]string, error)
}

// System answers questions after rewriting them. Any part may be nil.
type System struct {
	Given    map[string]schemas.Prediction // rows with rewrites, by turn id; the Rewriter takes the other turns
	Rewriter reward.Rewriter
	Reader   Reader
	AtOnce   int // questions between two reports of progress; 0 is all
}

// Predict puts each question through the system. A rewrite replaces only the
// question itself: the reader's history stays as it was said.
func (s System) Predict(ctx context.Context, questions []schemas.Question, progress func(done, total int)) ([]schemas.Prediction, error) {
	var predictions []schemas.Prediction
	for chunk := range slices.Chunk(questions, cmp.Or(s.AtOnce, len(questions), 1)) {
		progress(len(predictions), len(questions))
		rows, err := s.rewrite(ctx, chunk)
		if err == nil && s.Reader != nil {
			err = s.answer(ctx, chunk, rows)
		}
		if err != nil {
			return nil, err
		}
		predictions = append(predictions, rows...)
	}
	return predictions, nil
}

// rewrite gives a row for each question, with what the reader is to be asked.
func (s System) rewrite(ctx context.Context, questions []schemas.Question) ([]schemas.Prediction, error) {
	rows := make([]schemas.Prediction, len(questions))
	var rest []schemas.Question
	var places []int
	for i, q := range questions {
		row, given := s.Given[q.ID]
		if !given {
			row = q.Rewritten(q.Question)
			rest, places = append(rest, q), append(places, i)
		}
		rows[i] = row
	}
	if s.Rewriter == nil {
		return rows, nil
	}
	rewrites, err := s.Rewriter.Rewrite(ctx, rest)
	for i, rewrite := range rewrites {
		rows[places[i]] = rest[i].RewrittenBy(rewrite)
	}
	return rows, err
}

// answer fills in the rows' predictions.
func (s System) answer(ctx context.Context, questions []schemas.Question, rows []schemas.Prediction) error {
	asked := slices.Clone(questions)
	for i, row := range rows {
		asked[i].Question = row.Rewrite
	}
	answers, err := s.Reader.Answer(ctx, asked)
	for i, answer := range answers {
		rows[i].Prediction = answer
	}
	return err
}

// Converse is Predict as in production, where nobody supplies the right answers:
// the rewriter and the reader both see the system's own earlier ones. It takes all
// first turns, then all second turns, and returns them in the dialogues' order.
func (s System) Converse(ctx context.Context, dialogues []schemas.Dialogue, progress func(done, total int)) ([]schemas.Prediction, error) {
	predictions, histories := make([][]schemas.Prediction, len(dialogues)), make([][]schemas.Exchange, len(dialogues))
	total := len(slices.Concat(dialogues...))
	for depth, done := 0, 0; done < total; depth++ {
		var questions []schemas.Question
		var owners []int
		for i, dialogue := range dialogues {
			if depth < len(dialogue) {
				questions, owners = append(questions, schemas.Question{Turn: dialogue[depth], History: histories[i]}), append(owners, i)
			}
		}
		made, err := s.Predict(ctx, questions, func(more, _ int) { progress(done+more, total) })
		if err != nil {
			return nil, err
		}
		for j, p := range made {
			said := schemas.Exchange{Question: p.Question, Answer: p.Prediction, Unanswered: p.Prediction == questions[j].Format.NoAnswer()}
			predictions[owners[j]], histories[owners[j]] = append(predictions[owners[j]], p), append(histories[owners[j]], said)
		}
		done += len(made)
	}
	return slices.Concat(predictions...), nil
}
