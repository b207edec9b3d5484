package transforms

import (
	"slices"

	"reask/internal/ranking"
	"reask/internal/store"
	"reask/models"
	"reask/models/metric"
	"reask/schemas"
	"reask/transforms/stage"
)

// Scoring is the metric among the settings of a task.
type Scoring struct {
	Stored models.Stored[models.MetricSpec] `json:"metric,omitzero"`
}

func scoringBy(metric models.MetricSpec) Scoring { return Scoring{models.Store(metric)} }

// Metric returns the task's metric. That is F1 where it names none, as the stages of earlier releases do not.
func (s Scoring) Metric() models.MetricSpec {
	if s.Stored.Spec == nil {
		return metric.F1{}
	}
	return s.Stored.Spec
}

func (s Scoring) open(w *stage.Work) (models.Metric, error) {
	return s.Metric().OpenMetric(w.Env(schemas.JudgeRole))
}

// rewardable counts and leaves out the questions on which a search has nothing to find.
// They would earn the same whatever a rewriter asked.
func (s Scoring) rewardable(w *stage.Work, questions []schemas.Question) []schemas.Question {
	if !s.Metric().Kind().Ranks {
		return questions
	}
	all := len(questions)
	questions = slices.DeleteFunc(questions, func(q schemas.Question) bool {
		return len(q.Judgements) == 0 || q.IsPooled && len(ranking.Relevant(q.Judgements)) == 0
	})
	w.Count("turns have no judgement, and earn no reward", all-len(questions))
	return questions
}

// renames reports whether columns of scores have their other names, which do not speak of F1.
func (s Scoring) renames() bool { return !schemas.ScoresAnswers(s.Metric().Kind().Name) }

// writeScored writes a table whose columns of scores are named as suits the metric.
func writeScored[Row any](w *stage.Work, name string, rows []Row, scoring Scoring) error {
	if scoring.renames() {
		return store.WriteRenamed(w.Out(name), rows)
	}
	return stage.Write(w, name, rows)
}
