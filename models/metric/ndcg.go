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

// NewTally implements models.Summariser. It adds the other usual measures of a search.
func (n NDCG) NewTally() models.Tally {
	return newSearchTally(n, func(turn schemas.Turn, output schemas.Output) map[string]float64 {
		return ranking.Metrics(output.Ranked(), turn.Judgements)
	})
}

// searchTally averages some measures over the turns that a metric counts.
type searchTally struct {
	metric  models.MetricSpec
	measure func(schemas.Turn, schemas.Output) map[string]float64
	sums    map[string]float64
}

func newSearchTally(by models.MetricSpec, measure func(schemas.Turn, schemas.Output) map[string]float64) searchTally {
	return searchTally{by, measure, map[string]float64{}}
}

func (t searchTally) Add(turns []schemas.Turn, predictions []schemas.Prediction) {
	for i, turn := range turns {
		if !t.metric.Counts(turn) {
			continue
		}
		for name, score := range t.measure(turn, predictions[i].Output()) {
			t.sums[name] += score
		}
	}
}

func (t searchTally) Summarise(summary *schemas.Summary) {
	summary.Metrics = map[string]float64{}
	for name, sum := range t.sums {
		summary.Metrics[name] = sum / float64(summary.Scored)
	}
}

// DerivedNDCG is NDCG under a name which says that the judgements were derived from answers.
type DerivedNDCG struct{ NDCG }

// Kind implements models.Spec.
func (DerivedNDCG) Kind() models.Kind {
	return models.Kind{Name: schemas.DerivedNDCGMetric, Version: 1, Free: true, Ranks: true}
}
