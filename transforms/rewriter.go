package transforms

import (
	"cmp"
	"fmt"

	"reask/models"
	"reask/models/nn/writer"
	"reask/models/rewriter"
	"reask/models/rewriter/rules"
	"reask/schemas"
	"reask/transforms/stage"
)

// Rewriter is whatever changes questions, as stages use it: a Network, Given rewrites, a Perturbation,
// Custom, or one of those that is Routed.
type Rewriter interface {
	// on says how it rewrites a part. It may add a stage to the scope for that.
	on(s Scope, part Part) rewriting
}

// rewriting has rewrites that a stage has made, a model for the other turns, both, or neither.
type rewriting struct {
	name   string
	origin Origin
	rule   bool
	made   stage.Ref
	worked stage.Ref // made, if a model made it
	spec   models.RewriterSpec
	model  Model

	router     stage.Ref // if any, which decides for each turn whether all of that applies
	routerName string
}

func rewritingOf(s Scope, r Rewriter, part Part) rewriting {
	if r == nil || s.Failed() {
		return rewriting{}
	}
	return r.on(s, part)
}

// Custom is any other rewriter, such as a rules.Rule or one of your own.
type Custom struct {
	Name  string
	Spec  models.RewriterSpec
	Model Model // the folder or the file that its spec opens, if any
}

func (c Custom) on(Scope, Part) rewriting {
	kind, _ := c.Spec.Kind()
	origin := Origin{From: cmp.Or(c.Model.From, kind)}
	_, rule := c.Spec.(rules.Rule)
	return rewriting{name: cmp.Or(c.Name, kind), origin: origin, rule: rule, spec: c.Spec, model: c.Model}
}

// Network is a rewriter that reask runs itself, and so can sample and train.
type Network struct {
	Name  string
	Spec  rewriter.Spec
	Model Model
	// KeepGiven is true if the user has set decoding.keep, grounded or avoid, which then stand whatever the prompt.
	KeepGiven bool

	positions int
	llama     bool
	untaught  bool // its model is from outside, and does not know reask's prompt
}

// LoadRewriter is a model from outside, with the settings that it remembers.
func LoadRewriter(s Scope, from string) Network {
	n := Network{Name: cmp.Or(s.name, from), Model: FindModel(s, from)}
	if s.Failed() {
		return n
	}
	var err error
	n.Spec.Rewriting, n.positions, err = rewriter.Describe(n.Model.outside.Dir)
	knows, promptErr := rewriter.KnowsPrompt(n.Model.outside.Dir)
	s.Refuse("from", cmp.Or(err, promptErr))
	n.untaught = !knows
	network, _ := writer.Read(n.Model.outside.Dir) // as Describe has
	n.llama = network.IsLlama()
	return n
}

// WithTemplate gives the network another prompt, or with none the one that it has, and drops the guards of the old one.
func (n Network) WithTemplate(template string) Network {
	if !n.KeepGiven {
		n.Spec.Rewriting = rewriter.Unguarded(n.Spec.Rewriting)
	}
	n.Spec.Prompt.Template = cmp.Or(template, n.Spec.Prompt.Template)
	return n
}

// Appending is the network as it best learns from Guide: it writes only the words to put after a question.
func (n Network) Appending() Network {
	n.Spec.Rewriting = rewriter.Appending(n.Spec.Rewriting)
	return n
}

// IsLlama is true of Qwen too.
func (n Network) IsLlama() bool { return n.llama }

// CheckSettings refuses those that contradict each other, or do not fit the model.
func (n Network) CheckSettings() error { return rewriter.Fits(n.Spec.Rewriting, n.positions) }

// CheckPrompt refuses a model that would be given a prompt which it has never seen.
func (n Network) CheckPrompt() error {
	if n.untaught && n.Spec.Prompt.Template == "" {
		return fmt.Errorf("%s: %w: give the rewriter the prompt.template that it was trained with, "+
			"or a method to train it by", n.Name, rewriter.ErrUnknownPrompt)
	}
	return nil
}

func (n Network) on(s Scope, _ Part) rewriting {
	s.Refuse("rewriter", cmp.Or(n.CheckSettings(), n.CheckPrompt()))
	return rewriting{name: n.Name, origin: n.Model.Origin, spec: n.Spec.ForWriting(), model: n.Model}
}

// trainedAs is the network that a stage makes of this one.
func (n Network) trainedAs(s Scope, output stage.Ref) Network {
	n.Name = cmp.Or(s.name, n.Name)
	n.Model = n.Model.trainedAs(output)
	n.untaught = false
	return n
}

// usedBy has a run try the frozen rewriter before that stage needs it.
func (r rewriting) usedBy(s Scope, user stage.Ref) {
	s.willOpen(user, r.model, func(env models.Env) error {
		_, err := r.spec.OpenRewriter(env)
		return err
	})
}

func (n Network) usedBy(s Scope, user stage.Ref) {
	rewriting{spec: n.Spec, model: n.Model}.usedBy(s, user)
}

func openNetwork(w *stage.Work, spec rewriter.Spec) (*rewriter.Rewriter, error) {
	env, err := w.Env(schemas.RewriterInput)
	if err != nil {
		return nil, err
	}
	return spec.Open(env)
}

// openReference is openNetwork for the model that a policy is held to, which must start out equal to it.
func openReference(w *stage.Work, spec rewriter.Spec) (*rewriter.Rewriter, error) {
	env, err := w.Env(schemas.RewriterInput)
	if err != nil {
		return nil, err
	}
	env.Backend = env.Backend.Unrounded()
	return spec.Open(env)
}

// load opens a rewriter's folder to be trained.
func (f Fit) load(w *stage.Work, spec rewriter.Spec, parts rewriter.Parts) (*rewriter.Rewriter, error) {
	env, err := w.Env(schemas.RewriterInput)
	if err != nil {
		return nil, err
	}
	settings, err := spec.Settings(env.Path)
	if err != nil {
		return nil, err
	}
	parts.LoRA, parts.Seed = f.Train.LoRA, f.Seed
	return parts.Load(env.Path, settings, env.Backend.Unrounded())
}
