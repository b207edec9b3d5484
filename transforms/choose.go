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
	for _, v := range variants {
		task.Variants = append(task.Variants, v.Spec)
		s.addChoosing(inputs, v.Scores)
		chosen.positions = min(chosen.positions, v.positions)
		if v.Model.Teacher != chosen.Model.Teacher { // it is not known until one is chosen
			chosen.Model.Teacher = ""
		}
	}
	chosen.Spec.Swept = rewriter.Differing(task.Variants)
	output := s.Add(task, inputs)
	return s.record(chosen.trainedAs(s, output), output, Trained{})
}

// addChoosing enters scores as the next numbered inputs of a stage that chooses.
func (s Scope) addChoosing(inputs stage.Inputs, all ...Scores) {
	for _, scores := range all {
		if scores.On.Part == schemas.TestPart {
			s.Failf("sweep", "test data must not choose a model: score the variants on validation data")
		}
		inputs[schemas.Numbered(schemas.ScoresInput, len(inputs))] = scores.Ref
	}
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
	choice, err := choose(w, len(t.Variants), 1)
	if err != nil {
		return err
	}
	if err := copyConfigured(w, t.Variants[choice.Winner]); err != nil {
		return err
	}
	return store.WriteJSON(w.Out(schemas.ChoiceFile), choice)
}

// choose goes by each variant's mean score over so many data sets.
func choose(w *stage.Work, variants, sets int) (schemas.Choice, error) {
	choice := schemas.Choice{Scores: make([]float64, variants), Unusable: make([]bool, variants)}
	for i := range variants {
		for set := range sets {
			var summary schemas.Summary
			role := schemas.Numbered(schemas.ScoresInput, i*sets+set)
			if err := store.ReadJSON(w.In(role, schemas.SummaryFile), &summary); err != nil {
				return choice, err
			}
			choice.Scores[i] += summary.Mean() / float64(sets)
			unusable := summary.Unusable() || schemas.TooManyFailed(summary.Failed, summary.Scored)
			choice.Unusable[i] = choice.Unusable[i] || unusable
		}
		if beatsWinner(choice, i) {
			choice.Winner = i
		}
	}
	return choice, nil
}

func beatsWinner(c schemas.Choice, variant int) bool {
	if c.Unusable[variant] != c.Unusable[c.Winner] {
		return !c.Unusable[variant]
	}
	return metrics.Beats(c.Scores[variant], c.Scores[c.Winner])
}
