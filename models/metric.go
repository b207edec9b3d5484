package models

import (
	"context"
	"fmt"

	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/schemas"
)

// Metric scores outputs. Rewards, the choice of checkpoints, sweeps, verdicts and gates all use the same metric.
type Metric interface {
	// Counts reports whether the metric can score a turn. That must not depend on any output.
	Counts(turn schemas.Turn) bool
	// Score grades an output for each question.
	Score(ctx context.Context, questions []schemas.Question, outputs []schemas.Output) ([]Grade, error)
}

// MetricSpec opens as a Metric. The name of its Kind is the metric's name in results.
type MetricSpec interface {
	Spec
	Counts(turn schemas.Turn) bool
	OpenMetric(env Env) (Metric, error)
}

// Summariser is a MetricSpec that has more to say about a test than its mean score.
type Summariser interface {
	// NewTally returns an empty tally for one test.
	NewTally() Tally
}

// Tally gathers a test's turns in batches of whole dialogues, since a test may not fit into memory.
type Tally interface {
	// Add gets the turns that did not fail, with a prediction for each.
	Add(turns []schemas.Turn, predictions []schemas.Prediction)
	// Summarise completes a summary that has its Score and its count of Scored turns.
	Summarise(summary *schemas.Summary)
}

// Grade is what a metric made of an output.
type Grade struct {
	Score  float64 // from 0 to 1
	Exact  float64 // an answer's exact match, from 0 to 1
	Failed bool    // a judge gave no usable reply, so the turn has no score
}

// GradeEach is Score for a metric that grades each turn alone and cannot fail.
func GradeEach(
	questions []schemas.Question, outputs []schemas.Output, grade func(schemas.Turn, schemas.Output) Grade,
) ([]Grade, error) {
	grades := make([]Grade, len(questions))
	parallel.Each(len(questions), func(i int) { grades[i] = grade(questions[i].Turn, outputs[i]) })
	return grades, nil
}

// Score returns the row of scores for each question's prediction.
func Score(
	ctx context.Context, metric Metric, questions []schemas.Question, predictions []schemas.Prediction,
) ([]schemas.Score, error) {
	outputs := parallel.Map(predictions, schemas.Prediction.Output)
	grades, err := metric.Score(ctx, questions, outputs)
	if err != nil {
		return nil, err
	}
	if len(grades) != len(questions) {
		return nil, fmt.Errorf("the metric gave %d grades for %d turns: it must give one for each",
			len(grades), len(questions))
	}
	rows := make([]schemas.Score, len(questions))
	parallel.Each(len(rows), func(i int) {
		row := schemas.Score{Prediction: predictions[i], Score: 100 * grades[i].Score, EM: 100 * grades[i].Exact}
		row.HitScores, row.HitTexts = nil, nil // which the stage of the search keeps
		row.Counted = metric.Counts(questions[i].Turn)
		row.Copied = metrics.IsCopy(predictions[i])
		if grades[i].Failed || outputs[i].Failed() {
			row.Fail()
		}
		rows[i] = row
	})
	for _, row := range rows {
		if !(0 <= row.Score && row.Score <= 100) {
			return nil, fmt.Errorf("the metric gave turn %.40q a score of %v: it must be from 0 to 1",
				row.ID, row.Score/100)
		}
	}
	return rows, nil
}
