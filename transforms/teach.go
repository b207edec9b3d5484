package transforms

import (
	"cmp"
	"context"
	"path"

	"reask/schemas"
	"reask/transforms/stage"
)

// CheckTeaching refuses data that has nothing for a teacher to label.
func CheckTeaching(data *Data) error {
	return cmp.Or(data.Train().checkPresent(), data.Validation().checkPresent())
}

// Teach has any rewriter label the training and validation turns, so that a small network can learn to do as it does.
func Teach(s Scope, teacher Rewriter, data *Data) Taught {
	if teacher == nil {
		s.Failf("teacher", "it is missing: name a rewriter")
	}
	if s.Failed() || s.Refuse("data", CheckTeaching(data)) {
		return Taught{}
	}
	var task TeachTask
	var name string
	inputs := stage.Inputs{schemas.DataInput: data.Train().Ref()}
	for _, part := range []Part{data.Train(), data.Reward(), data.Validation()} {
		if _, labelled := inputs[part.Name]; labelled { // without a reward share, that part is the training one
			continue
		}
		r := rewritingOf(s, teacher, part)
		name = r.name
		inputs[part.Name] = s.rewrite(r, part)
		task.Parts = append(task.Parts, part.Name)
	}
	about := Trained{Method: schemas.MethodSupervised, Teacher: name}
	return Taught{s.Add(task, inputs), []string{schemas.TrainPart, schemas.RewardPart}, about}
}

// TeachTask is the task of Teach. Each part's rewrites are the input of its name. It writes the shape of a split.
type TeachTask struct {
	Parts []string `json:"parts"`
}

func init() { stage.Register(TeachTask{}) }

// Kind implements stage.Task.
func (TeachTask) Kind() (string, int) { return "teach", 1 }

// Blocks implements stage.Fanned.
func (t TeachTask) Blocks() (string, []string) { return schemas.DataInput, t.Parts }

// Run implements stage.Task.
func (t TeachTask) Run(_ context.Context, w *stage.Work) error {
	turns, turnsErr := stage.ReadBlock[schemas.Turn](w, schemas.DataInput)
	rewrites, err := stage.ReadBlock[schemas.Prediction](w, path.Dir(w.Block))
	if err := cmp.Or(turnsErr, err); err != nil {
		return err
	}
	for i, row := range rewrites {
		var reason string
		turns[i].Rewrite, reason = lessonOf(row)
		if reason != "" {
			w.Count("turns are not trained on, as the teacher "+reason, 1)
		}
	}
	return stage.Write(w, w.Block, turns)
}

// lessonOf returns the rewrite that a student is to learn from a teacher's row, or else why there is none.
// A turn without a rewrite is only history. To learn from a question that merely stood would teach copying.
func lessonOf(row schemas.Prediction) (rewrite, reason string) {
	switch {
	case row.Fallback != "":
		return "", "fell back on them"
	case row.Lacking:
		return "", "has no rewrite for them"
	}
	return row.Rewrite, ""
}
