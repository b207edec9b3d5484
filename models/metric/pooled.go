package metric

import (
	"context"

	"reask/internal/pooling"
	"reask/models"
	"reask/schemas"
)

func init() {
	models.Register(JudgedNDCG{})
	models.Register(LabelledNDCG{})
}

// JudgedNDCG is the nDCG of the first five passages, by a judge's grades of the turn's pool.
// A turn with nothing relevant scores 0. A turn on which one of those passages has no grade has no score.
type JudgedNDCG struct{}

// Kind implements models.Spec.
func (JudgedNDCG) Kind() models.Kind {
	return models.Kind{Name: schemas.JudgedNDCGMetric, Version: 1, Free: true, Ranks: true}
}

// OpenMetric implements models.MetricSpec.
func (n JudgedNDCG) OpenMetric(models.Env) (models.Metric, error) { return n, nil }

// Counts implements models.Metric.
func (JudgedNDCG) Counts(turn schemas.Turn) bool { return turn.IsPooled }

// Score implements models.Metric.
func (JudgedNDCG) Score(
	_ context.Context, questions []schemas.Question, outputs []schemas.Output,
) ([]models.Grade, error) {
	return models.GradeEach(questions, outputs, func(turn schemas.Turn, output schemas.Output) models.Grade {
		measures, graded := pooling.Measure(turn.Pool, pooling.Entries(turn.Pool, output))
		return models.Grade{Score: measures.NDCG, Failed: !graded}
	})
}

// NewTally implements models.Summariser. It gives no measure that would need a grade below the first five.
func (n JudgedNDCG) NewTally() models.Tally {
	return newSearchTally(n, func(turn schemas.Turn, output schemas.Output) map[string]float64 {
		measures, _ := pooling.Measure(turn.Pool, pooling.Entries(turn.Pool, output))
		return map[string]float64{
			"ndcg@5":   100 * measures.NDCG,
			"recall@5": 100 * measures.Recall,
			"mrr@5":    100 * measures.MRR,
		}
	})
}

// LabelledNDCG is JudgedNDCG under a name which says that people gave the grades.
type LabelledNDCG struct{ JudgedNDCG }

// Kind implements models.Spec.
func (LabelledNDCG) Kind() models.Kind {
	return models.Kind{Name: schemas.LabelledNDCGMetric, Version: 1, Free: true, Ranks: true}
}
