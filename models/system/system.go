// Package system puts a rewriter and a consumer together.
package system

import (
	"cmp"
	"context"
	"slices"

	"reask/models"
	"reask/schemas"
)

// System rewrites questions, and gives them to a consumer. Any part may be nil.
type System struct {
	Rewriter models.Rewriter
	Consumer models.Consumer
	AtOnce   int // questions between two reports of progress; 0 is all
}

// Progress hears how many questions are done.
type Progress func(done, total int)

// Predict puts each question through the system. A rewrite replaces only the
// question itself: the consumer's history stays as it was said.
func (s System) Predict(
	ctx context.Context, questions []schemas.Question, progress Progress,
) ([]schemas.Prediction, error) {
	var predictions []schemas.Prediction
	for chunk := range slices.Chunk(questions, cmp.Or(s.AtOnce, len(questions), 1)) {
		progress(len(predictions), len(questions))
		rows, err := s.rewrite(ctx, chunk)
		if err == nil && s.Consumer != nil {
			err = s.consume(ctx, schemas.Queries(chunk), rows)
		}
		if err != nil {
			return nil, err
		}
		predictions = append(predictions, rows...)
	}
	return predictions, nil
}

// rewrite gives a row for each question, with what the consumer is to be asked.
func (s System) rewrite(ctx context.Context, questions []schemas.Question) ([]schemas.Prediction, error) {
	rows := make([]schemas.Prediction, len(questions))
	if s.Rewriter == nil {
		for i, q := range questions {
			rows[i] = q.Rewritten(q.Question)
		}
		return rows, nil
	}
	queries := schemas.Queries(questions)
	rewrites, err := s.Rewriter.Rewrite(ctx, queries)
	if err := cmp.Or(err, models.OnePerQuery(rewrites, queries)); err != nil {
		return nil, err
	}
	for i, q := range questions {
		rows[i] = q.RewrittenBy(rewrites[i])
	}
	return rows, nil
}

// consume fills in the rows' predictions.
func (s System) consume(ctx context.Context, queries []schemas.Query, rows []schemas.Prediction) error {
	for i, row := range rows {
		queries[i].Question = row.Rewrite
	}
	outputs, err := s.Consumer.Consume(ctx, queries)
	if err := cmp.Or(err, models.OnePerQuery(outputs, queries)); err != nil {
		return err
	}
	for i, output := range outputs {
		rows[i].SetOutput(output)
	}
	return nil
}

// Converse is Predict as in production, where nobody supplies the right answers:
// the rewriter and the consumer both see the system's own earlier ones. It takes all
// first turns, then all second turns, and returns them in the dialogues' order.
func (s System) Converse(
	ctx context.Context, dialogues []schemas.Dialogue, progress Progress,
) ([]schemas.Prediction, error) {
	predictions := make([][]schemas.Prediction, len(dialogues))
	histories := make([][]schemas.Exchange, len(dialogues))
	total := len(slices.Concat(dialogues...))
	for depth, done := 0, 0; done < total; depth++ {
		var questions []schemas.Question
		var owners []int
		for i, dialogue := range dialogues {
			if depth < len(dialogue) {
				questions = append(questions, schemas.Question{Turn: dialogue[depth], History: histories[i]})
				owners = append(owners, i)
			}
		}
		rows, err := s.Predict(ctx, questions, func(more, _ int) { progress(done+more, total) })
		if err != nil {
			return nil, err
		}
		for j, row := range rows {
			said := schemas.Exchange{Question: row.Question, Answer: row.Prediction}
			if row.Output().Failed() { // the next turn must not be told the placeholder as an answer
				said.Answer = questions[j].Format.NoAnswer()
			}
			said.Unanswered = said.Answer == questions[j].Format.NoAnswer()
			predictions[owners[j]] = append(predictions[owners[j]], row)
			histories[owners[j]] = append(histories[owners[j]], said)
		}
		done += len(rows)
	}
	return slices.Concat(predictions...), nil
}
