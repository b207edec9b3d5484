package report

import (
	"fmt"

	"reask/internal/metrics"
	"reask/schemas"
)

// RoutingTable says what each system's router saves, and what that costs.
func (r *Report) RoutingTable() Table {
	t := newTable("system", "#follow-ups", "#sent %", "#score if none is", "#with the router", "#if all are",
		"#against sending all", "#against skipping at random")
	for _, router := range r.Routers {
		for _, test := range router.Tests {
			always, random := difference(&test.AgainstAlways), difference(&test.AgainstRandom)
			if test.Unjudged != "" {
				always, random = schemas.Unjudged, schemas.Unjudged
			}
			t.add(test.System, fmt.Sprint(test.FollowUps), score(test.CallRate),
				score(test.Curve[0]), score(test.Score), score(test.Curve[len(test.Curve)-1]), always, random)
		}
	}
	return t
}

func routingFinding(test schemas.RouterTest) string {
	if test.Unjudged != "" {
		return fmt.Sprintf("In %s, the router skips %.0f%% of the follow-ups. Its figures are agreement with the "+
			"logged answers, which cannot say what that costs.", test.System, 100-test.CallRate)
	}
	outcome := "cannot be told from"
	switch {
	case test.Dialogues < metrics.MinDialogues:
	case metrics.Beats(test.AgainstRandom.Low, 0):
		outcome = "beats"
	case metrics.Beats(0, test.AgainstRandom.High):
		outcome = "loses to"
	}
	return fmt.Sprintf("In %s, the router skips %.0f%% of the follow-ups, which changes their %s by %s. "+
		"It %s skipping as many at random: %s.", test.System, 100-test.CallRate, Label(test.Metric),
		difference(&test.AgainstAlways), outcome, difference(&test.AgainstRandom))
}

// routingChart sets the score against the share of calls. Skipping at random gives a straight line.
func routingChart(test schemas.RouterTest) Chart {
	last := len(test.Curve) - 1
	routed := Line{Name: "the router"}
	for step, score := range test.Curve {
		routed.Add(100*float64(step)/float64(last), &score)
	}
	random := Line{Name: "at random", X: []float64{0, 100}, Y: []float64{test.Curve[0], test.Curve[last]}}
	return Chart{
		Title:  test.System + ": " + Label(test.Metric),
		XLabel: "% of follow-ups sent",
		Lines:  []Line{routed, random},
		Marks:  []float64{test.CallRate},
	}
}
