package results

import (
	"math"
	"slices"

	"reask/internal/metrics"
	"reask/schemas"
)

// addRivals sets each system whose rewriter costs something against the best that has a free rule in its
// place, and each student against its teacher. The systems are in the order of the results.
func (g gatherer) addRivals(systems []scored) {
	rules := g.compareWith(systems, g.bestRule)
	teachers := g.compareWith(systems, func(i int) int {
		teacher := systems[i].Scores[0].RewriterOrigin.Teacher
		return slices.IndexFunc(g.Systems, func(s schemas.SystemResult) bool {
			return teacher != "" && s.Rewriter == teacher && s.Alike(g.Systems[i])
		})
	})
	for i := range teachers {
		g.Systems[i].AgainstRule, g.Systems[i].AgainstTeacher = rules[i], teachers[i]
	}
}

// compareWith takes the index of each system's rival, or -1. These comparisons are a family of their own.
func (g gatherer) compareWith(systems []scored, rivalOf func(system int) int) []*schemas.AgainstRule {
	comparisons := make([]*schemas.AgainstRule, len(systems))
	var family []*schemas.Comparison
	for i, s := range g.Systems {
		rival := rivalOf(i)
		if rival < 0 || s.Rule || s.Rewriter == "" || s.Unusable() || g.Systems[rival].Unusable() {
			continue
		}
		if g.bias(systems[i].Scores[0], systems[rival].Scores[0]) != "" {
			continue
		}
		pairs := metrics.Pairs(systems[i].turns, systems[rival].tables, systems[i].tables)
		comparisons[i] = &schemas.AgainstRule{System: g.Systems[rival].Name, Comparison: metrics.Compare(pairs, g.Seed)}
		family = append(family, &comparisons[i].Comparison)
	}
	metrics.GiveVerdicts(family, g.Margin)
	return comparisons
}

// bestRule is -1 unless some rule scores more than the question as it was asked.
// To beat a rule that does not would say less than the comparison with that question says.
func (g gatherer) bestRule(of int) int {
	best := -1
	plain := math.Inf(-1)
	for i, s := range g.Systems {
		switch {
		case !s.Alike(g.Systems[of]):
		case s.Rewriter == "":
			plain = s.Score
		case s.Rule && (best < 0 || s.Score > g.Systems[best].Score):
			best = i
		}
	}
	if best >= 0 && !metrics.Beats(g.Systems[best].Score, plain) {
		return -1
	}
	return best
}
