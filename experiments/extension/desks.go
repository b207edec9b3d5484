// Package extension shows how another module adds parts to reask. This file has a reader, a metric, a rewriter
// and a stage. Its reader sends each question to the desk that it names.
package extension

import (
	"context"
	"slices"
	"strings"

	"reask/models"
	"reask/schemas"
	"reask/transforms"
	"reask/transforms/stage"
)

func init() {
	models.Register(Desk{})
	models.Register(Reached{})
	models.Register(Titled{})
	stage.Register(politeTask{})
}

// Desk is a consumer. It needs nothing loaded, so it is its own spec.
type Desk struct {
	Desks []string `json:"desks"`
}

// Kind implements models.Spec.
func (Desk) Kind() models.Kind { return models.Kind{Name: "desk", Version: 1} }

// OpenConsumer implements models.ConsumerSpec.
func (r Desk) OpenConsumer(models.Env) (models.Consumer, error) { return r, nil }

// Consume gives the first desk that each question names, or none.
func (r Desk) Consume(_ context.Context, queries []schemas.Query) ([]schemas.Output, error) {
	outputs := make([]schemas.Output, len(queries))
	for i, query := range queries {
		words := strings.Fields(query.Question)
		if j := slices.IndexFunc(words, func(word string) bool { return slices.Contains(r.Desks, word) }); j >= 0 {
			outputs[i].Text = words[j]
		}
	}
	return outputs, nil
}

// Reached is a metric: whether a question reached the desk that its dialogue's title names.
type Reached struct{}

// Kind implements models.Spec.
func (Reached) Kind() models.Kind { return models.Kind{Name: "reached", Version: 1} }

// OpenMetric implements models.MetricSpec.
func (r Reached) OpenMetric(models.Env) (models.Metric, error) { return r, nil }

// Counts implements models.Metric.
func (Reached) Counts(turn schemas.Turn) bool { return turn.Title != "" }

// Score implements models.Metric.
func (Reached) Score(
	_ context.Context, questions []schemas.Question, outputs []schemas.Output,
) ([]models.Grade, error) {
	return models.GradeEach(questions, outputs, func(turn schemas.Turn, output schemas.Output) (grade models.Grade) {
		if output.Text == turn.Title {
			grade.Score = 1
		}
		return grade
	})
}

// Titled is a rewriter that puts the title before the question.
type Titled struct{}

// Kind implements models.Spec.
func (Titled) Kind() models.Kind { return models.Kind{Name: "titled", Version: 1} }

// OpenRewriter implements models.RewriterSpec.
func (t Titled) OpenRewriter(models.Env) (models.Rewriter, error) { return t, nil }

// Rewrite implements models.Rewriter.
func (Titled) Rewrite(_ context.Context, queries []schemas.Query) ([]schemas.Rewrite, error) {
	rewrites := make([]schemas.Rewrite, len(queries))
	for i, query := range queries {
		rewrites[i].Text = query.Title + " " + query.Question
	}
	return rewrites, nil
}

// Polite is a transform. It thanks for every output, and so changes what is scored.
func Polite(s transforms.Scope, predictions transforms.Predictions) transforms.Predictions {
	task := politeTask{Part: predictions.On.Part}
	predictions.Ref = s.Add(task, stage.Inputs{schemas.PredictionsInput: predictions.Ref})
	return predictions
}

type politeTask struct {
	Part string `json:"part"`
}

func (politeTask) Kind() (string, int) { return "polite", 1 }

// With this method it fans out, and Run is called for each block.
func (t politeTask) Blocks() (role string, parts []string) {
	return schemas.PredictionsInput, []string{t.Part}
}

// A task writes only through its Work. Resuming, retries and the manifest are then taken care of.
func (politeTask) Run(_ context.Context, w *stage.Work) error {
	rows, err := stage.ReadBlock[schemas.Prediction](w, schemas.PredictionsInput)
	if err != nil {
		return err
	}
	for i := range rows {
		rows[i].Prediction += ", please"
	}
	return stage.Write(w, w.Block, rows)
}
