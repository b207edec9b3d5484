package transforms

import (
	"cmp"
	"context"
	"io"
	"strings"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/store"
	"reask/schemas"
)

// Evaluate scores the output of Predict.
type Evaluate struct {
	Part string `json:"part"`
	// Rewrites scores the rewrites against the data's own, in place of the answers.
	Rewrites bool `json:"rewrites,omitempty"`
}

// Summary is the content of SummaryFile.
type Summary struct {
	CopyRate float64 `json:"copy_rate"`
	metrics.Fallbacks
	Answers *metrics.Summary `json:"answers,omitempty"`

	Rewrites  *metrics.RewriteScores `json:"rewrites,omitempty"`
	Copying   *metrics.RewriteScores `json:"copying,omitempty"`   // what the questions score unchanged
	Rewritten int                    `json:"rewritten,omitempty"` // turns with a rewrite to score against
}

// OfficialFile is the name under which Evaluate leaves the predictions, ready
// for the data set's own scorer.
func OfficialFile(format schemas.Format) string {
	if format == schemas.QuAC {
		return "predictions.jsonl"
	}
	return "predictions.json"
}

func init() { register(Evaluate{}) }

// Kind implements Task.
func (Evaluate) Kind() (string, int) { return "evaluate", 1 }

func (e Evaluate) run(_ context.Context, w *work) error {
	turns, err := rows[schemas.Turn](w, DataInput, e.Part)
	if err != nil {
		return err
	}
	predictions, err := rows[schemas.Prediction](w, PredictionsInput, e.Part) // a row for each turn, in the same order
	if err != nil {
		return err
	}
	summary := Summary{CopyRate: metrics.MeasureChanges(predictions).CopyRate, Fallbacks: metrics.CountFallbacks(predictions)}
	if e.Rewrites {
		summary.scoreRewrites(turns, predictions)
		return store.WriteJSON(w.out(SummaryFile), summary)
	}

	answers, scores := map[string]string{}, make([]schemas.Score, len(turns))
	for i, p := range predictions {
		score := metrics.ScoreTurn(turns[i], p.Prediction)
		answers[p.ID] = p.Prediction
		scores[i] = schemas.Score{
			Prediction: p, F1: 100 * score.F1, EM: 100 * score.EM, Counted: score.Counted, Copied: metrics.IsCopy(p),
		}
	}
	dialogues := schemas.Group(turns)
	summary.Answers = new(metrics.Score(dialogues, answers))
	return cmp.Or(
		store.WriteJSON(w.out(SummaryFile), summary),
		store.WriteTable(w.out(ScoresFile), scores),
		store.Write(w.out(OfficialFile(turns[0].Format)), func(out io.Writer) error {
			return datasets.WritePredictions(out, dialogues, answers)
		}),
	)
}

func (s *Summary) scoreRewrites(turns []schemas.Turn, predictions []schemas.Prediction) {
	var questions, rewrites, references []string
	for i, turn := range turns {
		if strings.TrimSpace(turn.Rewrite) != "" {
			questions = append(questions, turn.Question)
			rewrites = append(rewrites, predictions[i].Rewrite)
			references = append(references, turn.Rewrite)
		}
	}
	s.Rewritten = len(references)
	s.Rewrites, s.Copying = new(metrics.ScoreRewrites(rewrites, references)), new(metrics.ScoreRewrites(questions, references))
}
