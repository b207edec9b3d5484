package pipelines

import (
	"strings"

	"reask/internal/spelling"
	"reask/pipelines/config"
	"reask/schemas"
)

// Required is a requirement on one system.
type Required struct {
	System string
	schemas.Requirement
}

// addRequirements refuses, before any request is paid for, a requirement that no run could show to hold.
func (b *builder) addRequirements() {
	for _, entry := range b.file.Require.Entries {
		if entry.Value == (schemas.Requirement{}) {
			b.At(entry).Failf("", "it requires nothing: add gain, fallback_rate, p95_ms or cost_per_1000")
		}
		for _, system := range b.systemsCalled(entry) {
			b.checkRequirement(entry, system)
			b.Required = append(b.Required, Required{system.Name, entry.Value})
		}
		b.Experiment.Require[entry.Name] = entry.Value
	}
}

// systemsCalled returns the system of an entry's name, or else all that have a rewriter of that name.
func (b *builder) systemsCalled(entry config.Entry[schemas.Requirement]) (systems []System) {
	if b.Failed() {
		return nil
	}
	if system := b.System(entry.Name); system != nil {
		return []System{*system}
	}
	for _, system := range b.Systems {
		if strings.EqualFold(system.Scores[0].Rewriter, entry.Name) {
			systems = append(systems, system)
		}
	}
	if len(systems) == 0 {
		b.At(entry).Failf("", "it is neither a system nor the rewriter of one: %s",
			spelling.Suggest(entry.Name, b.file.Systems.Names()))
	}
	return systems
}

func (b *builder) checkRequirement(entry config.Entry[schemas.Requirement], system System) {
	if entry.Value.Gain != nil && system.Baseline == "" {
		b.At(entry).Failf("gain", "%s has no baseline to gain over: add a system without a rewriter", system.Name)
	}
	if entry.Value.CostPer1000 == nil {
		return
	}
	for _, work := range b.WorkOf(system.Name) {
		if !work.IsSearch && b.LacksPrice(work.Stage, work.Role) {
			b.At(entry).Failf("cost_per_1000", "the %s of %s has no price, so its cost is unknown: give it one",
				work.Role, system.Name)
		}
	}
}

// Work is one part of a system, in the stage where it worked.
type Work struct {
	Stage, Role string
	IsSearch    bool
	IsRouted    bool // it rewrote every turn there, and the system sends it only some
}

// WorkOf lists where a system's rewriter, search and reader work, with its first seed. A router takes its outputs
// from the test in which every turn is rewritten, so the work is that test's.
func (g *Graph) WorkOf(system string) (all []Work) {
	scores, routed := g.System(system).Scores[0], false
	for _, router := range g.Routers {
		for _, test := range router.Tests {
			if test.System == system {
				scores, routed = test.Always, true
			}
		}
	}
	if scores.Rewriting.Key() != "" {
		all = append(all, Work{Stage: scores.Rewriting.Key(), Role: schemas.RewriterInput, IsRouted: routed})
	}
	if scores.Searching.Key() != "" {
		all = append(all, Work{Stage: scores.Searching.Key(), Role: schemas.ConsumerInput, IsSearch: true})
	}
	if scores.Consuming != scores.Searching {
		all = append(all, Work{Stage: scores.Consuming.Key(), Role: schemas.ConsumerInput})
	}
	return all
}
