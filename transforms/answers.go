package transforms

import (
	"context"
	"path"
	"slices"

	"reask/internal/joins"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms/stage"
)

// ReadAnswers is the answers that a system gave elsewhere, from a file such as reask score takes.
func ReadAnswers(s Scope, location string, part Part) Predictions {
	found := s.findFile("predictions", location)
	if s.Failed() || s.Refuse("data", part.checkPresent()) {
		return Predictions{}
	}
	task := AnswersTask{Part: part.Name, File: ReadAs{Member: found.Member}}
	dialogues := part.Dialogues()
	answers, findings, err := joins.Predictions(task.File.file(found.Input), dialogues)
	s.Refuse("predictions", err)
	s.noteAll("predictions", findings.Notes)
	lacking := slices.DeleteFunc(slices.Concat(dialogues...), func(turn schemas.Turn) bool {
		_, given := answers[turn.ID]
		return given
	})
	if len(lacking) > 0 && err == nil {
		s.notef("predictions", "%d of %d %s questions of %s have no answer there, and count as wrong",
			len(lacking), part.turns(), part.Name, part.Data.Name)
	}
	output := s.Add(task, stage.Inputs{schemas.DataInput: part.Ref(), schemas.PredictionsInput: {Input: found.Input}})
	return Predictions{Ref: output, System: System{
		Reader: path.Base(location), ReaderOrigin: Origin{From: found.Pinned}, On: part.tested(),
	}}
}

// AnswersTask is the task of ReadAnswers. It runs once, so that the file is not read again for every block.
type AnswersTask struct {
	Part string `json:"part"`
	File ReadAs `json:"file"`
}

func init() { stage.Register(AnswersTask{}) }

// Kind implements stage.Task.
func (AnswersTask) Kind() (string, int) { return "answers", 3 }

// Run implements stage.Task.
func (t AnswersTask) Run(_ context.Context, w *stage.Work) error {
	turns, err := stage.ReadParts[schemas.Turn](w, schemas.DataInput, t.Part)
	if err != nil {
		return err
	}
	answers, _, err := joins.Predictions(t.File.file(w.Stage.Inputs[schemas.PredictionsInput]), schemas.Group(turns))
	if err != nil {
		return err
	}
	blocks, err := w.Files(schemas.DataInput, t.Part)
	if err != nil {
		return err
	}
	for _, block := range blocks { // Evaluate reads turns and predictions side by side, block by block
		turns, err := store.ReadTable[schemas.Turn](w.In(schemas.DataInput, block))
		if err != nil {
			return err
		}
		if err := stage.Write(w, block, answered(turns, answers)); err != nil {
			return err
		}
	}
	return nil
}

func answered(turns []schemas.Turn, answers map[string]string) []schemas.Prediction {
	rows := make([]schemas.Prediction, len(turns))
	for i, turn := range turns {
		rows[i] = turn.Rewritten(turn.Question)
		rows[i].Prediction = schemas.MissingAnswer
		if answer, given := answers[turn.ID]; given {
			rows[i].Prediction = answer
		}
	}
	return rows
}
