package transforms

import (
	"cmp"
	"context"
	"path"

	"reask/schemas"
	"reask/transforms/stage"
)

// Taught is a data set whose rewrites are a teacher's.
type Taught struct {
	stage.Ref

	teacher string
}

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
		name = cmp.Or(r.routerName, r.name)
		inputs[part.Name] = s.Named(path.Join(name, data.Name, part.Name)).predict("rewrite", r, nil, part, false).Ref
		if r.spec == nil { // no model takes the turns that a file of rewrites lacks
			inputs[givenInput(part.Name)] = r.made
		}
		task.Parts = append(task.Parts, part.Name)
	}
	return Taught{s.Add(task, inputs), name}
}

// givenInput is the role of the rewrites that a teacher without a model has for a part.
func givenInput(part string) string { return "given-" + part }

func (t Taught) examples(Scope) (stage.Ref, []string, Trained) {
	parts := []string{schemas.TrainPart, schemas.RewardPart}
	return t.Ref, parts, Trained{Method: schemas.MethodSupervised, Teacher: t.teacher}
}

// TeachTask is Teach's. Each part's rewrites are the input of its name, and its output has the shape of a split.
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
	lacks, err := lackedByTeacher(w)
	if err != nil {
		return err
	}
	for i, row := range rewrites {
		turns[i].Rewrite = "" // a turn without a rewrite is only history
		switch {
		case row.Fallback != "":
			w.Count("turns are not trained on, as the teacher fell back on them", 1)
		case lacks(row.ID):
			w.Count("turns are not trained on, as the teacher has no rewrite for them", 1)
		default:
			turns[i].Rewrite = row.Rewrite
		}
	}
	return stage.Write(w, w.Block, turns)
}

// lackedByTeacher tells the turns of this block that a teacher's file lacks. Their questions stand in a test, but
// to learn from them would teach a student to copy.
func lackedByTeacher(w *stage.Work) (func(id string) bool, error) {
	role := givenInput(path.Dir(w.Block))
	if !w.Has(role) {
		return func(string) bool { return false }, nil
	}
	rows, err := stage.ReadBlock[schemas.Prediction](w, role)
	given := map[string]bool{}
	for _, row := range rows {
		given[row.ID] = true
	}
	return func(id string) bool { return !given[id] }, err
}
