package transforms

import (
	"cmp"
	"context"
	"path"

	"reask/models"
	"reask/models/rewriter/given"
	"reask/models/system"
	"reask/schemas"
	"reask/transforms/stage"
)

// Predictions has a row for each turn of a part: its rewrite, and what a consumer made of that.
type Predictions struct {
	stage.Ref
	System
	consumer consumer // the zero value if there are only rewrites
}

// System is what predictions came from.
type System struct {
	Reader, Rewriter                string // their names; empty for none
	ReaderOrigin, RewriterOrigin    Origin
	OwnAnswers                      bool
	Rule                            bool // its rewriter costs nothing
	On                              Tested
	Rewriting, Searching, Consuming stage.Ref // the stages in which its models worked
	// AfterRewriter is a digest of all that follows the rewriter, and Search of the retriever alone.
	AfterRewriter, Search string

	// Of a system that searches. It has a Reader only if one comes after the search.
	Retriever, RetrieverFrom string
	Corpus                   string    // changes with what it searches
	Passages                 stage.Ref // if their text is at hand
	elsewhere                bool      // it searches no corpus of ours
}

// ConsumerName names its reader, or else its retriever.
func (s System) ConsumerName() string { return cmp.Or(s.Reader, s.Retriever) }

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
	s = s.testing()
	s.shares = true
	if rewriter != nil {
		s.Refuse("rewriter", consumer.consumer().checkRewritable())
	}
	return s.predict("predict", rewritingOf(s, rewriter, part), consumer, part, false)
}

// Converse is Predict with the system's own earlier answers in the histories, as in production.
// Its rewrites then depend on its reader, so it shares them with nobody.
func Converse(s Scope, rewriter Rewriter, reader Reader, part Part) Predictions {
	return s.testing().predict("predict", rewritingOf(s, rewriter, part), reader, part, true)
}

// predict takes a consumer that may be nil.
func (s Scope) predict(prefix string, r rewriting, c Consumer, part Part, ownAnswers bool) Predictions {
	if s.Failed() || s.Refuse("data", part.checkPresent()) || c != nil && s.Refuse("", CheckReady(c)) {
		return Predictions{}
	}
	system := System{
		Rewriter: r.name, RewriterOrigin: r.origin, Rule: r.rule, Rewriting: r.worked,
		OwnAnswers: ownAnswers, On: part.tested(),
	}
	task := PredictTask{Rewriter: models.Store(r.spec), Part: part.Name, OwnAnswers: ownAnswers}
	inputs := stage.Inputs{schemas.DataInput: system.On.Split}
	switch {
	case c != nil && r.among != nil:
		task.Consumer.Spec = s.outputsAmong(r.among, c, part)
	case c != nil:
		task.Consumer.Spec = c.consumer().on(s, part, ownPassages, inputs)
	}
	output := s.addAs(prefix, task, inputs)
	if s.Failed() {
		return Predictions{}
	}
	s.willTest(output, schemas.RewriterInput, r.spec, part, !ownAnswers)
	s.willTest(output, schemas.ConsumerInput, task.Consumer.Spec, part, r.spec == nil && !ownAnswers)
	if !models.TreeOf(r.spec).IsFree() {
		system.Rewriting = output
	}
	if c == nil {
		return Predictions{Ref: output, System: system}
	}
	system.Consuming = output
	system.consumedBy(c.consumer(), part.Data)
	return Predictions{output, system, c.consumer()}
}

// outputsAmong is a consumer's stand-in, which takes each output from its predictions after other rewriters.
func (s Scope) outputsAmong(others []alternative, consumer Consumer, part Part) models.ConsumerSpec {
	var known given.Outputs
	for _, other := range others {
		predictions := Predict(s.Named(path.Join(s.name, other.name)), other.rewriter, consumer, part)
		known.Rows = append(known.Rows, models.FileOf(predictions.Input, ""))
	}
	return known
}

func (s *System) consumedBy(c consumer, data *Data) {
	s.AfterRewriter = c.digest()
	if c.metric.Kind().Ranks {
		s.searchedBy(c, data)
		s.Searching = s.Consuming
	} else {
		s.Reader, s.ReaderOrigin = c.name, c.origin
	}
}

// PredictTask puts a part through a rewriter, a consumer, or both.
type PredictTask struct {
	Rewriter   models.Stored[models.RewriterSpec] `json:"rewriter,omitzero"`
	Consumer   models.Stored[models.ConsumerSpec] `json:"reader,omitzero"`
	Part       string                             `json:"part"`
	OwnAnswers bool                               `json:"own_answers,omitempty"`
}

func init() { stage.Register(PredictTask{}) }

// Kind implements stage.Task.
func (PredictTask) Kind() (string, int) { return "predict", 3 }

// Blocks implements stage.Fanned.
func (t PredictTask) Blocks() (string, []string) { return schemas.DataInput, []string{t.Part} }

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
	}, t.Rewriter.Spec, t.Consumer.Spec)
	if err != nil {
		return err
	}
	return stage.Write(w, w.Block, predictions)
}

func (t PredictTask) open(w *stage.Work) (s system.System, err error) {
	s.AtOnce = w.QuestionsAtOnce()
	if t.Rewriter.Spec != nil {
		if s.Rewriter, err = t.Rewriter.Spec.OpenRewriter(w.Env(schemas.RewriterInput)); err != nil {
			return s, err
		}
	}
	if t.Consumer.Spec != nil {
		s.Consumer, err = t.Consumer.Spec.OpenConsumer(w.Env(schemas.ConsumerInput))
	}
	return s, err
}
