package transforms

import (
	"context"

	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models/rewriter"
	"reask/schemas"
	"reask/transforms/stage"
)

// Variant is a network with its scores on validation data.
type Variant struct {
	Network
	Scores Scores
}

// Choose ends a sweep: it keeps the network that scored best, or the earliest of those
// that tie. An unusable one wins only if all are.
func Choose(s Scope, variants []Variant) Network {
	if len(variants) == 0 {
		s.Failf("sweep", "it has nothing to choose from")
	}
	if s.Failed() {
		return Network{}
	}
	chosen := variants[0].Network
	var task ChooseTask
	inputs := stage.Inputs{}
	for i, v := range variants {
		if v.Scores.On.Part == schemas.TestPart {
			s.Failf("sweep", "test data must not choose a model: score the variants on validation data")
		}
		task.Variants = append(task.Variants, v.Spec)
		inputs[schemas.Numbered(schemas.ScoresInput, i)] = v.Scores.Ref
		chosen.positions = min(chosen.positions, v.positions)
		if v.Model.Teacher != chosen.Model.Teacher { // it is not known until one is chosen
			chosen.Model.Teacher = ""
		}
	}
	chosen.Spec.Swept = rewriter.Differing(task.Variants)
	output := s.Add(task, inputs)
	return s.record(chosen.trainedAs(s, output), output, Trained{})
}

// ChooseTask is the task of Choose. Each variant's scores are a numbered input.
type ChooseTask struct {
	Variants []rewriter.Spec `json:"variants"`
}

func init() { stage.Register(ChooseTask{}) }

// Kind implements stage.Task.
func (ChooseTask) Kind() (string, int) { return "choose", 1 }

// Run implements stage.Task.
func (t ChooseTask) Run(_ context.Context, w *stage.Work) error {
	var choice schemas.Choice
	for i := range t.Variants {
		var summary schemas.Summary
		role := schemas.Numbered(schemas.ScoresInput, i)
		if err := store.ReadJSON(w.In(role, schemas.SummaryFile), &summary); err != nil {
			return err
		}
		choice.Scores = append(choice.Scores, summary.Mean())
		unusable := summary.Unusable() || schemas.TooManyFailed(summary.Failed, summary.Scored)
		choice.Unusable = append(choice.Unusable, unusable)
		if beatsWinner(choice, i) {
			choice.Winner = i
		}
	}
	if err := copyConfigured(w, t.Variants[choice.Winner]); err != nil {
		return err
	}
	return store.WriteJSON(w.Out(schemas.ChoiceFile), choice)
}

func beatsWinner(c schemas.Choice, variant int) bool {
	if c.Unusable[variant] != c.Unusable[c.Winner] {
		return !c.Unusable[variant]
	}
	return metrics.Beats(c.Scores[variant], c.Scores[c.Winner])
}
