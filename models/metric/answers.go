// Package metric has the metrics that need no model: F1 and accuracy for answers, and nDCG for searches.
// Each is its own spec.
package metric

import (
	"context"

	"reask/internal/metrics"
	"reask/models"
	"reask/schemas"
)

func init() {
	models.Register(F1{})
	models.Register(Accuracy{})
}

// F1 is the overlap of an answer's words with the references, by each data set's official rule.
type F1 struct{}

// Kind implements models.Spec.
func (F1) Kind() models.Kind { return models.Kind{Name: schemas.F1Metric, Version: 1, Free: true} }

// OpenMetric implements models.MetricSpec.
func (f F1) OpenMetric(models.Env) (models.Metric, error) { return f, nil }

// Counts implements models.Metric.
func (F1) Counts(turn schemas.Turn) bool { return metrics.ScoreTurn(turn, "").Counted }

// Score implements models.Metric.
func (F1) Score(_ context.Context, questions []schemas.Question, outputs []schemas.Output) ([]models.Grade, error) {
	return models.GradeEach(questions, outputs, func(turn schemas.Turn, output schemas.Output) models.Grade {
		score := metrics.ScoreTurn(turn, output.Text)
		return models.Grade{Score: score.F1, Exact: score.EM}
	})
}

// NewTally implements models.Summariser.
func (F1) NewTally() models.Tally { return &answerTally{} }

// answerTally gives the official scorers' figures, and says how often the reader abstains.
type answerTally struct {
	answers    metrics.AnswerTally
	abstention metrics.AbstentionTally
}

func (t *answerTally) Add(turns []schemas.Turn, predictions []schemas.Prediction) {
	t.answers.Add(schemas.Group(turns), schemas.AnswersOf(predictions))
	for i, turn := range turns {
		t.abstention.Add(turn, predictions[i].Prediction)
	}
}

func (t *answerTally) Summarise(summary *schemas.Summary) {
	summary.Answers = new(t.answers.Scores())
	summary.Abstention = t.abstention.Abstention()
}

// Accuracy is the share of outputs that are the turn's answer, character for character.
type Accuracy struct{}

// Kind implements models.Spec.
func (Accuracy) Kind() models.Kind {
	return models.Kind{Name: schemas.AccuracyMetric, Version: 1, Free: true}
}

// OpenMetric implements models.MetricSpec.
func (a Accuracy) OpenMetric(models.Env) (models.Metric, error) { return a, nil }

// Counts implements models.Metric.
func (Accuracy) Counts(schemas.Turn) bool { return true }

// Score implements models.Metric.
func (Accuracy) Score(
	_ context.Context, questions []schemas.Question, outputs []schemas.Output,
) ([]models.Grade, error) {
	return models.GradeEach(questions, outputs, func(turn schemas.Turn, output schemas.Output) models.Grade {
		if output.Text == turn.Answer {
			return models.Grade{Score: 1, Exact: 1}
		}
		return models.Grade{}
	})
}

// NewTally implements models.Summariser.
func (Accuracy) NewTally() models.Tally { return &labelTally{} }

type labelTally struct{ texts int }

func (t *labelTally) Add(turns []schemas.Turn, _ []schemas.Prediction) { t.texts += len(turns) }

// Summarise gives the accuracy as F1 too, since that is the micro-averaged F1 of labels.
func (t *labelTally) Summarise(summary *schemas.Summary) {
	summary.Answers = &schemas.AnswerScores{F1: *summary.Score, EM: *summary.Score, Questions: t.texts}
}
