package results

import (
	"math"

	"reask/pipelines"
	"reask/schemas"
)

// bill adds up what the parts of a system take. A search without a price counts as free.
// A model behind an API without one leaves the cost unknown.
func (g gatherer) bill(s scored) (bill schemas.Bill) {
	total, known := 0.0, true
	for _, work := range g.workOf(s) {
		part := g.billOf(s, work)
		bill.P95 += part.P95
		bill.SecondsPer1000 += part.SecondsPer1000
		if part.CostPer1000 != nil {
			total += *part.CostPer1000
		}
		known = known && (part.CostPer1000 != nil || work.IsSearch)
	}
	if known {
		bill.CostPer1000 = &total
	}
	return bill
}

// workOf leaves out a local part whose time is already in the list, because it worked in one stage with another.
func (g gatherer) workOf(s scored) (all []pipelines.Work) {
	timed := map[string]bool{}
	for _, work := range g.graph.WorkOf(s.Name) {
		usages := g.costs[work.Stage].Usage
		_, asked := usages[work.Role]
		if g.done[work.Stage] && (asked || len(usages) == 0 && !timed[work.Stage]) {
			all = append(all, work)
		}
		timed[work.Stage] = true
	}
	return all
}

func (g gatherer) billOf(s scored, work pipelines.Work) schemas.Bill {
	thousands := float64(len(s.turns)) / 1000
	cost := g.costs[work.Stage]
	usage, asked := cost.Usage[work.Role]
	if !asked {
		mean := cost.Seconds / thousands
		return schemas.Bill{P95: mean, SecondsPer1000: mean * s.sentShare(work, s.followUps()), CostPer1000: new(0.0)}
	}
	share := s.sentShare(work, usage.Requests)
	bill := schemas.Bill{P95: usage.Latencies.Percentile(0.95), SecondsPer1000: share * usage.Seconds / thousands}
	if charged, priced := g.graph.PriceOf(work.Stage, work.Role).Of(usage); priced {
		bill.CostPer1000 = new(share * charged / thousands)
	}
	return bill
}

// sentShare is the share of a rewriter's calls that a system makes, which is all of them unless it has a router.
func (s scored) sentShare(work pipelines.Work, calls int) float64 {
	if !work.IsRouted {
		return 1
	}
	return min(1, float64(s.rewrites.sent)/float64(max(1, calls)))
}

func (s scored) followUps() int { return len(s.turns) - s.dialogues }

// The sorts of rewriter, from the cheapest to run.
const (
	noRewriter = iota
	freeRule
	localModel
	remoteModel
	fromFile // whose cost reask cannot see
)

// costOf orders systems by their money, and then by their time. Times that are within a factor of two count as equal,
// and so do all that are under a millisecond, so that noise does not decide.
func (g gatherer) costOf(s scored, result schemas.SystemResult) []float64 {
	sort, milliseconds := g.rewriterOf(s, result)
	// What follows the rewriter counts at its best time in any system, since the queries hardly change that.
	after := math.Inf(1)
	for _, other := range g.Systems {
		if other.AfterRewriter == result.AfterRewriter && other.Data == result.Data {
			after = min(after, other.SecondsPer1000)
		}
	}
	money := math.Inf(1)
	if result.CostPer1000 != nil && sort != fromFile {
		money = math.Round(1e6 * *result.CostPer1000)
	}
	inDoublings := func(milliseconds float64) float64 { return math.Floor(math.Log2(max(1, milliseconds))) }
	return []float64{money, inDoublings(after + milliseconds), float64(sort)}
}

// rewriterOf returns the sort of a system's rewriter, and its mean milliseconds for a question.
func (g gatherer) rewriterOf(s scored, result schemas.SystemResult) (sort int, milliseconds float64) {
	switch _, ships := g.graph.Deployable[result.Rewriter]; {
	case result.Rewriter == "":
		return noRewriter, 0
	case result.Rule:
		return freeRule, 0
	case !ships:
		return fromFile, math.Inf(1)
	}
	sort = localModel
	for _, work := range g.workOf(s) {
		if work.Role != schemas.RewriterInput {
			continue
		}
		milliseconds = g.billOf(s, work).SecondsPer1000
		if len(g.costs[work.Stage].Usage) > 0 {
			sort = remoteModel
		}
	}
	return sort, milliseconds
}
