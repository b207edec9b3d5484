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
