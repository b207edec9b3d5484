package transforms

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"reask/internal/joins"
	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models"
	"reask/models/metric"
	"reask/schemas"
	"reask/transforms/stage"
)

// Scores is predictions with their scores.
type Scores struct {
	stage.Ref
	System
	Metric models.MetricSpec // nil where the rewrites themselves were scored
	// Derived is true if the judgements were derived from the answers.
	Derived bool
	// ByAssistant is true if the labels are an assistant's answers, or were derived from them.
	ByAssistant bool

	waiting *waiting // until Settle has added its stage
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

// MetricName returns the name under which results give the scores.
func (s Scores) MetricName() string {
	if s.Metric == nil {
		return "bleu"
	}
	return s.Metric.Kind().Name
}

// Evaluate scores a consumer's outputs on a part. If a judge grades that part, the scores wait for Settle.
func Evaluate(s Scope, by models.MetricSpec, predictions Predictions, part Part) Scores {
	if by == nil {
		s.Failf("", "it needs a metric, such as its consumer's")
	}
	if s.Failed() || s.Refuse("data", cmp.Or(predictions.checkOf(part), checkScored(by, part))) {
		return Scores{}
	}
	if by.Kind().Ranks && s.isPooled(part) {
		return Scores{System: predictions.System, Metric: metric.JudgedNDCG{}, waiting: &waiting{s, predictions, part}}
	}
	applied, turns := part.scoredBy(by, predictions.consumer)
	if !s.trains && applied.Kind().Name == schemas.NDCGMetric && part.isLabelled() {
		applied = metric.LabelledNDCG{}
	}
	scores := s.evaluate(predictions, part, applied, turns)
	scores.Derived, scores.ByAssistant = part.labelsFor(by)
	return scores
}

// evaluate takes the stage that has the part's turns with their labels.
func (s Scope) evaluate(predictions Predictions, part Part, by models.MetricSpec, turns stage.Ref) Scores {
	scores := Scores{System: predictions.System, Metric: by}
	scores.On.Split = turns
	task := EvaluateTask{Part: part.Name, Scoring: scoringBy(by)}
	task.Elsewhere = predictions.elsewhere && !schemas.IsPooledMetric(by.Kind().Name)
	inputs := stage.Inputs{schemas.PredictionsInput: predictions.Ref, schemas.DataInput: turns}
	scores.Ref = s.testing().Add(task, inputs)
	s.willTest(scores.Ref, schemas.JudgeRole, by, part, false)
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

// EvaluateTask is the task of Evaluate and EvaluateRewrites.
type EvaluateTask struct {
	Part     string `json:"part"`
	Rewrites bool   `json:"rewrites,omitempty"`
	// Elsewhere is true of a retriever whose passages no stage could hold against the judgements.
	Elsewhere bool `json:"elsewhere,omitempty"`
	Scoring
}

func init() { stage.Register(EvaluateTask{}) }

// Kind implements stage.Task.
func (EvaluateTask) Kind() (string, int) { return "evaluate", 2 }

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
	scorer, err := t.open(w)
	if err != nil {
		return err
	}
	dialogues := schemas.Group(turns)
	rows, err := models.Score(ctx, scorer, schemas.Questions(dialogues...), predictions)
	if err != nil {
		return err
	}
	if err := t.summarise(summary, turns, predictions, rows); err != nil {
		return err
	}
	if t.Metric().Kind().Name == schemas.LabelledNDCGMetric {
		w.Count("turns have results that the sheet lacks, and so have no score: reask label adds them", summary.Failed)
	} else {
		w.Count("turns got no usable reply from the reader or the judge, and have no score", summary.Failed)
	}
	if err := writeScored(w, schemas.ScoresFile, rows, t.Scoring); err != nil {
		return err
	}
	if t.Metric().Kind().Ranks {
		return t.writeRun(w, turns, predictions)
	}
	answers := schemas.AnswersOf(predictions)
	maps.DeleteFunc(answers, func(_, answer string) bool { return answer == schemas.NoReply })
	return store.Write(w.Out(schemas.OfficialFile(turns[0].Format)), func(out io.Writer) error {
		return joins.WritePredictions(out, dialogues, answers)
	})
}

// summarise leaves out the turns that failed, which an official scorer would count as wrong.
func (t EvaluateTask) summarise(
	summary *schemas.Summary, turns []schemas.Turn, predictions []schemas.Prediction, rows []schemas.Score,
) error {
	kept := make([]schemas.Turn, 0, len(turns))
	replied := make([]schemas.Prediction, 0, len(turns))
	sum := 0.0
	for i, row := range rows {
		if row.Failed {
			summary.Failed++
			continue
		}
		kept = append(kept, turns[i])
		replied = append(replied, predictions[i])
		if row.Counted {
			sum += row.Score
			summary.Scored++
		}
	}
	if summary.Scored == 0 {
		return t.whyNoScore(summary.Failed)
	}
	summary.Score = new(sum / float64(summary.Scored))
	if summariser, saysMore := t.Metric().(models.Summariser); saysMore {
		summariser.Summarise(kept, replied, summary)
	}
	return nil
}

func (t EvaluateTask) whyNoScore(failed int) error {
	switch {
	case t.Metric().Kind().Name == schemas.LabelledNDCGMetric:
		return errors.New("no turn has a grade for each of its first results: reask label adds them to a new sheet")
	case failed > 0:
		return fmt.Errorf("none of its %d turns got a usable reply from the reader or the judge: "+
			"check their prompts and limits on tokens, or use a stronger model", failed)
	case t.Metric().Kind().Name == schemas.DerivedNDCGMetric:
		return errors.New("no answer matches one passage clearly enough to derive a judgement from: " +
			"add qrels, or name the corpus that the answers were written from")
	}
	return errors.New("the metric can score none of its turns: give data with answers or judgements")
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

// Rescore scores predictions as a stored evaluate stage scored its own.
func Rescore(
	evaluate schemas.Stage, questions []schemas.Question, predictions []schemas.Prediction,
) ([]schemas.Score, error) {
	var task EvaluateTask
	if err := json.Unmarshal(evaluate.Settings, &task); err != nil {
		return nil, err
	}
	if len(models.TreeOf(task).Services()) > 0 {
		return nil, errors.New("a judge does not score an earlier run's answers: " +
			"to accept the change, run again with --pin and without --gate")
	}
	scorer, err := task.Metric().OpenMetric(models.LocalEnv())
	if err != nil {
		return nil, err
	}
	return models.Score(context.Background(), scorer, questions, predictions)
}
