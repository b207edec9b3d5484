package transforms

import (
	"cmp"
	"context"
	"path"

	"reask/models"
	"reask/models/system"
	"reask/schemas"
	"reask/transforms/stage"
)

// Predictions has a row for each turn of a part: its rewrite, and what a consumer made of that.
type Predictions struct {
	stage.Ref
	System
}

// System is what predictions came from.
type System struct {
	Consumer, Rewriter             string // their names; empty for none
	ConsumerOrigin, RewriterOrigin Origin
	OwnAnswers                     bool
	Rule                           bool // its rewriter costs nothing
	On                             Tested
	Rewriting, Consuming           stage.Ref // the stages in which its models worked
	// AfterRewriter is a digest of all that follows the rewriter, and Search of the retriever alone.
	AfterRewriter, Search string

	// Of a system that searches. Its Consumer is then the reader, if any, that comes after.
	Retriever, RetrieverFrom string
	Corpus                   string    // changes with what it searches
	Passages                 stage.Ref // if their text is at hand
	elsewhere                bool      // it searches no corpus of ours
}

// ConsumerName names its reader, or else its retriever.
func (s System) ConsumerName() string { return cmp.Or(s.Consumer, s.Retriever) }

func (s *System) consumedBy(consumer Consumer, data *Data) {
	s.AfterRewriter = consumer.digest()
	if !consumer.IsRetriever() {
		s.Consumer, s.ConsumerOrigin = consumer.Name, consumer.Model.Origin
		return
	}
	s.Retriever, s.RetrieverFrom = consumer.Name, consumer.Model.From
	s.Search = s.AfterRewriter
	s.Corpus = consumer.corpusOf(data)
	s.Passages = data.corpus()
	s.elsewhere = consumer.search.index == nil
}

// Tested names a part of some data.
type Tested struct {
	Data, Part string
	Split      stage.Ref
	File       string // pinned
}

func (p Part) tested() Tested {
	return Tested{Data: p.Data.Name, Part: p.Name, Split: p.Ref(), File: p.file()}
}

// Rewrite gives every turn of a part its rewrite. All who use that rewriter on that part share the stage.
func Rewrite(s Scope, rewriter Rewriter, part Part) Predictions {
	return s.predict("predict", rewritingOf(s, rewriter, part), nil, part, false)
}

// Predict puts a part through a rewriter, which may be nil, and a consumer. Histories have the gold answers.
func Predict(s Scope, rewriter Rewriter, consumer Consumer, part Part) Predictions {
	if routed, is := rewriter.(Routed); is {
		return routed.predict(s, consumer, part)
	}
	r := rewritingOf(s, rewriter, part)
	s = s.testing()
	if rewriter != nil {
		s.Refuse("rewriter", consumer.checkHears())
	}
	if r.spec != nil && !s.Failed() {
		shared := s.Named(path.Join(r.name, part.Data.Name, part.Name))
		r.made = shared.predict("rewrite", r, nil, part, false).Ref
		r.spec, r.model = nil, Model{}
		r.worked = r.made
	}
	return s.predict("predict", r, &consumer, part, false)
}

// Converse is Predict with the system's own earlier answers in the histories, as in production.
// Its rewrites then depend on its consumer, so it shares them with nobody.
func Converse(s Scope, rewriter Rewriter, consumer Consumer, part Part) Predictions {
	if consumer.IsRetriever() {
		s.Failf("answers", "a system that searches cannot have its own answers: remove it")
	}
	return s.testing().predict("predict", rewritingOf(s, rewriter, part), &consumer, part, true)
}

func (s Scope) predict(prefix string, r rewriting, consumer *Consumer, part Part, ownAnswers bool) Predictions {
	if s.Failed() || s.Refuse("data", part.checkPresent()) {
		return Predictions{}
	}
	system := System{
		Rewriter: cmp.Or(r.routerName, r.name), RewriterOrigin: r.origin, Rule: r.rule && r.routerName == "",
		OwnAnswers: ownAnswers, On: part.tested(),
	}
	task := PredictTask{Part: part.Name, OwnAnswers: ownAnswers}
	task.Rewriter.Spec = r.spec
	inputs := stage.Inputs{
		schemas.DataInput:     system.On.Split,
		schemas.RewritesInput: r.made,
		schemas.RewriterInput: r.model.Ref,
		schemas.RouterInput:   r.router,
	}
	if consumer != nil {
		task.Consumer = consumer.on(s, part)
		inputs = consumer.inputs(part.Data, inputs)
		system.consumedBy(*consumer, part.Data)
	}
	output := s.addAs(prefix, task, inputs)
	r.usedBy(s, output)
	s.willTest(output, schemas.RewriterInput, r.spec, part, !ownAnswers)
	system.Rewriting = r.worked
	if r.spec != nil {
		system.Rewriting = output
	}
	if consumer != nil {
		system.Consuming = output
		s.willTest(output, schemas.ConsumerInput, consumer.Spec, part, r.name == "" && !ownAnswers)
		consumer.usedBy(s, output)
	}
	return Predictions{output, system}
}

// PredictTask puts a part through a rewriter, a consumer, or both. Where it has rewrites
// from an earlier stage, those come first.
type PredictTask struct {
	Rewriter   models.Stored[models.RewriterSpec] `json:"rewriter,omitzero"`
	Consumer   models.Stored[models.ConsumerSpec] `json:"reader,omitzero"`
	Part       string                             `json:"part"`
	OwnAnswers bool                               `json:"own_answers,omitempty"`
}

func init() { stage.Register(PredictTask{}) }

// Kind implements stage.Task. Without a rewriter there are no fallbacks to record, so the first version stands.
func (t PredictTask) Kind() (string, int) {
	if t.Rewriter.Spec == nil {
		return "predict", 1
	}
	return "predict", 2
}

// Blocks implements stage.Fanned.
func (t PredictTask) Blocks() (string, []string) { return schemas.DataInput, []string{t.Part} }

// Specs implements stage.ModelUser.
func (t PredictTask) Specs() []models.Spec { return []models.Spec{t.Rewriter.Spec, t.Consumer.Spec} }

// Run implements stage.Task.
func (t PredictTask) Run(ctx context.Context, w *stage.Work) error {
	dialogues, err := w.Dialogues()
	if err != nil {
		return err
	}
	var predictions []schemas.Prediction
	err = w.Using(ctx, func() error {
		s, err := t.open(w)
		if err != nil {
			return err
		}
		if t.OwnAnswers {
			predictions, err = s.Converse(ctx, dialogues, w.Progress)
		} else {
			predictions, err = s.Predict(ctx, schemas.Questions(dialogues...), w.Progress)
		}
		return err
	}, t.Specs()...)
	if err != nil {
		return err
	}
	return stage.Write(w, w.Block, predictions)
}

func (t PredictTask) open(w *stage.Work) (s system.System, err error) {
	s = system.System{Given: map[string]schemas.Prediction{}, AtOnce: w.QuestionsAtOnce()}
	if s.Router, err = openRouter(w); err != nil {
		return s, err
	}
	if w.Has(schemas.RewritesInput) {
		rows, err := stage.ReadBlock[schemas.Prediction](w, schemas.RewritesInput)
		if err != nil {
			return s, err
		}
		for _, row := range rows {
			s.Given[row.ID] = row
		}
	}
	if t.Rewriter.Spec != nil {
		env, err := w.Env(schemas.RewriterInput)
		if err != nil {
			return s, err
		}
		if s.Rewriter, err = t.Rewriter.Spec.OpenRewriter(env); err != nil {
			return s, err
		}
	}
	if t.Consumer.Spec != nil {
		s.Consumer, err = openConsumer(w, t.Consumer.Spec)
	}
	return s, err
}
