package transforms

import (
	"cmp"
	"context"
	"reflect"

	"reask/models"
	"reask/models/rewriter"
	"reask/models/train"
	"reask/schemas"
	"reask/transforms/stage"
)

// Examples is turns with the rewrites to learn: a data set with its own rewrites, or one that is Taught.
type Examples interface {
	examples(s Scope) Taught
}

// Taught is a data set whose rewrites come from a stage: that of Teach, Guide or Select.
type Taught struct {
	stage.Ref
	parts []string // to train on
	about Trained  // what results say of such training
}

func (t Taught) examples(Scope) Taught { return t }

// CheckRewriterTraining refuses data that has no rewrites to train and validate on.
func CheckRewriterTraining(data *Data) error { return CheckRewritten(data.Train(), data.Validation()) }

func (d *Data) examples(s Scope) Taught {
	s.Refuse("data", CheckRewriterTraining(d))
	parts := []string{schemas.TrainPart, schemas.RewardPart}
	return Taught{d.Train().Ref(), parts, Trained{Method: schemas.MethodSupervised}}
}

// TrainRewriter teaches a network the rewrites in its examples.
//
// Of the settings for decoding, only the longest rewrite bears on that, so no other enters the key. Where they
// differ from the defaults, a further stage makes a copy of the model that remembers them, for use elsewhere.
func TrainRewriter(s Scope, training schemas.Training, start Network, examples Examples) Network {
	if s.Failed() || s.Refuse("", start.CheckSettings()) {
		return Network{}
	}
	data := examples.examples(s)
	about := data.about
	if about.Method == schemas.MethodSupervised && start.Spec.Prompt.Append {
		s.Failf("", "a rewriter that only appends words cannot learn whole rewrites: set prompt.append to false")
	}
	if about.Method != schemas.MethodBestOf {
		start = start.WithTemplate("")
	}
	task := PretrainTask{s.fit(training, data.parts...), start.Spec.ForTraining()}
	output := s.Add(task, stage.Inputs{schemas.DataInput: data.Ref})
	trained := start.trainedAs(s, output)
	configured := output
	if !reflect.DeepEqual(task.Rewriting, start.Spec.Rewriting) {
		configured = s.Add(ConfigureTask{trained.Spec}, nil)
		s.Attach(configured, output)
	}
	trained.Model.Teacher = cmp.Or(about.Teacher, trained.Model.Teacher)
	return s.record(trained, configured, about)
}

// record enters a rewriter among the trained models.
func (s Scope) record(n Network, configured stage.Ref, about Trained) Network {
	about.Name = n.Name + s.suffix
	about.Role = schemas.RewriterInput
	about.Stage = n.Model.Key()
	about.Model = configured.Key()
	s.Trained = append(s.Trained, about)
	s.Deploy(n.Name, n)
	return n
}

// Deploy has the results record a rewriter's spec under a name, so that export can write it.
func (s Scope) Deploy(name string, rewriter Rewriter) {
	if spec := rewriter.Deployed(); spec != nil && !s.Failed() {
		s.Deployable[name+s.suffix] = spec
	}
}

// PretrainTask is the task of TrainRewriter.
type PretrainTask struct {
	Fit
	rewriter.Spec
}

// ConfigureTask copies a rewriter's folder, and has the copy remember these settings.
type ConfigureTask struct {
	rewriter.Spec
}

func init() {
	stage.Register(PretrainTask{})
	stage.Register(ConfigureTask{})
}

// Kind implements stage.Task.
func (PretrainTask) Kind() (string, int) { return "pretrain", 1 }

func (t PretrainTask) try(env models.Env) error {
	return loadOnce(func() (*rewriter.Rewriter, error) { return t.load(env, t.Spec, rewriter.Parts{}) })
}

// Run implements stage.Task.
func (t PretrainTask) Run(ctx context.Context, w *stage.Work) error {
	return t.run(ctx, w, Reward{}, func(job train.Job) ([]schemas.Step, error) {
		r, err := t.load(w.Env(schemas.RewriterInput), t.Spec, rewriter.Parts{})
		if err != nil {
			return nil, err
		}
		defer r.Free()
		return r.Train(ctx, job)
	})
}

// Kind implements stage.Task.
func (ConfigureTask) Kind() (string, int) { return "configure", 1 }

// Run implements stage.Task.
func (t ConfigureTask) Run(_ context.Context, w *stage.Work) error {
	return copyConfigured(w, t.Spec)
}

func copyConfigured(w *stage.Work, spec rewriter.Spec) error {
	dir, settings, err := spec.Locate(w.Env(schemas.RewriterInput))
	if err != nil {
		return err
	}
	return rewriter.Copy(dir, w.Out(schemas.ModelFolder), settings)
}
