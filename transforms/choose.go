package transforms

import (
	"cmp"
	"context"

	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models/nn"
)

// Choose ends a sweep: it keeps the rewriter that did best on validation data, or
// the earliest of those that tie. An unusable one wins only if all are. Its inputs are numbered: each variant's
// RewriterInput, and its ScoresInput from Evaluate.
type Choose struct {
	Variants []Rewriter `json:"variants"`
}

// Choice is the content of ChoiceFile.
type Choice struct {
	Winner int       `json:"winner"` // from 0
	Scores []float64 `json:"scores"` // F1, or BLEU where the rewrites were scored
	// Unusable is true of each variant that mostly falls back, and so has about the score of no rewriting.
	Unusable []bool `json:"unusable"`
}

func (c Choice) beatsWinner(variant int) bool {
	if c.Unusable[variant] != c.Unusable[c.Winner] {
		return !c.Unusable[variant]
	}
	return metrics.Beats(c.Scores[variant], c.Scores[c.Winner])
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
		choice.Unusable = append(choice.Unusable, summary.Unusable())
		if choice.beatsWinner(i) {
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
