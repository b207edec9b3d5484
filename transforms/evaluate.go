package transforms

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	summary := &schemas.Summary{Fallbacks: schemas.CountFallbacks(nil)}
	score := t.scoreOutputs
	if t.Rewrites {
		score = t.scoreRewrites
	}
	if err := score(ctx, w, summary); err != nil {
		return err
	}
	return store.WriteJSON(w.Out(schemas.SummaryFile), summary)
}

// blocksAtOnce is how many blocks are scored together. Each turn of a search brings some 10 kB of hits.
const blocksAtOnce = 32

// eachBatch goes through the part, whose turns and predictions lie in the same blocks and in the same order.
func (t EvaluateTask) eachBatch(w *stage.Work, use func([]schemas.Turn, []schemas.Prediction) error) error {
	blocks, err := w.Files(schemas.DataInput, t.Part)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(blocks, blocksAtOnce) {
		turns, err := stage.ReadBlocks[schemas.Turn](w, schemas.DataInput, batch)
		if err != nil {
			return err
		}
		predictions, err := stage.ReadBlocks[schemas.Prediction](w, schemas.PredictionsInput, batch)
		if err != nil {
			return err
		}
		if err := use(turns, predictions); err != nil {
			return err
		}
	}
	return nil
}

// eachCounted is eachBatch, and also counts the copies and the fallbacks among the rewrites.
func (t EvaluateTask) eachCounted(
	w *stage.Work, summary *schemas.Summary, use func([]schemas.Turn, []schemas.Prediction) error,
) error {
	all, copies := 0, 0
	err := t.eachBatch(w, func(turns []schemas.Turn, predictions []schemas.Prediction) error {
		all += len(predictions)
		for _, p := range predictions {
			if metrics.IsCopy(p) {
				copies++
			}
			if p.ByModel {
				summary.Add(p.Fallback)
			}
		}
		return use(turns, predictions)
	})
	summary.CopyRate = 100 * float64(copies) / float64(max(1, all))
	return err
}

// outputs gathers, batch by batch, what a test says beside each turn's score.
type outputs interface {
	add(turns []schemas.Turn, predictions []schemas.Prediction)
	// finish writes the outputs in their usual form.
	finish(w *stage.Work) error
}

func (t EvaluateTask) scoreOutputs(ctx context.Context, w *stage.Work, summary *schemas.Summary) error {
	scorer, err := t.open(w)
	if err != nil {
		return err
	}
	var all outputs = &answers{part: t.Part}
	if t.Metric().Kind().Ranks {
		all = newRankings(t)
	}
	sums := newTotals(t.Metric(), summary)
	var unscored error // is no fault of the writing, and so must not be told as one
	err = store.WriteBatches(w.Out(schemas.ScoresFile), t.renames(), func(write func([]schemas.Score) error) error {
		unscored = t.eachCounted(w, summary, func(turns []schemas.Turn, predictions []schemas.Prediction) error {
			rows, err := models.Score(ctx, scorer, schemas.Questions(schemas.Group(turns)...), predictions)
			if err != nil {
				return err
			}
			sums.add(turns, predictions, rows)
			all.add(turns, predictions)
			return write(rows)
		})
		return unscored
	})
	if err := cmp.Or(unscored, err); err != nil {
		return err
	}
	if summary.Scored == 0 {
		return t.whyNoScore(summary.Failed)
	}
	sums.finish()
	if t.Metric().Kind().Name == schemas.LabelledNDCGMetric {
		w.Count("turns have results that the sheet lacks, and so have no score: reask label adds them", summary.Failed)
	} else {
		w.Count("turns got no usable reply from the reader or the judge, and have no score", summary.Failed)
	}
	return all.finish(w)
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

func (t EvaluateTask) scoreRewrites(_ context.Context, w *stage.Work, summary *schemas.Summary) error {
	var questions, rewrites, references []string
	err := t.eachCounted(w, summary, func(turns []schemas.Turn, predictions []schemas.Prediction) error {
		for i, turn := range turns {
			if strings.TrimSpace(turn.Rewrite) != "" {
				questions = append(questions, turn.Question)
				rewrites = append(rewrites, predictions[i].Rewrite)
				references = append(references, turn.Rewrite)
			}
		}
		return nil
	})
	summary.Rewritten = len(references)
	summary.Rewrites = new(metrics.ScoreRewrites(rewrites, references))
	summary.Copying = new(metrics.ScoreRewrites(questions, references))
	return err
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
