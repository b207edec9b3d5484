package transforms

import (
	"cmp"
	"context"

	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models/nn"
)

// Choose ends a sweep: it keeps the rewriter that did best on validation data, or
// the earliest of those that tie. Its inputs are numbered: each variant's
// RewriterInput, and its ScoresInput from Evaluate.
type Choose struct {
	Variants []Rewriter `json:"variants"`
}

// Choice is the content of ChoiceFile.
type Choice struct {
	Winner int       `json:"winner"` // from 0
	Scores []float64 `json:"scores"` // F1, or BLEU where the rewrites were scored
}

func init() { register(Choose{}) }

// Kind implements Task.
func (Choose) Kind() (string, int) { return "choose", 1 }

func (c Choose) run(_ context.Context, w *work) error {
	var choice Choice
	for i := range c.Variants {
		var summary Summary
		if err := store.ReadJSON(w.in(Numbered(ScoresInput, i), SummaryFile), &summary); err != nil {
			return err
		}
		if summary.Answers != nil {
			choice.Scores = append(choice.Scores, summary.Answers.F1)
		} else {
			choice.Scores = append(choice.Scores, summary.Rewrites.BLEU)
		}
		if metrics.Beats(choice.Scores[i], choice.Scores[choice.Winner]) {
			choice.Winner = i
		}
	}
	winner, err := w.model(Numbered(RewriterInput, choice.Winner))
	if err != nil {
		return err
	}
	settings, err := c.Variants[choice.Winner].Settings(winner)
	return cmp.Or(
		err,
		store.CopyModel(winner, w.out(ModelFolder)),
		store.WriteJSON(store.Join(w.out(ModelFolder), nn.SettingsFile), settings),
		store.WriteJSON(w.out(ChoiceFile), choice),
	)
}
