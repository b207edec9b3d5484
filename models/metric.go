package models

import (
	"context"
	"slices"

	"reask/internal/metrics"
	"reask/schemas"
)

// AnswerMetric is a Metric of answers, which also gives the figures that papers on question answering report.
type AnswerMetric interface {
	Metric
	// ExactMatch is from 0 to 1.
	ExactMatch(turn schemas.Turn, output schemas.Output) float64
	// Summarise takes an answer for each turn, by its id.
	Summarise(dialogues []schemas.Dialogue, answers map[string]string) schemas.AnswerScores
	// Abstention is nil where nothing can abstain.
	Abstention(turns []schemas.Turn, predictions []schemas.Prediction) *schemas.Abstention
}

// Judge is a Metric that asks a model. Its own Score says only whether a turn counts.
type Judge interface {
	Metric
	OpenJudge(env Env) (Grader, error)
}

// Grader is a Judge that is open.
type Grader interface {
	Metric
	// Grade grades an output for each question.
	Grade(ctx context.Context, questions []schemas.Question, outputs []schemas.Output) ([]Grade, error)
}

// Grade is what a judge made of an output.
type Grade struct {
	Score  float64 // from 0 to 1
	Failed bool    // the judge gave no usable reply, so the turn has no score
}

// Score gives a prediction's row of scores.
func Score(metric Metric, turn schemas.Turn, prediction schemas.Prediction) schemas.Score {
	score, counted := metric.Score(turn, prediction.Output())
	row := schemas.Score{Prediction: prediction, Score: 100 * score, Counted: counted}
	row.Copied = metrics.IsCopy(prediction)
	if answers, ok := metric.(AnswerMetric); ok {
		row.EM = 100 * answers.ExactMatch(turn, prediction.Output())
	}
	if prediction.Output().Failed() {
		row.Fail()
	}
	return row
}

func init() {
	Register(F1{})
	Register(Accuracy{})
}

// F1 is the overlap of an answer's words with the references, by each data set's official rule.
type F1 struct{}

// Kind implements Spec.
func (F1) Kind() (string, int) { return schemas.F1Metric, 1 }

// Score implements Metric.
func (F1) Score(turn schemas.Turn, output schemas.Output) (float64, bool) {
	score := metrics.ScoreTurn(turn, output.Text)
	return score.F1, score.Counted
}

// ExactMatch implements AnswerMetric.
func (F1) ExactMatch(turn schemas.Turn, output schemas.Output) float64 {
	return metrics.ScoreTurn(turn, output.Text).EM
}

// Summarise implements AnswerMetric.
func (F1) Summarise(dialogues []schemas.Dialogue, answers map[string]string) schemas.AnswerScores {
	return metrics.Score(dialogues, answers)
}

// Abstention implements AnswerMetric.
func (F1) Abstention(turns []schemas.Turn, predictions []schemas.Prediction) *schemas.Abstention {
	return metrics.MeasureAbstention(turns, predictions)
}

// Accuracy is the share of outputs that are the turn's answer, character for character.
type Accuracy struct{}

// Kind implements Spec.
func (Accuracy) Kind() (string, int) { return schemas.AccuracyMetric, 1 }

// Score implements Metric.
func (a Accuracy) Score(turn schemas.Turn, output schemas.Output) (float64, bool) {
	return a.ExactMatch(turn, output), true
}

// ExactMatch implements AnswerMetric.
func (Accuracy) ExactMatch(turn schemas.Turn, output schemas.Output) float64 {
	if output.Text == turn.Answer {
		return 1
	}
	return 0
}

// Summarise implements AnswerMetric.
func (a Accuracy) Summarise(dialogues []schemas.Dialogue, answers map[string]string) schemas.AnswerScores {
	turns := slices.Concat(dialogues...)
	right := 0.0
	for _, turn := range turns {
		right += a.ExactMatch(turn, schemas.Output{Text: answers[turn.ID]})
	}
	accuracy := 100 * right / float64(len(turns))
	return schemas.AnswerScores{F1: accuracy, EM: accuracy, Questions: len(turns)}
}

// Abstention implements AnswerMetric.
func (Accuracy) Abstention([]schemas.Turn, []schemas.Prediction) *schemas.Abstention { return nil }
