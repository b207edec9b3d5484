package stage

import (
	"iter"
	"sync"

	"reask/internal/artifact"
	"reask/internal/source"
	"reask/internal/store"
	"reask/models"
	"reask/models/nn"
	"reask/models/nn/loaded"
	"reask/models/torch"
	"reask/schemas"
)

// Work is a Task's view of the world while it does one block.
type Work struct {
	Assignment
	Block      string // the parent's file that it is for; empty unless the task is Fanned
	Checkpoint string // a file that outlasts this attempt
	Progress   func(done, total int)

	dir      string
	backend  *torch.Backend // while it has its turn on the device
	lease    loaded.Lease
	cost     schemas.Cost
	counting sync.Mutex
	waited   float64 // seconds in which others had the device
}

// Out is the path of one of this stage's outputs.
func (w *Work) Out(name string) string { return store.Join(w.dir, name) }

// In is the path of one of a parent's outputs.
func (w *Work) In(role, name string) string {
	return store.Join(w.Site.Root.Stage(w.Stage.Inputs[role].Stage), name)
}

// Files lists those of a parent's outputs that lie in these of its subfolders.
func (w *Work) Files(role string, subfolders ...string) ([]string, error) {
	return w.Site.Root.Files(w.Stage.Inputs[role].Stage, subfolders...)
}

// Count tells the user of what was skipped, cut or not found. The phrase follows the number.
func (w *Work) Count(phrase string, count int) {
	w.counting.Lock()
	defer w.counting.Unlock()
	w.cost.Count(phrase, count)
}

// Note is Count for a whole sentence.
func (w *Work) Note(sentence string) {
	w.counting.Lock()
	defer w.counting.Unlock()
	w.cost.Notes = append(w.cost.Notes, sentence)
}

// Has reports whether the stage has an input in this role.
func (w *Work) Has(role string) bool {
	_, has := w.Stage.Inputs[role]
	return has
}

// Env is what to open a spec with. The role names the spec in the stage's costs.
// A spec that uses tensors may be opened only inside Using or Training.
func (w *Work) Env(role string) models.Env {
	env := models.Env{
		Path:   func(file models.File) (string, error) { return source.Of(w.Site.Root, file, w.Stage) },
		Index:  func(index models.Index) string { return w.In(IndexRole(index), "") },
		Block:  w.Block,
		Count:  w.Count,
		Access: w.Site.Access,
		Cache:  w.Site.Root.Requests(),
	}
	if w.Site.Fresh {
		env.Round = w.Stage.Round
	}
	env.Spend = func(usage schemas.Usage) {
		w.counting.Lock()
		defer w.counting.Unlock()
		w.cost.Spend(role, usage)
	}
	if w.backend != nil {
		env.Device = loaded.Device{Backend: *w.backend, Lease: &w.lease}
	}
	return env
}

// QuestionsAtOnce is how many to give a model in one call.
func (w *Work) QuestionsAtOnce() int {
	if w.backend == nil {
		return nn.QuestionsAtOnce(torch.CPU)
	}
	return nn.QuestionsAtOnce(w.backend.Device)
}

// Dialogues reads this block of the data.
func (w *Work) Dialogues() ([]schemas.Dialogue, error) {
	turns, err := ReadBlock[schemas.Turn](w, schemas.DataInput)
	return schemas.Group(turns), err
}

// Questions reads whole parts of the data.
func (w *Work) Questions(parts ...string) ([]schemas.Question, error) {
	turns, err := ReadParts[schemas.Turn](w, schemas.DataInput, parts...)
	return schemas.Questions(schemas.Group(turns)...), err
}

// ReadBlock reads a parent's table for this block.
func ReadBlock[Row any](w *Work, role string) ([]Row, error) {
	return store.ReadTable[Row](w.In(role, w.Block))
}

// ReadBlocks reads a parent's tables for some blocks.
func ReadBlocks[Row any](w *Work, role string, blocks []string) ([]Row, error) {
	paths := make([]string, len(blocks))
	for i, block := range blocks {
		paths[i] = w.In(role, block)
	}
	return store.ReadTable[Row](paths...)
}

// ReadParts reads a parent's tables for these parts.
func ReadParts[Row any](w *Work, role string, parts ...string) ([]Row, error) {
	return artifact.Rows[Row](w.Site.Root, w.Stage.Inputs[role].Stage, parts...)
}

// StreamParts is ReadParts with one table in memory at a time.
func StreamParts[Row any](w *Work, role string, parts ...string) iter.Seq2[Row, error] {
	return artifact.Stream[Row](w.Site.Root, w.Stage.Inputs[role].Stage, parts...)
}

// Write writes one of this stage's outputs as a Parquet table. A Fanned task names it after its Block.
func Write[Row any](w *Work, name string, rows []Row) error {
	return store.WriteTable(w.Out(name), rows)
}
