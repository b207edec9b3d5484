package metric

import (
	"context"

	"reask/internal/ranking"
	"reask/models"
	"reask/schemas"
)

func init() {
	models.Register(NDCG{})
	models.Register(DerivedNDCG{})
}

// NDCG is trec_eval's nDCG of the first ten passages. A judged turn with no results scores 0.
type NDCG struct{}

// Kind implements models.Spec.
func (NDCG) Kind() models.Kind {
	return models.Kind{Name: schemas.NDCGMetric, Version: 1, Free: true, Ranks: true}
}

// OpenMetric implements models.MetricSpec.
func (n NDCG) OpenMetric(models.Env) (models.Metric, error) { return n, nil }

// Counts implements models.Metric.
func (NDCG) Counts(turn schemas.Turn) bool { return len(turn.Judgements) > 0 }

// Score implements models.Metric.
func (NDCG) Score(_ context.Context, questions []schemas.Question, outputs []schemas.Output) ([]models.Grade, error) {
	return models.GradeEach(questions, outputs, func(turn schemas.Turn, output schemas.Output) models.Grade {
		return models.Grade{Score: ranking.NDCG(output.Ranked(), turn.Judgements, 10)}
	})
}

// Summarise implements models.Summariser. It adds the other usual measures of a search.
func (n NDCG) Summarise(turns []schemas.Turn, predictions []schemas.Prediction, summary *schemas.Summary) {
	summary.Metrics = map[string]float64{}
	for i, turn := range turns {
		if !n.Counts(turn) {
			continue
		}
		for name, score := range ranking.Metrics(predictions[i].Output().Ranked(), turn.Judgements) {
			summary.Metrics[name] += score
		}
	}
	for name := range summary.Metrics {
		summary.Metrics[name] /= float64(summary.Scored)
	}
}

// DerivedNDCG is NDCG under a name which says that the judgements were derived from answers.
type DerivedNDCG struct{ NDCG }

// Kind implements models.Spec.
func (DerivedNDCG) Kind() models.Kind {
	return models.Kind{Name: schemas.DerivedNDCGMetric, Version: 1, Free: true, Ranks: true}
}
