package results

import (
	"slices"

	"reask/schemas"
)

// addSpending says what each system's rewriter and endpoints took, and then the endpoints of other stages.
func (g gatherer) addSpending() {
	told := map[string]bool{} // by key
	for _, result := range g.Systems {
		first := g.graph.System(result.Name).Scores[0]
		for _, worked := range []struct{ role, key string }{
			{schemas.RewriterInput, first.Rewriting.Key()},
			{schemas.ConsumerInput, first.Consuming.Key()},
			{schemas.JudgeRole, first.Key()},
		} {
			if worked.key == "" {
				continue
			}
			told[worked.key] = true
			spending := g.spending(worked.key, worked.role)
			alone := worked.role == schemas.RewriterInput && !result.Rule && first.Rewriting != first.Consuming
			if spending.Usage == nil && alone {
				spending.Milliseconds = 1000 * g.costs[worked.key].Seconds / float64(result.Questions)
			}
			if spending.Usage != nil || alone {
				spending.System = result.Name
				g.Costs = append(g.Costs, spending)
			}
		}
	}
	g.addOtherSpending(told)
}

func (g gatherer) addOtherSpending(told map[string]bool) {
	for _, stage := range g.Stages {
		if told[stage.Key] {
			continue
		}
		told[stage.Key] = true
		for _, role := range []string{schemas.RewriterInput, schemas.ConsumerInput, schemas.JudgeRole} {
			if spending := g.spending(stage.Key, role); spending.Usage != nil {
				g.Costs = append(g.Costs, spending)
			}
		}
	}
}

// spending has no Usage unless the stage asked an endpoint in that role.
func (g gatherer) spending(key, role string) schemas.Spending {
	stage := g.Stages[slices.IndexFunc(g.Stages, func(s schemas.PlannedStage) bool { return s.Key == key })]
	spending := schemas.Spending{Stage: stage.Name, Role: role}
	usage, asked := g.costs[key].Usage[role]
	if !asked {
		return spending
	}
	spending.P95 = usage.Latencies.Percentile(0.95)
	usage.Latencies = nil
	spending.Usage = &usage
	spending.Milliseconds = 1000 * usage.Seconds / float64(max(1, usage.Requests))
	if cost, known := g.graph.PriceOf(key, role).Of(usage); known {
		spending.Cost = &cost
	}
	return spending
}

// bill adds up the latencies of a system's parts, and what they charge for 1,000 questions.
// A search without a price counts as free. A model without one leaves the cost unknown.
func (g gatherer) bill(s scored) (p95 float64, per1000 *float64) {
	questions := float64(len(s.turns))
	total, known := 0.0, true
	timed := map[string]bool{} // the stages of local models, which may hold a rewriter and a reader
	for _, work := range g.graph.WorkOf(s.Name) {
		if !g.done[work.Stage] {
			continue
		}
		cost := g.costs[work.Stage]
		usage, asked := cost.Usage[work.Role]
		if !asked && !timed[work.Stage] && len(cost.Usage) == 0 {
			p95 += 1000 * cost.Seconds / questions
			timed[work.Stage] = true
		}
		if !asked {
			continue
		}
		p95 += usage.Latencies.Percentile(0.95)
		charged, priced := g.graph.PriceOf(work.Stage, work.Role).Of(usage)
		if work.Role == schemas.RewriterInput && work.IsRouted {
			charged *= min(1, float64(s.sent())/float64(max(1, usage.Requests))) // a router spares the others
		}
		total += charged
		known = known && (priced || work.IsSearch)
	}
	if !known {
		return p95, nil
	}
	return p95, new(1000 * total / questions)
}

// sent counts the turns for which the first seed asked a model.
func (s scored) sent() (count int) {
	for _, row := range s.tables[0] {
		if row.ByModel {
			count++
		}
	}
	return count
}
