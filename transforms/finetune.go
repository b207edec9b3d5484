package transforms

import (
	"cmp"
	"context"
	"path"
	"slices"

	"reask/internal/metrics"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/reader"
	"reask/models/train"
	"reask/schemas"
	"reask/transforms/stage"
)

// ReaderTraining says how a reader is trained.
type ReaderTraining struct {
	Train schemas.Training
	// Reading is taken from the starting model if it is zero.
	Reading schemas.Reading
	// HeadsGiven keeps the heads that Reading names. Otherwise data with yes or no answers gets CoQA's.
	HeadsGiven bool
	// Rewriter, if any, has the reader trained on its output in place of the questions, or with EXCORD beside them.
	Rewriter Rewriter
	EXCORD   *schemas.EXCORD
}

// DefaultReaderTraining returns the settings of an experiment file's "train: {}".
func DefaultReaderTraining() ReaderTraining {
	return ReaderTraining{Train: schemas.DefaultReaderTraining()}
}

// CheckReaderTraining refuses data that a reader cannot be trained on.
func CheckReaderTraining(data *Data) error {
	return CheckData(Reader{}.findingSpans(reader.Spec{}), data.Train(), data.Reward(), data.Validation())
}

// TrainReader teaches a model the answers in its data, and chooses its threshold.
func TrainReader(s Scope, settings ReaderTraining, start Reader, data *Data) Reader {
	if settings.EXCORD != nil && settings.Rewriter == nil {
		s.Failf("excord", "it needs rewrites to be consistent with: name a rewriter in %s", s.place.Path("rewriter"))
	}
	if settings.Train.LoRA != nil {
		s.Failf("train.lora", "only a rewriter is trained with LoRA: remove it")
	}
	if s.Failed() || s.Refuse("data", CheckReaderTraining(data)) {
		return Reader{}
	}
	reading := cmp.Or(settings.Reading, start.Reading().Reading)
	reading.Threshold = 0
	if !settings.HeadsGiven && data.Train().Any(saysYesOrNo) {
		reading.Heads = schemas.CoQAHeads
	}
	inputs := stage.Inputs{schemas.DataInput: data.Train().Ref()}
	rewrite := func(part Part) {
		inputs[part.Name] = Rewrite(s.Named(path.Join(s.name, part.Name)), settings.Rewriter, part).Ref
	}
	if settings.Rewriter != nil {
		rewrite(data.Train())
	}
	if settings.Rewriter != nil && settings.EXCORD == nil { // EXCORD is validated as it is tested, on the questions
		rewrite(data.Validation())
	}

	spec := reader.Spec{Reading: reading, Model: start.Model.File()}
	output := s.Add(FinetuneTask{s.fit(settings.Train, schemas.TrainPart), spec, settings.EXCORD}, inputs)
	trained := Reader{Name: cmp.Or(s.name, start.Name), Model: start.Model.trainedAs(output)}
	trained = trained.findingSpans(reader.Spec{Reading: reading, Tuned: true})
	s.Trained = append(s.Trained, Trained{
		Name: trained.Name + s.suffix, Role: schemas.ConsumerInput, Stage: output.Key(), Model: output.Key(),
		Metric: schemas.F1Metric, Rewrites: inputs[schemas.TrainPart].Key(),
	})
	return trained
}

func saysYesOrNo(turn schemas.Turn) bool {
	answer := metrics.Normalize(turn.Answer)
	return turn.Format != schemas.QuAC && (answer == "yes" || answer == "no")
}

// FinetuneTask is the task of TrainReader. Any rewrites are inputs that are named after their parts.
type FinetuneTask struct {
	Fit
	reader.Spec
	EXCORD *schemas.EXCORD `json:"excord,omitempty"`
}

func init() { stage.Register(FinetuneTask{}) }

// Kind implements stage.Task.
func (FinetuneTask) Kind() (string, int) { return "finetune", 1 }

func (t FinetuneTask) try(env models.Env) error {
	return loadOnce(func() (*reader.Reader, error) { return t.loadReader(env) })
}

func (t FinetuneTask) loadReader(env models.Env) (*reader.Reader, error) {
	dir, err := env.Path(t.Model)
	if err != nil {
		return nil, err
	}
	return reader.LoadForTraining(dir, t.Reading, loaded.DeviceOf(env).Backend, t.Seed)
}

// Run implements stage.Task.
func (t FinetuneTask) Run(ctx context.Context, w *stage.Work) error {
	return t.run(ctx, w, Reward{}, func(job train.Job) ([]schemas.Step, error) {
		r, err := t.loadReader(w.Env(schemas.ConsumerInput))
		if err != nil {
			return nil, err
		}
		defer r.Free()
		if t.EXCORD != nil {
			rewritten, err := rewrittenThroughout(w, job.Train)
			if err != nil {
				return nil, err
			}
			return r.TrainConsistent(ctx, job, *t.EXCORD, rewritten)
		}
		if w.Has(schemas.TrainPart) {
			err = cmp.Or(
				askRewrites(w, job.Train, schemas.TrainPart),
				askRewrites(w, job.Validation, schemas.ValidationPart),
			)
		}
		if err != nil {
			return nil, err
		}
		return r.Train(ctx, job)
	})
}

// askRewrites replaces the questions of a part. As in a test, histories stay as they were said.
func askRewrites(w *stage.Work, questions []schemas.Question, part string) error {
	predictions, err := stage.ReadParts[schemas.Prediction](w, part, part)
	for i, p := range predictions {
		questions[i].Question = p.Rewrite
	}
	return err
}

// rewrittenThroughout gives the training questions by id, rewritten along with those in their histories.
func rewrittenThroughout(w *stage.Work, questions []schemas.Question) (map[string]schemas.Query, error) {
	questions = slices.Clone(questions)
	err := askRewrites(w, questions, schemas.TrainPart)
	turns := make([]schemas.Turn, len(questions))
	for i, q := range questions {
		turns[i] = q.Turn
	}
	rewritten := map[string]schemas.Query{}
	for _, q := range schemas.Questions(schemas.Group(turns)...) {
		rewritten[q.ID] = q.Query()
	}
	return rewritten, err
}
