package transforms

import (
	"cmp"
	"fmt"
	"slices"

	"reask/internal/store"
	"reask/models"
	"reask/models/reader"
	"reask/models/reader/classifier"
	"reask/schemas"
	"reask/transforms/stage"
)

// Consumer is whatever takes a rewritten question, as stages use it. One of your own is a value of this type.
type Consumer struct {
	Name   string
	Spec   models.ConsumerSpec
	Metric models.Metric // of its rewards
	Model  Model         // the folder or the file that its spec opens, if any

	unready error      // why it cannot be used as it is
	search  *searching // nil unless it is a retriever
}

// LoadConsumer is a model from outside, with the settings that it remembers.
func LoadConsumer(s Scope, from string) Consumer {
	c := Consumer{Name: cmp.Or(s.name, from), Model: FindModel(s, from)}
	if s.Failed() {
		return c
	}
	labels, err := classifier.Describe(c.Model.outside.Dir)
	if labels != nil {
		c.Spec, c.Metric = classifier.Spec{Labels: labels}, models.Accuracy{}
		return c
	}
	reading, ready, readerErr := reader.Describe(c.Model.outside.Dir)
	s.Refuse("from", cmp.Or(readerErr, err))
	c.Spec, c.Metric = reader.Spec{Reading: reading}, models.F1{}
	if !ready {
		c.unready = reader.ErrNoHead
	}
	return c
}

// Reading gives the settings of a reader, and for any other consumer their defaults.
func (c Consumer) Reading() reader.Spec {
	if spec, ok := c.Spec.(reader.Spec); ok {
		return spec
	}
	return reader.Spec{Reading: schemas.DefaultReading()}
}

// WithReading gives a reader under other settings, and any other consumer as it is.
func (c Consumer) WithReading(spec reader.Spec) Consumer {
	if before, ok := c.Spec.(reader.Spec); ok {
		c.Spec = spec
		if spec.Heads != before.Heads {
			c.unready = reader.ErrNoHead
		}
	}
	return c
}

// digest tells consumers apart by their settings and their model, whatever their names are.
func (c Consumer) digest() string {
	model := c.Model.Input
	model.Path = ""
	return store.DigestOf([]any{fmt.Sprintf("%T", c.Spec), c.Spec, model})[:24]
}

// CheckReady refuses a consumer that cannot be used as it is.
func (c Consumer) CheckReady() error {
	switch {
	case c.Spec == nil || c.Metric == nil:
		return fmt.Errorf("the consumer %s needs a Spec and a Metric", c.Name)
	case c.unready != nil:
		return fmt.Errorf("%s: %w", c.Name, c.unready)
	}
	return nil
}

// CheckData refuses parts that the consumer cannot work on, or on which its metric scores nothing.
func (c Consumer) CheckData(parts ...Part) error {
	for _, part := range parts {
		if err := cmp.Or(c.CheckInput(part), checkScored(c.Metric, part)); err != nil {
			return err
		}
	}
	return nil
}

// CheckInput refuses a part that the consumer cannot work on.
func (c Consumer) CheckInput(part Part) error {
	_, _, err := c.specFor(part)
	return err
}

func (c Consumer) specFor(part Part) (spec models.ConsumerSpec, note string, err error) {
	if err := part.checkPresent(); err != nil {
		return nil, "", err
	}
	if spec, note, err = c.specOn(part, part.Dialogues()); err != nil {
		return nil, "", err
	}
	return spec, note, c.checkSearchable(part)
}

// specOn takes the part's dialogues as the consumer will get them.
func (c Consumer) specOn(part Part, dialogues []schemas.Dialogue) (spec models.ConsumerSpec, note string, err error) {
	particular, depends := c.Spec.(models.DataSpec)
	if !depends {
		return c.Spec, "", nil
	}
	all := part.division().task.relabel(part.division().all())
	if spec, note, err = particular.ForData(dialogues, all); err != nil {
		return nil, "", fmt.Errorf("%s %w", part.Data.Name, err)
	}
	return spec, note, nil
}

// note tells the user what a consumer has to say about the part's data, if anything.
func (p Part) note(note string) {
	if note != "" {
		p.Data.scope.notef("", "%s", note)
	}
}

// checkScored refuses a part on which a metric scores nothing.
func checkScored(metric models.Metric, part Part) error {
	if _, ranks := metric.(models.RankingMetric); ranks {
		return part.checkJudged()
	}
	if !part.Any(func(turn schemas.Turn) bool { return models.Counts(metric, turn) }) {
		name, _ := metric.Kind()
		return fmt.Errorf("%s has no %s turn that %s can score", part.Data.Name, part.Name, name)
	}
	return nil
}

// on gives the spec with which the consumer works on parts of one data set.
func (c Consumer) on(s Scope, parts ...Part) models.Stored[models.ConsumerSpec] {
	var stored models.Stored[models.ConsumerSpec]
	for _, part := range parts {
		if s.Failed() || s.Refuse("", c.CheckReady()) {
			break
		}
		spec, note, err := c.specFor(part)
		s.Refuse("data", err)
		part.note(note)
		stored.Spec = spec
	}
	return stored
}

// usedBy has a run try the consumer before that stage needs it.
func (c Consumer) usedBy(s Scope, user stage.Ref) {
	s.willOpen(user, c.Model, func(env models.Env) error {
		_, err := c.Spec.OpenConsumer(env)
		return err
	})
}

func openConsumer(w *stage.Work, spec models.ConsumerSpec) (models.Consumer, error) {
	env, err := w.Env(schemas.ConsumerInput)
	if err != nil {
		return nil, err
	}
	return spec.OpenConsumer(env)
}

// JudgedBy gives the consumer with a judge in place of its metric.
func (c Consumer) JudgedBy(s Scope, judge models.Metric) Consumer {
	if c.IsRetriever() {
		s.Failf("judge", "a judge scores answers, and %s is a retriever: add a reader, or remove it", c.Name)
	}
	c.Metric = judge
	return c
}

// Scoring is the metric of a task. F1 is left out of its settings.
type Scoring struct {
	Stored models.Stored[models.Metric] `json:"metric,omitzero"`
}

func scoringBy(metric models.Metric) Scoring {
	if _, usual := metric.(models.F1); usual {
		return Scoring{}
	}
	return Scoring{models.Stored[models.Metric]{Spec: metric}}
}

// Metric gives it.
func (s Scoring) Metric() models.Metric {
	if s.Stored.Spec == nil {
		return models.F1{}
	}
	return s.Stored.Spec
}

// judge is the metric if that asks a model, and else nil.
func (s Scoring) judge() models.Spec {
	if judge, is := s.Stored.Spec.(models.Judge); is {
		return judge
	}
	return nil
}

// open gives the metric, ready to score.
func (s Scoring) open(w *stage.Work) (models.Metric, error) {
	judge, is := s.Metric().(models.Judge)
	if !is {
		return s.Metric(), nil
	}
	env, err := w.Env(schemas.JudgeRole)
	if err != nil {
		return nil, err
	}
	return judge.OpenJudge(env)
}

// learnsFrom is false of a turn on which a search has nothing to find, and so would earn the same whatever it asked.
func (s Scoring) learnsFrom(turn schemas.Turn) bool {
	_, ranks := s.Metric().(models.RankingMetric)
	return !ranks || len(turn.Judgements) > 0
}

// rewardable keeps the questions that it learns from, and counts the others.
func (s Scoring) rewardable(w *stage.Work, questions []schemas.Question) []schemas.Question {
	all := len(questions)
	questions = slices.DeleteFunc(questions, func(q schemas.Question) bool { return !s.learnsFrom(q.Turn) })
	w.Count("turns have no judgement, and earn no reward", all-len(questions))
	return questions
}

// writeScored writes a table whose columns of scores are named as suits the metric.
func writeScored[Row any](w *stage.Work, name string, rows []Row, scoring Scoring) error {
	if metric, _ := scoring.Metric().Kind(); !schemas.ScoresAnswers(metric) {
		return store.WriteRenamed(w.Out(name), rows)
	}
	return stage.Write(w, name, rows)
}
