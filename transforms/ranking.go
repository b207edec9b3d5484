package transforms

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"reask/internal/artifact"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/retriever/bm25"
	"reask/models/rewriter/keywords"
	"reask/models/rewriter/keywords/weigher"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/schemas"
	"reask/transforms/stage"
)

// RankingTraining says how keywords are trained.
type RankingTraining struct {
	Train schemas.Training
	// Form is the form of the text. If it is empty, each validation tries all forms, and keeps the best.
	Form string
	// Encoder, if any, is added to a model that has none.
	Encoder *Encoder
	// Untrained starts the small network from random weights, and with no vocabulary.
	Untrained bool
}

// Encoder is a pretrained encoder that is to read conversations for keywords.
type Encoder struct {
	Model Model
	schemas.Encoding
}

// LoadEncoder is a model from outside, such as a sentence-transformers one.
func LoadEncoder(s Scope, from string, encoding schemas.Encoding) *Encoder {
	model := FindModel(s, from)
	if !s.Failed() {
		s.Refuse("from", weigher.CheckEncoder(model.outside.Dir))
	}
	return &Encoder{model, encoding}
}

// TrainKeywords learns the weights with which BM25 finds the relevant passages, on one or more data sets.
// BM25 searches a set's corpus, or else the passages that its judge has graded. The retriever only validates.
func TrainKeywords(s Scope, settings RankingTraining, start Keywords, retriever Retriever, data ...*Data) Keywords {
	switch {
	case s.Failed():
	case len(data) == 0:
		s.Failf("data", "it is missing: name a data set with judgements")
	case settings.Train.LoRA != nil:
		s.Failf("train.lora", "keywords are small, and are trained whole: remove it")
	case start.hasEncoder && (settings.Encoder != nil || settings.Untrained):
		s.Failf("from", "%s has an encoder already, so it can only be trained further: "+
			"remove encoder and untrained, or start from a pretrained encoder", start.Name)
	}
	s.checkForm(settings.Form)
	if s.Failed() {
		return Keywords{}
	}

	task := RankingTask{Fit: s.fit(settings.Train), Forms: schemas.Forms}
	if settings.Form != "" {
		task.Forms = []string{settings.Form}
	}
	if !settings.Untrained {
		start.Form = ""
		task.Start = weigher.Spec(start.spec())
	}
	if encoder := settings.Encoder; encoder != nil {
		task.Encoder, task.Encoding = encoder.Model.File(), encoder.Encoding
		start.Model.Origin, start.hasEncoder = encoder.Model.Origin, true
	}
	inputs := stage.Inputs{}
	questions, validation := 0, 0
	for i, d := range data {
		set, own := s.rankingSet(retriever, d)
		for role, ref := range own {
			inputs[roleInSet(role, i)] = ref
		}
		task.Sets = append(task.Sets, set)
		questions += d.Reward().turns()
		validation += d.Validation().turns()
	}
	output := s.Add(task, inputs)
	if s.Failed() {
		return Keywords{}
	}
	s.willReward(output, task.Sets[0].Reward, task.validations(questions)*validation*len(task.Forms))
	return start.madeBy(s, output, task.Sets[0].about(schemas.MethodRanking))
}

// rankingSet also returns the inputs that the set needs.
func (s Scope) rankingSet(retriever Retriever, data *Data) (RankingSet, stage.Inputs) {
	reward, inputs := s.reward(retriever, schemas.ScoreSignal, data.Reward(), data.Validation())
	set := RankingSet{Reward: reward, Part: data.Reward().Name, Words: bm25.Default()}
	for _, spec := range models.TreeOf(retriever.Spec).Specs {
		if own, is := spec.(bm25.Spec); is { // whose k1 and b are those to train for
			set.Words = own
		}
	}
	if data.HasCorpus() {
		data.addIndexes(schemas.BM25, set.Words, inputs)
	} else if !data.HasJudge() || len(data.Reward().qrels()) > 0 {
		s.Failf("data", "%s has no corpus, and its qrels have no texts of passages to train on: "+
			"add the corpus, or a judge in place of the qrels", data.Name)
	}
	return set, inputs
}

// roleInSet is the role of an input of one data set, from 0.
func roleInSet(role string, set int) string {
	if set == 0 {
		return role
	}
	return fmt.Sprint("set/", set+1, "/", role)
}

// RankingTask is the task of TrainKeywords.
type RankingTask struct {
	Fit
	Start    weigher.Spec     `json:"start"` // zero for random weights
	Encoder  models.File      `json:"encoder,omitzero" role:"encoder"`
	Encoding schemas.Encoding `json:"encoding,omitzero"`
	Forms    []string         `json:"forms"`
	Sets     []RankingSet     `json:"sets"`
}

// RankingSet is one data set of a RankingTask.
type RankingSet struct {
	Reward
	Part  string    `json:"part"` // that it learns from
	Words bm25.Spec `json:"words"`
}

func init() { stage.Register(RankingTask{}) }

// Kind implements stage.Task.
func (RankingTask) Kind() (string, int) { return schemas.MethodRanking, 1 }

// validations is the most that training on so many questions makes, the starting model's included.
func (t RankingTask) validations(questions int) int {
	every, steps := train.Steps(t.Train, questions)
	if t.Train.ValidateEvery > 0 {
		every = t.Train.ValidateEvery
	}
	return 1 + (steps+every-1)/max(1, every)
}

func (t RankingTask) try(env models.Env) error {
	if t.Start.Model.Input.Stage != "" { // which has not run yet
		t.Start = weigher.Spec{}
	}
	return loadOnce(func() (*weigher.Model, error) { return t.loadModel(env, nil) })
}

// loadModel gives the model rows for the words that are common in the sets.
func (t RankingTask) loadModel(env models.Env, sets []weigher.Set) (m *weigher.Model, err error) {
	start, dir := keywords.Untrained(t.Seed), ""
	if t.Start != (weigher.Spec{}) {
		if start, dir, err = keywords.Spec(t.Start).Load(env); err != nil {
			return nil, err
		}
	}
	encoder := weigher.OwnEncoder(start, dir)
	if t.Encoder.ID != "" {
		encoder = &weigher.Encoder{Encoding: t.Encoding}
		if encoder.Dir, err = env.Path(t.Encoder); err != nil {
			return nil, err
		}
	}
	return weigher.New(start.Extended(weigher.Usage(sets)), encoder, loaded.DeviceOf(env).Backend.Unrounded())
}

// Run implements stage.Task.
func (t RankingTask) Run(ctx context.Context, w *stage.Work) error {
	return w.Training(ctx, t.Sets[0].Consumer.Spec, func() (err error) {
		sets := make([]weigher.Set, len(t.Sets))
		for i, set := range t.Sets {
			if sets[i], err = set.openSet(ctx, w, i); err != nil {
				return err
			}
		}
		m, err := t.loadModel(w.Env(schemas.RewriterInput), sets)
		if err != nil {
			return err
		}
		defer m.Free()
		steps, err := m.Train(ctx, t.job(w), sets, t.Forms)
		if err != nil {
			return err
		}
		return writeSteps(w, steps, t.Sets[0].Scoring)
	})
}

// openSet reads the task's set of this number. It counts and leaves out the turns that can teach nothing.
func (s RankingSet) openSet(ctx context.Context, w *stage.Work, number int) (set weigher.Set, err error) {
	data := roleInSet(schemas.DataInput, number)
	env := w.Env(schemas.ConsumerInput)
	env.Index = func(index models.Index) string { return w.In(roleInSet(stage.IndexRole(index), number), "") }
	if w.Has(roleInSet(stage.IndexRole(s.Words.Index), number)) {
		set.Index, err = s.Words.Open(env.Index(s.Words.Index))
	} else {
		judged := artifact.Stream[schemas.Passage](w.Site.Root, w.Stage.Inputs[data].Stage, schemas.PassagesFolder)
		set.Index, err = bm25.BuildInMemory(ctx, judged, s.Words.K1, s.Words.B)
	}
	consumer, consumerErr := s.Consumer.Spec.OpenConsumer(env)
	metric, metricErr := s.Scoring.open(w)
	training, trainingErr := stage.ReadParts[schemas.Turn](w, data, s.Part)
	validation, validationErr := stage.ReadParts[schemas.Turn](w, data, schemas.ValidationPart)
	if err := errors.Join(err, consumerErr, metricErr, trainingErr, validationErr); err != nil {
		return set, err
	}
	set.Reward = reward.Of(consumer, metric)
	set.Validation = s.rewardable(w, schemas.Questions(schemas.Group(validation)...))
	set.Train = s.rewardable(w, schemas.Questions(schemas.Group(training)...))
	judged := len(set.Train)
	set.Train = slices.DeleteFunc(set.Train, func(q schemas.Question) bool { return !weigher.Teaches(set.Index, q) })
	w.Count("judged turns have no relevant passage in the corpus or no word to weigh, and teach nothing",
		judged-len(set.Train))
	if len(set.Train) == 0 || len(set.Validation) == 0 {
		return set, fmt.Errorf("data set %d of %s has no training turn or no validation turn with a relevant passage: "+
			"add dialogues or judgements", number+1, w.Stage.Name)
	}
	return set, nil
}
