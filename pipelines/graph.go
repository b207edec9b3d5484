// Package pipelines has the Graph of an experiment: a chain of transforms, and what its results are to compare.
// Load builds one from an experiment file, with the same functions that a Go program would use.
package pipelines

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"reask/internal/source"
	"reask/schemas"
	"reask/transforms"
	"reask/transforms/stage"
)

// Graph is an experiment. Package run runs it.
type Graph struct {
	transforms.Scope // to add its stages to

	Name   string
	Margin float64  // within which scores are equivalent
	Seeds  []uint64 // that its systems were trained with, if several

	Systems    []System
	Rewriters  []Rewriter
	Routers    []Router
	Sweeps     []Sweep
	Headroom   []transforms.Headroom
	Robustness []Robustness
	Required   []Required
	Pools      []transforms.Pool // of the tests that a judge or people grade

	// Only a graph from a file has these.
	Experiment schemas.Experiment // with every default filled in
	Resolved   []byte             // that, as a file that gives the same keys from any folder
}

// System is a consumer with the rewriter, if any, that comes before it.
type System struct {
	Name      string
	Baseline  string              // the system that it is compared with, if any
	Scores    []transforms.Scores // for each of the seeds
	Published schemas.Published
}

// Rewriter is a rewriter whose rewrites are scored against those in its data.
type Rewriter struct {
	Name   string
	Scores transforms.Scores
}

// Router is a router that the results describe.
type Router struct {
	transforms.Routed
	Of    string // the name of its rewriter
	Tests []RouterTest
}

// RouterTest is a system that has the router, with its scores if no turn is rewritten, and if all are.
type RouterTest struct {
	System        string
	Never, Always transforms.Scores
}

// Sweep is a rewriter that is chosen among variants.
type Sweep struct {
	Name     string
	Choice   stage.Ref
	Scores   transforms.Scores // of the first variant
	Variants []schemas.Variant // without their scores
}

// Robustness sets a consumer's scores on perturbed questions against those on the originals.
type Robustness struct {
	Name      string
	Baseline  string // the entry whose drops these are set against, if any
	Original  transforms.Scores
	Perturbed []transforms.Scores
	Published map[string]float64
}

// NewGraph begins an experiment.
func NewGraph(ctx context.Context, name string, settings transforms.Settings) *Graph {
	return &Graph{Scope: transforms.NewScope(ctx, settings), Name: name, Margin: schemas.DefaultMargin}
}

// AddSystem has the results give a system's scores, and unless baseline is empty its verdict against that system.
func (g *Graph) AddSystem(name, baseline string, scores transforms.Scores) {
	g.Systems = append(g.Systems, System{Name: name, Baseline: baseline, Scores: []transforms.Scores{scores}})
}

// System returns the system of this name, or nil.
func (g *Graph) System(name string) *System {
	for i, system := range g.Systems {
		if strings.EqualFold(system.Name, name) {
			return &g.Systems[i]
		}
	}
	return nil
}

// Settle adds the stages that had to wait until every system was known. Load, run.Plan and run.Run call it.
func (g *Graph) Settle() {
	var all []*transforms.Scores
	for _, system := range g.Systems {
		for i := range system.Scores {
			all = append(all, &system.Scores[i])
		}
	}
	for _, router := range g.Routers {
		for i := range router.Tests {
			all = append(all, &router.Tests[i].Never, &router.Tests[i].Always)
		}
	}
	for i, entry := range g.Robustness {
		all = append(all, &g.Robustness[i].Original)
		for j := range entry.Perturbed {
			all = append(all, &entry.Perturbed[j])
		}
	}
	g.Pools = append(g.Pools, transforms.Settle(all)...)
}

// Check says why the graph cannot be run, if it cannot.
func (g *Graph) Check() error {
	if g.Failed() {
		return g.Err()
	}
	for i, system := range g.Systems {
		baseline := g.System(system.Baseline)
		switch {
		case g.System(system.Name) != &g.Systems[i] || system.Name == "":
			return fmt.Errorf("%q cannot name a system: give each a name of its own", system.Name)
		case len(system.Scores) != max(1, len(g.Seeds)) || system.Scores[0].Metric == nil:
			return fmt.Errorf("the system %s needs the scores of Evaluate, once for each seed", system.Name)
		case system.Baseline == "":
		case baseline == nil || len(baseline.Scores) == 0:
			return fmt.Errorf("the baseline of %s is %q: add that system", system.Name, system.Baseline)
		case !pairable(system.Scores[0], baseline.Scores[0]):
			return fmt.Errorf("%s has other data or another metric than its baseline %s, "+
				"so their turns cannot be paired", system.Name, baseline.Name)
		}
	}
	return nil
}

// pairable is true of scores of the same turns by the same metric.
func pairable(a, b transforms.Scores) bool {
	return a.On == b.On && reflect.DeepEqual(a.Metric, b.Metric)
}

// Refusal is an error that stopped a command before any work, because of what it was given.
type Refusal struct{ error }

// Refuse marks an error as a Refusal.
func Refuse(err error) error { return Refusal{err} }

func (r Refusal) Unwrap() error { return r.error }

// Inputs lists the files from outside that the experiment's stages read.
func (g *Graph) Inputs() (paths []string) {
	seen := map[string]bool{"": true}
	for _, stage := range g.Stages {
		for _, input := range stage.Inputs {
			if !seen[input.Path] {
				seen[input.Path] = true
				paths = append(paths, source.FilesOf(input.Path)...)
			}
		}
	}
	return paths
}
