// Package transforms has the stages of an experiment as functions that chain, one to a file with its Task.
//
// Each takes a Scope and typed references to what it needs, and gives a reference to its output. Nothing runs
// yet: the stages gather in the scope's graph, with their keys. A transform that is refused gives a reference to
// nothing, and so do all after it. The scope's Err says why.
package transforms

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"reask/internal/source"
	"reask/internal/spool"
	"reask/models"
	"reask/schemas"
	"reask/transforms/stage"
)

// Settings hold for all the stages of a scope.
type Settings struct {
	Seed      uint64  // of splits and of training
	Scale     float64 // the share of the data, and of step counts, to use; 0 is all
	Precision string  // auto if it is empty

	// Round is the round in which tests ask their services. A gate or a pin needs the fresh one of run.Round.
	Round schemas.Round
	// Labelling pools the results of each search that is tested, for people to grade, and scores none of them.
	Labelling bool

	Download func(file string, done, total int64) // may be nil
}

// Place is where a stage's settings were given, such as an entry of an experiment file. A key is one of those
// settings, or empty for all of them.
type Place interface {
	Path(key string) string   // names it in a note
	Folder(key string) string // that a relative path in it starts from
	Errorf(key, format string, args ...any) error
}

// Scope is a graph that is being built, with the name and the seed of the stages that are added through it.
type Scope struct {
	*Chain
	name   string
	place  Place
	seed   uint64
	suffix string // of the names of what a later seed makes anew
	isTest bool   // its stages ask their services in the round of the run
	shares bool   // its rewriters store their rewrites in stages, which all systems with them share
	trains bool   // its tests only serve to choose a model, so a gate does not repeat them
}

// Chain is what the scopes of one experiment share.
type Chain struct {
	stage.Graph
	Settings Settings
	Notes    []string // what the user should know about the data
	// Unconfirmed names the inputs that came from the cache, as their source was out of reach.
	Unconfirmed []string
	Trained     []Trained
	Access      map[string]schemas.Access // to its endpoints, by their names
	// Deployable has, by name, the specs of the rewriters that work outside the experiment too.
	Deployable map[string]models.RewriterSpec
	// Asking has the keys of the tests that ask a service.
	Asking []string

	ctx       context.Context // of downloads while it is built
	err       error
	files     map[located]source.File
	outside   map[located]Model
	fetchable map[string]*outsideModel // by the id of its file
	trials    []trial
	asks      []ask
	gradings  []grading
	services  map[string][]models.ServiceSpec // by the key of the stage that asks them
	tests     spool.Dialogues
	divided   bool // some data set has left out its overlaps with tests
}

// NewScope begins an experiment.
func NewScope(ctx context.Context, settings Settings) Scope {
	settings.Scale = cmp.Or(settings.Scale, 1)
	settings.Precision = cmp.Or(settings.Precision, "auto")
	chain := &Chain{
		Graph:      stage.Graph{Precision: settings.Precision},
		Settings:   settings,
		Access:     map[string]schemas.Access{},
		ctx:        ctx,
		services:   map[string][]models.ServiceSpec{},
		fetchable:  map[string]*outsideModel{},
		Deployable: map[string]models.RewriterSpec{},
		files:      map[located]source.File{},
		outside:    map[located]Model{},
	}
	return Scope{Chain: chain, place: named(""), seed: settings.Seed}
}

// Named gives a scope whose stages are called KIND/name. No name enters a key.
func (s Scope) Named(name string) Scope {
	s.name = name
	if _, plain := s.place.(named); plain {
		s.place = named(name)
	}
	return s
}

// At gives a scope whose errors and notes name this place.
func (s Scope) At(place Place) Scope {
	s.place = place
	return s
}

// Seeded gives a scope that trains with another seed, on the same splits.
func (s Scope) Seeded(seed uint64) Scope {
	s.seed = seed
	return s
}

// Repeated is Seeded for stages that the graph already has with another seed. Their names gain this one.
func (s Scope) Repeated(seed uint64) Scope {
	s.suffix = fmt.Sprint("/seed-", seed)
	return s.Seeded(seed)
}

// Name returns the name of what the scope makes.
func (s Scope) Name() string { return s.name + s.suffix }

// BareName is Name without what a later seed adds to it.
func (s Scope) BareName() string { return s.name }

// Add puts a stage into the graph. Every transform calls it.
func (s Scope) Add(task stage.Task, inputs stage.Inputs) stage.Ref {
	kind, _ := task.Kind()
	return s.addAs(kind, task, inputs)
}

func (s Scope) addAs(prefix string, task stage.Task, inputs stage.Inputs) stage.Ref {
	if s.Failed() {
		return stage.Ref{}
	}
	name := path.Join(prefix, s.name)
	names := []string{name + s.suffix}
	if s.suffix != "" && slices.ContainsFunc(s.Stages, func(other schemas.Stage) bool { return other.Name == name }) {
		names = []string{name, name + s.suffix} // it is the same stage, unless the seed makes a difference
	}
	round := ""
	if s.isTest {
		round = s.Settings.Round.Name
	}
	ref, err := s.Graph.Add(round, task, inputs, names...)
	s.Refuse("", err)
	tree := models.TreeOf(task)
	s.willOpen(ref, task, tree.Files)
	s.remember(ref, tree.Services())
	return ref
}

// Err is why the first transform that was refused was so.
func (c *Chain) Err() error { return c.err }

// Failed reports whether any transform has been refused.
func (c *Chain) Failed() bool { return c.err != nil }

// Failf refuses the setting at a key, unless something was refused before.
func (s Scope) Failf(key, format string, args ...any) { s.Fail(s.place.Errorf(key, format, args...)) }

// Fail is Failf for an error that names its own place, or is nil.
func (c *Chain) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Refuse is Failf for an error that may be nil. It reports whether anything has been refused so far.
func (s Scope) Refuse(key string, err error) bool {
	if err != nil {
		s.Failf(key, "%w", err)
	}
	return s.Failed()
}

// notef tells the user something about the setting at a key, once.
func (s Scope) notef(key, format string, args ...any) {
	note := s.place.Path(key) + ": " + fmt.Sprintf(format, args...)
	if !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

// scaled is the scope's share of a count. Only zero becomes zero.
func (s Scope) scaled(count int) int {
	return min(count, max(1, int(math.Round(s.Settings.Scale*float64(count)))))
}

// named is the Place of settings that a Go program gives.
type named string

func (n named) Path(key string) string {
	return cmp.Or(strings.Trim(string(n)+"."+key, "."), "the experiment")
}
func (named) Folder(string) string { return "." }

func (n named) Errorf(key, format string, args ...any) error {
	return fmt.Errorf("%s: %w", n.Path(key), fmt.Errorf(format, args...))
}
