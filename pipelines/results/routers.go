package results

import (
	"cmp"

	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter/route"
	"reask/pipelines"
	"reask/schemas"
)

// fewFollowUps is too few to choose a threshold on: the loss that they show is then mostly chance.
const fewFollowUps = 200

func (g gatherer) addRouters() error {
	for _, entry := range g.graph.Routers {
		path := entry.Router.Input.Path // of a router from outside
		if key := entry.Router.Key(); g.done[key] {
			path = store.Join(g.root.Stage(key), schemas.RouterFile)
		} else if key != "" {
			continue
		}
		router, err := route.Read(path)
		if err != nil {
			return err
		}
		result := schemas.RouterResult{
			Name: entry.Name, Rewriter: entry.Of, Metric: router.Metric, Path: path,
			Validation: router.Validation, Access: accessTo(entry.Rewriter.Deployed()), Tests: []schemas.RouterTest{},
		}
		g.warnOfRouter(result)
		for _, test := range entry.Tests {
			if !g.allDone(test.Never, test.Always) {
				continue
			}
			turns, err := g.routedTurns(router, test)
			if err != nil {
				return err
			}
			if len(turns) == 0 {
				g.warnf("%s has no follow-up that can be scored, so it says nothing of its router", test.System)
				continue
			}
			result.Tests = append(result.Tests, schemas.RouterTest{
				System: test.System, Metric: test.Always.MetricName(), Routing: metrics.MeasureRouting(turns, g.Seed),
				Unjudged: test.Always.BiasAgainst(test.Never),
			})
		}
		g.Routers = append(g.Routers, result)
	}
	return nil
}

func accessTo(rewriter models.RewriterSpec) *schemas.Access {
	for _, service := range models.TreeOf(rewriter).Services() {
		_, access := service.Reach()
		return &access
	}
	return nil
}

func (g gatherer) warnOfRouter(r schemas.RouterResult) {
	if r.Validation.CallRate == 0 {
		g.warnf("%s sends no turn to %s, as no threshold gained more than route.loss on the validation dialogues: "+
			"lower that, or do without the rewriter", r.Name, r.Rewriter)
	} else if r.Validation.FollowUps < fewFollowUps {
		g.warnf("the threshold of %s was chosen on only %d follow-ups, so it may lose more than it should: "+
			"hold out more for validation", r.Name, r.Validation.FollowUps)
	}
}

// routedTurns gives a test's follow-ups that can be scored.
func (g gatherer) routedTurns(router *route.Router, test pipelines.RouterTest) ([]metrics.RoutedTurn, error) {
	turns, err := g.turns(test.Always.On)
	if err != nil {
		return nil, err
	}
	never, neverErr := g.marks(test.Never)
	always, err := g.marks(test.Always)
	if err := cmp.Or(neverErr, err); err != nil {
		return nil, err
	}
	var routed []metrics.RoutedTurn
	for i, q := range schemas.Questions(schemas.Group(turns)...) {
		if metrics.BothScored(never[i], always[i]) && route.IsFollowUp(q.Query()) {
			routed = append(routed, metrics.RoutedTurn{
				Pair:     metrics.Pair{DialogueID: q.DialogueID, Baseline: never[i].Score, Candidate: always[i].Score},
				Expected: router.Gain(q.Query()),
				Sent:     router.Sends(q.Query()),
			})
		}
	}
	return routed, nil
}
