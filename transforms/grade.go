package transforms

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"strconv"

	"reask/internal/ranking"
	"reask/internal/store"
	"reask/models"
	"reask/schemas"
	"reask/transforms/stage"
)

// Judge grades passages for the data that has it.
type Judge struct {
	Name string
	Spec models.GraderSpec
}

// JudgeBy has a judge grade what is found for the data. It must come before any use of the data in a search.
func (d *Data) JudgeBy(judge Judge) { d.judge = judge }

// HasJudge reports whether a judge grades what is found for the data.
func (d *Data) HasJudge() bool { return d.judge.Spec != nil }

// Graded is a pool with a judge's grades.
type Graded struct {
	stage.Ref
	Pool  Pool
	Judge string // its name
}

// Grade has a judge grade each passage of a pool once for each turn.
func Grade(judge Judge, pool Pool) Graded {
	s := pool.scope
	if s.Chain == nil || s.Failed() {
		return Graded{}
	}
	task := GradeTask{Judge: models.Store(judge.Spec), Parts: pool.Parts}
	graded := Graded{Ref: s.Add(task, stage.Inputs{schemas.DataInput: pool.Ref}), Pool: pool, Judge: judge.Name}
	s.willGrade(graded, judge.Spec)
	return graded
}

// GradeTask writes the turns with the grades of their pools, and those grades as judgements. It also writes them
// as a file of qrels, and the passages that they are about, for training where there is no corpus.
type GradeTask struct {
	Judge models.Stored[models.GraderSpec] `json:"judge"`
	Parts []string                         `json:"parts"`
}

func init() { stage.Register(GradeTask{}) }

// Kind implements stage.Task.
func (GradeTask) Kind() (string, int) { return "grade", 1 }

// Run implements stage.Task.
func (t GradeTask) Run(ctx context.Context, w *stage.Work) error {
	env := w.Env(schemas.JudgeRole)
	if !w.Site.Regrade { // grades are labels, so a gate's fresh round keeps them
		env.Round = ""
	}
	grader, err := t.Judge.Spec.OpenGrader(env)
	if err != nil {
		return err
	}
	texts, err := PooledTexts(w.Site.Root, w.Stage.Inputs[schemas.DataInput].Stage)
	if err != nil {
		return err
	}

	qrels := [][]string{{"query-id", "corpus-id", "score"}}
	byID := map[string]string{}
	err = eachBlock(w, t.Parts, func(turns []schemas.Turn) error {
		if err := gradeTurns(ctx, w, grader, turns, texts); err != nil {
			return err
		}
		for _, turn := range turns {
			for _, judgement := range turn.Judgements {
				qrels = append(qrels, []string{turn.ID, judgement.Passage, strconv.Itoa(judgement.Grade)})
			}
			for _, entry := range turn.Pool {
				byID[entry.Passage] = cmp.Or(byID[entry.Passage], texts[entry.Content])
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case len(qrels) == 1 && len(texts) > 0:
		return errors.New("the judge gave no passage a grade from 0 to 3: " +
			"check its passage_prompt and its limit on tokens, or use a stronger model")
	}
	if err := writePassages(ctx, w, byID); err != nil {
		return err
	}
	return store.Write(w.Out(schemas.QrelsFile), func(out io.Writer) error {
		table := csv.NewWriter(out)
		table.Comma = '\t'
		return table.WriteAll(qrels)
	})
}

// gradeTurns fills in the grades and the judgements of one block's turns.
func gradeTurns(
	ctx context.Context, w *stage.Work, grader models.Grader, turns []schemas.Turn, texts map[string]string,
) error {
	var assessments []models.Assessment
	for _, q := range schemas.Questions(schemas.Group(turns)...) {
		assessments = append(assessments, assessmentsOf(q, q.Pool, texts)...)
	}
	grades, err := grader.Grade(ctx, assessments)
	if err != nil {
		return err
	}
	if len(grades) != len(assessments) {
		return errors.New("the judge must give one grade for each passage")
	}
	for i, turn := range turns {
		for j := range turn.Pool {
			turn.Pool[j].Grade, grades = grades[0], grades[1:]
			if turn.Pool[j].Grade == schemas.Ungraded {
				w.Count("passages got no grade, so the systems that found them have no score on those turns", 1)
			}
		}
		turns[i].Judgements = ranking.JudgementsOf(turn.Pool)
	}
	return nil
}

// assessmentsOf gives a judge the question as it was asked. It leaves out the turn's answer and any passage of its own.
func assessmentsOf(q schemas.Question, pool []schemas.Pooled, texts map[string]string) []models.Assessment {
	query := q.Query()
	query.Passage = ""
	assessments := make([]models.Assessment, len(pool))
	for i, entry := range pool {
		assessments[i] = models.Assessment{Query: query, Passage: texts[entry.Content]}
	}
	return assessments
}
