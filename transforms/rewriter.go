package transforms

import (
	"cmp"
	"fmt"
	"path"

	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/nn/writer"
	"reask/models/rewriter"
	"reask/models/rewriter/given"
	"reask/schemas"
	"reask/transforms/stage"
)

// Rewriter is whatever changes questions, as stages use it: a Network, Given rewrites, a Perturbation,
// Custom, or one of those that is Routed.
type Rewriter interface {
	// Deployed returns the spec with which it rewrites any question. That is nil if it only knows the data's.
	Deployed() models.RewriterSpec
	// on says how it rewrites a part. It may add a stage to the scope for that.
	on(s Scope, part Part) rewriting
}

// rewriting is a rewriter on one part of some data.
type rewriting struct {
	name   string
	origin Origin
	rule   bool
	spec   models.RewriterSpec // nil for no rewriter
	worked stage.Ref           // the stage in which its model has worked already, if any

	// among lists rewriters of which one always gives the same text as this one, each under a name for its stages.
	// A consumer's outputs for those then serve, and it is asked nothing more.
	among []alternative
}

type alternative struct {
	name     string
	rewriter Rewriter
}

// rewritingOf takes a rewriter that may be nil. In a scope that shares, any work of its models goes into a stage
// of its own, which all who use that rewriter on that part read.
func rewritingOf(s Scope, rewriter Rewriter, part Part) rewriting {
	if rewriter == nil || s.Failed() {
		return rewriting{}
	}
	r := rewriter.on(s, part)
	if s.shares && !models.TreeOf(r.spec).IsFree() {
		r.worked = s.rewrite(r, part)
		r.spec = replaying(r.worked)
	}
	return r
}

// rewrite adds the stage that has the rewrite of each turn.
func (s Scope) rewrite(r rewriting, part Part) stage.Ref {
	return s.Named(path.Join(r.name, part.Data.Name, part.Name)).predict("rewrite", r, nil, part, false).Ref
}

// replaying is the spec of the rewrites that a stage has stored.
func replaying(rows stage.Ref) models.RewriterSpec {
	return given.Rewrites{Rows: models.FileOf(rows.Input, "")}
}

// Custom is any other rewriter, such as a rules.Rule or one of your own. Its Spec may hold the Spec of another.
type Custom struct {
	Name string
	Spec models.RewriterSpec
	From string // what results say that it is; the name of its kind if this is empty
}

func (c Custom) on(Scope, Part) rewriting {
	kind := c.Spec.Kind().Name
	origin := Origin{From: cmp.Or(c.From, kind)}
	return rewriting{name: cmp.Or(c.Name, kind), origin: origin, rule: models.TreeOf(c.Spec).IsFree(), spec: c.Spec}
}

// Deployed implements Rewriter.
func (c Custom) Deployed() models.RewriterSpec { return c.Spec }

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
	n.Spec.Model = n.Model.File()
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

// IsLlama reports whether the network is a Llama or a Qwen.
func (n Network) IsLlama() bool { return n.llama }

// CheckSettings refuses settings that contradict each other, or do not fit the model.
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
	return rewriting{name: n.Name, origin: n.Model.Origin, spec: n.Spec}
}

// Deployed implements Rewriter.
func (n Network) Deployed() models.RewriterSpec { return n.Spec }

// trainedAs is the network that a stage makes of this one.
func (n Network) trainedAs(s Scope, output stage.Ref) Network {
	n.Name = cmp.Or(s.name, n.Name)
	n.Model = n.Model.trainedAs(output)
	n.Spec.Model = n.Model.File()
	n.untaught = false
	return n
}

// openReference opens the model that a policy is held to, which must start out equal to the policy.
func openReference(w *stage.Work, spec rewriter.Spec) (*rewriter.Rewriter, error) {
	env := w.Env(schemas.RewriterInput)
	device := loaded.DeviceOf(env)
	device.Backend = device.Backend.Unrounded()
	env.Device = device
	return spec.Open(env)
}

// load opens a rewriter's folder to be trained.
func (f Fit) load(env models.Env, spec rewriter.Spec, parts rewriter.Parts) (*rewriter.Rewriter, error) {
	dir, settings, err := spec.Locate(env)
	if err != nil {
		return nil, err
	}
	parts.LoRA, parts.Seed = f.Train.LoRA, f.Seed
	return parts.Load(dir, settings, loaded.DeviceOf(env).Backend.Unrounded())
}
