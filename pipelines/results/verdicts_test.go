package results

import (
	"testing"

	"reask/internal/report"
	"reask/schemas"
)

func gathererOf(systems ...schemas.SystemResult) gatherer {
	return gatherer{Report: report.Of(&schemas.Results{Systems: systems})}
}

func TestUnusableComesBeforeUnjudgedAndThatBeforeTheComparison(t *testing.T) {
	type system = schemas.SystemResult
	sound, failing := system{Counted: 80, Failed: 20}, system{Counted: 79, Failed: 21}
	fallsBack := system{Fallbacks: schemas.Fallbacks{Asked: 1, ByCause: map[schemas.Fallback]int{"empty": 1}}}
	const bias = schemas.LoggedAnswers
	for _, c := range []struct {
		name             string
		system, baseline system
		bias             schemas.Bias
		want             string
	}{
		{"both work", sound, sound, "", schemas.Helps},
		{"the labels favour one", sound, sound, bias, schemas.Unjudged},
		{"its rewriter falls back", fallsBack, sound, "", schemas.Unusable},
		{"it falls back, and the labels favour one", fallsBack, sound, bias, schemas.Unusable},
		{"its reader fails", failing, sound, "", schemas.Unusable},
		{"the baseline's reader fails", sound, failing, "", schemas.Unusable},
		{"the baseline's rewriter falls back", sound, fallsBack, "", schemas.Helps},
	} {
		c.baseline.Name = "plain"
		c.system.Name, c.system.Baseline, c.system.Unjudged = "ours", "plain", c.bias
		g := gathererOf(c.baseline, c.system)
		got := &g.Systems[1]
		g.giveVerdict(got, &schemas.Comparison{Difference: schemas.Difference{Delta: 5}, Verdict: schemas.Helps})
		if *got.Verdict != c.want || *got.Delta != 5 || (got.Unjudged != "") != (c.want == schemas.Unjudged) {
			t.Errorf("%s: got %s by %v with the bias %q, want %s",
				c.name, *got.Verdict, *got.Delta, got.Unjudged, c.want)
		}
	}
}

func TestASystemWithoutABaselineHasNoVerdictButUnusable(t *testing.T) {
	g := gathererOf(schemas.SystemResult{Name: "sound", Counted: 1}, schemas.SystemResult{Name: "failing", Failed: 1})
	sound, failing := &g.Systems[0], &g.Systems[1]
	g.giveVerdict(sound, nil)
	g.giveVerdict(failing, nil)
	if sound.Verdict != nil || failing.Verdict == nil || *failing.Verdict != schemas.Unusable || failing.Delta != nil {
		t.Errorf("got %+v", g.Systems)
	}
}

func TestAModelsRivalIsTheBestRuleThatBeatsThePlainQuestion(t *testing.T) {
	type systems = []schemas.SystemResult
	plain := schemas.SystemResult{Score: 40}
	model := schemas.SystemResult{Rewriter: "model", Score: 90}
	rule := func(score float64) schemas.SystemResult {
		return schemas.SystemResult{Rewriter: "rule", Score: score, Setup: schemas.Setup{Rule: true}}
	}
	otherData, otherSearch, otherMetric := rule(70), rule(70), rule(70)
	otherData.Data = "other"
	otherSearch.AfterRewriter = "other"
	otherMetric.Metric = "other"
	for _, c := range []struct {
		name    string
		systems systems // the first is the one that needs a rival
		want    int
	}{
		{"there is no rule", systems{model, plain, model}, -1},
		{"rules beat the question", systems{model, plain, rule(50), rule(60), rule(55)}, 3},
		{"rules tie", systems{model, rule(50), rule(50), plain}, 1},
		{"the rule loses to the question", systems{model, rule(30), plain}, -1},
		{"the rule beats it only by rounding", systems{model, plain, rule(40 + 1e-13)}, -1},
		{"the question is not tested", systems{model, rule(0)}, 1},
		{"better rules are tested otherwise", systems{model, plain, otherData, otherSearch, otherMetric, rule(50)}, 5},
	} {
		if got := gathererOf(c.systems...).bestRule(0); got != c.want {
			t.Errorf("%s: got system %d, want %d", c.name, got, c.want)
		}
	}
}
