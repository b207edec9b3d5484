package transforms

import (
	"context"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/models/loaded"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// The roles of a stage's inputs.
const (
	DataInput        = "data" // a split; for Split itself, the file
	ValidationInput  = "validation"
	ReaderInput      = "reader"
	RewriterInput    = "rewriter"
	CandidatesInput  = "candidates"
	PredictionsInput = "predictions"
	RewritesInput    = "rewrites" // made elsewhere: for Join, files; else its output, or Perturb's
	WordsInput       = "words"
	ScoresInput      = "scores"
)

// The parts of a data set, each a subfolder of a stage with a file for each block.
const (
	TrainPart      = "train"
	RewardPart     = "reward"
	ValidationPart = "validation"
	TestPart       = "test"
)

// The other outputs of stages.
const (
	ModelFolder = "model"
	StepsFile   = "steps.parquet"
	ScoresFile  = "scores.parquet"
	SummaryFile = "summary.json"
	ChoiceFile  = "choice.json"
)

// work is a Task's view of the world while it does one block.
type work struct {
	Job
	block      string
	dir        string // for its outputs
	checkpoint string
	progress   func(done, total int)
	models     loaded.Lease
	cost       schemas.Cost // of its model work, if it has any
}

// out is the path of one of this stage's outputs.
func (w *work) out(name string) string { return store.Join(w.dir, name) }

// in is the path of one of a parent's outputs.
func (w *work) in(role, name string) string {
	return store.Join(w.Site.Root.Stage(w.Stage.Inputs[role].Stage), name)
}

// model is a folder on this machine with an input's model.
func (w *work) model(role string) (string, error) {
	return store.LocalModel(ModelPath(w.Site.Root, w.Stage.Inputs[role]))
}

// ModelPath is the folder of a model, whether a stage trained it or it came from outside.
func ModelPath(root artifact.Root, input schemas.Input) string {
	if input.Stage == "" {
		return input.Path
	}
	return store.Join(root.Stage(input.Stage), ModelFolder)
}

// blocks lists a parent's files for these parts.
func (w *work) blocks(role string, parts ...string) ([]string, error) {
	return w.Site.Root.Files(w.Stage.Inputs[role].Stage, parts...)
}

// rows reads a parent's files for these parts.
func rows[Row any](w *work, role string, parts ...string) ([]Row, error) {
	return artifact.Rows[Row](w.Site.Root, w.Stage.Inputs[role].Stage, parts...)
}

// questions reads whole parts of the data.
func (w *work) questions(parts ...string) ([]schemas.Question, error) {
	turns, err := rows[schemas.Turn](w, DataInput, parts...)
	return schemas.Questions(schemas.Group(turns)...), err
}

// blockDialogues reads this block of the data.
func (w *work) blockDialogues() ([]schemas.Dialogue, error) {
	turns, err := store.ReadTable[schemas.Turn](w.in(DataInput, w.block))
	return schemas.Group(turns), err
}

// Fit is the settings that all training stages share.
type Fit struct {
	Train schemas.Training `json:"train"`
	Seed  uint64           `json:"seed"`
	Parts []string         `json:"parts"` // of the data, to train on

	// DeviceSized becomes the stage's, which is how it stays out of the key.
	DeviceSized bool `json:"-"`
}

// SizedByDevice implements Sized.
func (f Fit) SizedByDevice() bool { return f.DeviceSized }

// run gives a trainer its job, and writes the figures that it returns.
func (f Fit) run(ctx context.Context, w *work, trainer func(train.Job, torch.Backend) ([]schemas.Step, error)) error {
	return w.alone(ctx, func(backend torch.Backend) (err error) {
		job := train.Job{
			Settings: f.Train, Seed: f.Seed, Out: w.out(ModelFolder), Progress: w.progress,
			Checkpoint: w.checkpoint, Every: w.Site.CheckpointEvery,
		}
		if w.Stage.DeviceSized {
			job.Settings.BatchTokens = 0
		}
		if job.Train, err = w.questions(f.Parts...); err != nil {
			return err
		}
		if job.Validation, err = w.questions(ValidationPart); err != nil {
			return err
		}
		loaded.MakeRoom(backend.Device)
		steps, err := trainer(job, backend)
		if err != nil {
			return err
		}
		return store.WriteTable(w.out(StepsFile), steps)
	})
}
