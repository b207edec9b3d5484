package transforms

import (
	"cmp"
	"context"

	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter/keywords"
	"reask/models/rewriter/keywords/weigher"
	"reask/schemas"
	"reask/transforms/stage"
)

// Keywords is a rewriter that gives a weight to each word of the conversation.
type Keywords struct {
	Name  string
	Model Model  // without a Ref for the built-in one
	Form  string // one of schemas.Forms; if it is empty, the model's own

	hasEncoder bool
}

// BuiltInKeywords is the model that reask comes with. It needs no download and no corpus.
func BuiltInKeywords(s Scope) Keywords {
	name := schemas.KeywordsRewriter
	return Keywords{Name: cmp.Or(s.name, name), Model: Model{Origin: Origin{From: name}}}
}

// LoadKeywords is a keywords model from outside, such as one that reask exported.
func LoadKeywords(s Scope, from string) Keywords {
	k := Keywords{Name: cmp.Or(s.name, from), Model: FindModel(s, from)}
	if !s.Failed() {
		settings, err := keywords.Describe(k.Model.outside.Dir)
		s.Refuse("from", err)
		k.hasEncoder = settings.Encoding != nil
	}
	return k
}

// HasEncoder reports whether an encoder reads the conversation for it.
func (k Keywords) HasEncoder() bool { return k.hasEncoder }

func (k Keywords) spec() keywords.Spec {
	spec := keywords.Default()
	if k.Model.Ref != (stage.Ref{}) {
		spec = keywords.Spec{Model: k.Model.File()}
	}
	spec.Form = k.Form
	return spec
}

// Deployed implements Rewriter.
func (k Keywords) Deployed() models.RewriterSpec {
	if k.hasEncoder {
		return weigher.Spec(k.spec())
	}
	return k.spec()
}

func (k Keywords) on(s Scope, _ Part) rewriting {
	s.checkForm(k.Form)
	return rewriting{name: k.Name, origin: k.Model.Origin, spec: k.Deployed()}
}

func (s Scope) checkForm(form string) {
	if form != "" {
		s.Refuse("form", keywords.CheckForm(form))
	}
}

// madeBy is the rewriter that a stage makes of this one. Its folder remembers its form.
func (k Keywords) madeBy(s Scope, output stage.Ref, about Trained) Keywords {
	k.Name, k.Form = cmp.Or(s.name, k.Name), ""
	k.Model = k.Model.trainedAs(output)
	about.Name, about.Role = k.Name+s.suffix, schemas.RewriterInput
	about.Stage, about.Model = output.Key(), output.Key()
	s.Trained = append(s.Trained, about)
	s.Deploy(k.Name, k)
	return k
}

// KeywordsVariant is a rewriter with its scores on the validation data of one or more sets.
type KeywordsVariant struct {
	Keywords
	Scores []Scores
}

// ChooseKeywords is Choose for keywords. A variant's score is its mean over the sets.
func ChooseKeywords(s Scope, variants []KeywordsVariant) Keywords {
	if len(variants) == 0 || len(variants[0].Scores) == 0 {
		s.Failf("sweep", "it has nothing to choose from")
	}
	if s.Failed() {
		return Keywords{}
	}
	chosen := variants[0].Keywords
	task := ChooseKeywordsTask{Sets: len(variants[0].Scores)}
	inputs := stage.Inputs{}
	for _, v := range variants {
		if len(v.Scores) != task.Sets {
			s.Failf("sweep", "its variants must be scored on the same data")
		}
		task.Variants = append(task.Variants, v.spec())
		s.addChoosing(inputs, v.Scores...)
		chosen.hasEncoder = chosen.hasEncoder || v.hasEncoder // that spec opens a model without one too
	}
	return chosen.madeBy(s, s.Add(task, inputs), Trained{})
}

// ChooseKeywordsTask is the task of ChooseKeywords. Each variant has a numbered input for each set.
type ChooseKeywordsTask struct {
	Variants []keywords.Spec `json:"variants"`
	Sets     int             `json:"sets"`
}

func init() { stage.Register(ChooseKeywordsTask{}) }

// Kind implements stage.Task.
func (ChooseKeywordsTask) Kind() (string, int) { return "choose-keywords", 1 }

// try has nothing to try, since the stages that score the variants have opened them.
func (ChooseKeywordsTask) try(models.Env) error { return nil }

// Run implements stage.Task.
func (t ChooseKeywordsTask) Run(_ context.Context, w *stage.Work) error {
	choice, err := choose(w, len(t.Variants), t.Sets)
	if err != nil {
		return err
	}
	if err := t.Variants[choice.Winner].Copy(w.Env(schemas.RewriterInput), w.Out(schemas.ModelFolder)); err != nil {
		return err
	}
	return store.WriteJSON(w.Out(schemas.ChoiceFile), choice)
}
