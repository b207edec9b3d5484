package transforms

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/internal/store"
	"reask/models"
	"reask/schemas"
	"reask/transforms/stage"
)

// Scores is predictions with their scores.
type Scores struct {
	stage.Ref
	System
	Metric models.Metric // nil where the rewrites themselves were scored
	// Derived is true if the judgements were derived from the answers.
	Derived bool
	// ByAssistant is true if the labels are an assistant's answers, or were derived from them.
	ByAssistant bool
}

// BiasAgainst says why these scores cannot be set against another system's, if they cannot.
func (s Scores) BiasAgainst(other Scores) schemas.Bias {
	switch {
	case s.ByAssistant:
		return schemas.LoggedAnswers
	case s.Derived && s.Search != other.Search:
		return schemas.DerivedByWords
	}
	return ""
}

// MetricName is that under which results give the scores.
func (s Scores) MetricName() string {
	if s.Metric == nil {
		return "bleu"
	}
	name, _ := s.Metric.Kind()
	return name
}

// Evaluate scores a consumer's outputs on a part.
func Evaluate(s Scope, metric models.Metric, predictions Predictions, part Part) Scores {
	if metric == nil {
		s.Failf("", "it needs a metric, such as its consumer's")
	}
	if s.Failed() || s.Refuse("data", cmp.Or(predictions.checkOf(part), checkScored(metric, part))) {
		return Scores{}
	}
	scores := Scores{System: predictions.System}
	scores.Metric, scores.On.Split = part.scoredBy(metric)
	scores.Derived, scores.ByAssistant = part.labelsFor(metric)
	task := EvaluateTask{Part: part.Name, Scoring: scoringBy(scores.Metric)}
	task.Elsewhere = predictions.elsewhere
	inputs := stage.Inputs{schemas.PredictionsInput: predictions.Ref, schemas.DataInput: scores.On.Split}
	scores.Ref = s.testing().Add(task, inputs)
	s.willTest(scores.Ref, schemas.JudgeRole, metric, part, false)
	return scores
}

// EvaluateRewrites scores rewrites against the part's own, by BLEU and ROUGE.
func EvaluateRewrites(s Scope, rewrites Predictions, part Part) Scores {
	if s.Failed() || s.Refuse("data", cmp.Or(rewrites.checkOf(part), CheckRewritten(part))) {
		return Scores{}
	}
	inputs := stage.Inputs{schemas.PredictionsInput: rewrites.Ref, schemas.DataInput: part.Ref()}
	return Scores{Ref: s.Add(EvaluateTask{Part: part.Name, Rewrites: true}, inputs), System: rewrites.System}
}

func (p Predictions) checkOf(part Part) error {
	if p.On.Split != part.Ref() || p.On.Part != part.Name {
		return fmt.Errorf("the predictions are of %s %s, and not of %s %s",
			p.On.Data, p.On.Part, part.Data.Name, part.Name)
	}
	return nil
}

// EvaluateTask is that of Evaluate and EvaluateRewrites.
type EvaluateTask struct {
	Part     string `json:"part"`
	Rewrites bool   `json:"rewrites,omitempty"`
	// Elsewhere is true of a retriever whose passages no stage could hold against the judgements.
	Elsewhere bool `json:"elsewhere,omitempty"`
	Scoring
}

func init() { stage.Register(EvaluateTask{}) }

// Kind implements stage.Task.
func (EvaluateTask) Kind() (string, int) { return "evaluate", 1 }

// Specs implements stage.ModelUser.
func (t EvaluateTask) Specs() []models.Spec { return []models.Spec{t.judge()} }

// Run implements stage.Task.
func (t EvaluateTask) Run(ctx context.Context, w *stage.Work) error {
	// Both have a row for each turn, in the same order.
	turns, turnsErr := stage.ReadParts[schemas.Turn](w, schemas.DataInput, t.Part)
	predictions, err := stage.ReadParts[schemas.Prediction](w, schemas.PredictionsInput, t.Part)
	if err := cmp.Or(turnsErr, err); err != nil {
		return err
	}
	summary := schemas.Summary{
		CopyRate:  metrics.MeasureChanges(predictions).CopyRate,
		Fallbacks: schemas.CountFallbacks(predictions),
	}
	if t.Rewrites {
		scoreRewrites(&summary, turns, predictions)
	} else if err := t.scoreOutputs(ctx, w, &summary, turns, predictions); err != nil {
		return err
	}
	return store.WriteJSON(w.Out(schemas.SummaryFile), summary)
}

func (t EvaluateTask) scoreOutputs(
	ctx context.Context, w *stage.Work, summary *schemas.Summary,
	turns []schemas.Turn, predictions []schemas.Prediction,
) error {
	rows, err := t.score(ctx, w, turns, predictions)
	if err != nil {
		return err
	}
	outputs := map[string]string{}
	var sum, counted float64
	for _, row := range rows {
		if !(0 <= row.Score && row.Score <= 100) {
			return fmt.Errorf("the metric gave turn %.40q a score of %v: it must be from 0 to 1", row.ID, row.Score/100)
		}
		if row.Failed {
			summary.Failed++
			continue
		}
		outputs[row.ID] = row.Output().Text
		if row.Counted {
			sum += row.Score
			counted++
		}
	}
	summary.Scored = int(counted)
	w.Count("turns got no usable reply from the reader or the judge, and have no score", summary.Failed)
	if counted == 0 && summary.Failed > 0 {
		return fmt.Errorf("none of its %d turns got a usable reply from the reader or the judge: "+
			"check their prompts and limits on tokens, or use a stronger model", summary.Failed)
	}
	if counted == 0 && t.Metric() == (models.DerivedNDCG{}) {
		return errors.New("no answer matches one passage clearly enough to derive a judgement from: " +
			"add qrels, or name the corpus that the answers were written from")
	}
	if counted == 0 {
		return errors.New("the metric can score none of its turns: give data with answers or judgements")
	}
	dialogues := schemas.Group(turns)
	if metric, ok := t.Metric().(models.AnswerMetric); ok {
		summary.Answers = new(metric.Summarise(withoutFailed(turns, rows), outputs))
	} else {
		summary.Score = new(sum / counted)
	}
	if err := writeScored(w, schemas.ScoresFile, rows, t.Scoring); err != nil {
		return err
	}
	if metric, ok := t.Metric().(models.RankingMetric); ok {
		return t.summariseRankings(w, metric, summary, turns, predictions)
	}
	return store.Write(w.Out(schemas.OfficialFile(turns[0].Format)), func(out io.Writer) error {
		return datasets.WritePredictions(out, dialogues, outputs)
	})
}

func (t EvaluateTask) score(
	ctx context.Context, w *stage.Work, turns []schemas.Turn, predictions []schemas.Prediction,
) ([]schemas.Score, error) {
	rows := make([]schemas.Score, len(turns))
	parallel.Each(len(turns), func(i int) { rows[i] = models.Score(t.Metric(), turns[i], predictions[i]) })
	metric, err := t.open(w)
	grader, judges := metric.(models.Grader)
	if err != nil || !judges {
		return rows, err
	}
	outputs := parallel.Map(predictions, schemas.Prediction.Output)
	grades, err := grader.Grade(ctx, schemas.Questions(schemas.Group(turns)...), outputs)
	for i, grade := range grades {
		rows[i].Score = 100 * grade.Score
		if grade.Failed {
			rows[i].Fail()
		}
	}
	return rows, err
}

// withoutFailed leaves out the turns whose rows failed. An official scorer would count them as wrong.
func withoutFailed(turns []schemas.Turn, rows []schemas.Score) []schemas.Dialogue {
	kept := make([]schemas.Turn, 0, len(turns))
	for i, turn := range turns {
		if !rows[i].Failed {
			kept = append(kept, turn)
		}
	}
	return schemas.Group(kept)
}

func scoreRewrites(summary *schemas.Summary, turns []schemas.Turn, predictions []schemas.Prediction) {
	var questions, rewrites, references []string
	for i, turn := range turns {
		if strings.TrimSpace(turn.Rewrite) != "" {
			questions = append(questions, turn.Question)
			rewrites = append(rewrites, predictions[i].Rewrite)
			references = append(references, turn.Rewrite)
		}
	}
	summary.Rewritten = len(references)
	summary.Rewrites = new(metrics.ScoreRewrites(rewrites, references))
	summary.Copying = new(metrics.ScoreRewrites(questions, references))
}

// Rescorer gives the function with which a stored evaluate stage scored each prediction.
func Rescorer(evaluate schemas.Stage) (func(schemas.Turn, schemas.Prediction) schemas.Score, error) {
	var task EvaluateTask
	err := json.Unmarshal(evaluate.Settings, &task)
	if err == nil && task.judge() != nil {
		err = errors.New("a judge does not score an earlier run's answers: " +
			"to accept the change, run again with --pin and without --gate")
	}
	return func(turn schemas.Turn, prediction schemas.Prediction) schemas.Score {
		return models.Score(task.Metric(), turn, prediction)
	}, err
}
