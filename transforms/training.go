package transforms

import (
	"context"
	"slices"

	"reask/models/train"
	"reask/schemas"
	"reask/transforms/stage"
)

// Trained is a model that a stage of the experiment trains or chooses.
type Trained struct {
	Name, Role string
	Stage      string // its key
	Model      string // the key of the stage whose folder also remembers all its settings
	Metric     string // that it is validated or rewarded by, if any

	// Of a reader that learns from rewrites: the key of their stage.
	Rewrites string
	// Of a rewriter.
	Method, Signal string
	Teacher        string // whose rewrites it learns
	BeamRollouts   bool
	Winners        Selection // of best-of
}

// Fit is the settings that all training stages share.
type Fit struct {
	Train schemas.Training `json:"train"`
	Seed  uint64           `json:"seed"`
	Parts []string         `json:"parts"` // of the data, to train on
}

// fit scales the settings that count steps along with the data.
func (s Scope) fit(training schemas.Training, parts ...string) Fit {
	if training.Epochs < 1 || training.Batch < 1 || training.Patience < 1 {
		s.Failf("train", "it needs epochs, a batch and patience: start from the defaults in package schemas")
	}
	training.Steps = s.scaled(training.Steps)
	training.ValidateEvery = s.scaled(training.ValidateEvery)
	if training.Warmup >= 1 {
		training.Warmup = max(1, training.Warmup*s.Settings.Scale)
	}
	return Fit{Train: training, Seed: s.seed, Parts: parts}
}

// run gives a trainer its job on the tensor thread, and writes the steps that it returns.
// The reward is zero for a trainer that has none.
func (f Fit) run(
	ctx context.Context, w *stage.Work, reward Reward, trainer func(train.Job) ([]schemas.Step, error),
) error {
	return w.Training(ctx, reward.Consumer.Spec, func() error {
		// The rows are read only now, so that stages which wait for their turn hold none.
		training, err := w.Questions(f.Parts...)
		if err != nil {
			return err
		}
		validation, err := w.Questions(schemas.ValidationPart)
		if err != nil {
			return err
		}
		job := f.job(w)
		job.Train, job.Validation = reward.rewardable(w, training), reward.rewardable(w, validation)
		steps, err := trainer(job)
		if err != nil {
			return err
		}
		return writeSteps(w, steps, reward.Scoring)
	})
}

// job is a trainer's job, without its questions.
func (f Fit) job(w *stage.Work) train.Job {
	return train.Job{
		Settings:   f.Train,
		Seed:       f.Seed,
		Out:        w.Out(schemas.ModelFolder),
		Progress:   w.Progress,
		Checkpoint: w.Checkpoint,
		Every:      w.Site.CheckpointEvery,
	}
}

func writeSteps(w *stage.Work, steps []schemas.Step, scoring Scoring) error {
	if !slices.ContainsFunc(steps, func(step schemas.Step) bool { return step.Kept }) {
		w.Note("every checkpoint validated worse than the model that training began with, " +
			"so the starting model is kept: lower train.learning_rate, or train on more dialogues")
	}
	return writeScored(w, schemas.StepsFile, steps, scoring)
}
