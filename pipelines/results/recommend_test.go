package results

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"reask/internal/metrics"
	"reask/models/rewriter/rules"
	"reask/pipelines"
	"reask/schemas"
	"reask/transforms"
)

// entrant is a system of a made-up run, in which each dialogue has one turn.
type entrant struct {
	name, baseline string
	score          float64
	noise          float64 // is added on even turns, and taken off on odd ones
	cost           float64
	change         func(*schemas.SystemResult, *transforms.Scores)
}

func fromAFile(s *schemas.SystemResult, _ *transforms.Scores) { s.Rewriter = "file" }

func fallsBack(s *schemas.SystemResult, _ *transforms.Scores) {
	s.Fallbacks = schemas.Fallbacks{Asked: 1, ByCause: map[schemas.Fallback]int{"empty": 1}}
}

func byAnAssistant(_ *schemas.SystemResult, scores *transforms.Scores) { scores.ByAssistant = true }

// recommend advises on some systems. Each but "plain" has a rewriter of its own name, which can be shipped.
func recommend(t *testing.T, dialogues int, entrants ...entrant) schemas.Recommendation {
	t.Helper()
	g := gathererOf()
	g.graph = pipelines.NewGraph(t.Context(), "made-up", transforms.Settings{})
	g.Margin, g.Specs = schemas.DefaultMargin, map[string]json.RawMessage{}
	var systems []scored
	for _, e := range entrants {
		result := schemas.SystemResult{
			Name: e.name, Baseline: e.baseline, Data: "mine", Metric: schemas.NDCGMetric, Score: e.score,
			Counted: dialogues, Changed: 1, Bill: schemas.Bill{CostPer1000: &e.cost},
		}
		result.Dialogues = dialogues
		if e.name != "plain" {
			result.Rewriter = e.name
			g.graph.Deployable[e.name], g.Specs[e.name] = rules.Rule{}, json.RawMessage("{}")
		}
		var scores transforms.Scores
		if e.change != nil {
			e.change(&result, &scores)
		}
		g.graph.AddSystem(e.name, e.baseline, scores)
		s := scored{System: *g.graph.System(e.name), tables: make([][]metrics.Mark, 1)}
		for d := range dialogues {
			s.turns = append(s.turns, metrics.Traits{DialogueID: strconv.Itoa(d)})
			s.tables[0] = append(s.tables[0], metrics.Mark{Score: e.score + e.noise*float64(1-2*(d%2)), Counted: true})
		}
		g.Systems, systems = append(g.Systems, result), append(systems, s)
	}
	comparisons := make([]*schemas.Comparison, len(systems))
	for i := 1; i < len(systems); i++ {
		baseline := systems[slices.IndexFunc(systems, func(s scored) bool { return s.Name == entrants[i].baseline })]
		comparisons[i] = new(metrics.Compare(metrics.Pairs(systems[i].turns, baseline.tables, systems[i].tables), 1))
		g.Systems[i].Unjudged = g.bias(systems[i].Scores[0], baseline.Scores[0])
	}
	metrics.GiveVerdicts(comparisons[1:], g.Margin)
	for i, c := range comparisons {
		g.giveVerdict(&g.Systems[i], c)
	}
	g.addRecommendations(systems, comparisons)
	Advise(g.Report, "our runs")
	if len(g.Recommendations) != 1 {
		t.Fatalf("got %+v", g.Recommendations)
	}
	return g.Recommendations[0]
}

func TestWhatIsRecommended(t *testing.T) {
	plain := entrant{name: "plain", score: 40}
	beside := func(name string, score, noise, cost float64) entrant {
		return entrant{name: name, baseline: "plain", score: score, noise: noise, cost: cost}
	}
	but := func(e entrant, change func(*schemas.SystemResult, *transforms.Scores)) entrant {
		e.change = change
		return e
	}
	llm, small := beside("llm", 52, 0, 3), beside("small", 51, 8, 0)
	production := entrant{name: "production", score: 50, cost: 3}
	for _, c := range []struct {
		name      string
		dialogues int
		entrants  []entrant
		opening   string
		ships     string
	}{
		{"a cheap one is as good", 40, []entrant{plain, llm, small}, "Use small. It raises", "small"},
		{"a cheap one is worse", 40, []entrant{plain, llm, beside("small", 45, 1, 0)}, "Use llm.", "llm"},
		{"a cheap one mostly fell back", 40, []entrant{plain, llm, but(small, fallsBack)}, "Use llm.", "llm"},
		{"a file has no known cost", 40, []entrant{plain, llm, but(small, fromAFile)}, "Use llm.", "llm"},
		{"only a file helps", 40, []entrant{plain, but(small, fromAFile)}, "Use small.", ""},
		{"rewriting hurts", 40, []entrant{plain, beside("llm", 30, 5, 3)}, "Do not rewrite.", ""},
		{"rewriting changes nothing", 40, []entrant{plain, beside("llm", 40.1, 0.2, 3)}, "Do not rewrite.", ""},
		{"the gain may be chance", 40, []entrant{plain, beside("llm", 43, 30, 3)}, "Not enough data: bring about", ""},
		{"the dialogues are too few", 6, []entrant{plain, llm}, "Not enough data: bring about 50 dialogues.", ""},
		{"the labels favour one", 40, []entrant{plain, but(llm, byAnAssistant)}, "No recommendation.", ""},
		{
			"production can be had for less", 40,
			[]entrant{production, {name: "small", baseline: "production", score: 49.9, noise: 0.2}},
			"Use small. It is cheaper than production", "small",
		},
		{
			"production is worth its price", 40,
			[]entrant{production, {name: "small", baseline: "production", score: 45, noise: 1}},
			"Keep production.", "",
		},
		{
			"it beats only a baseline that hurts", 40,
			[]entrant{plain, beside("rule", 20, 1, 0), {name: "llm", baseline: "rule", score: 35, noise: 1}},
			"Do not rewrite.", "",
		},
	} {
		got, command := recommend(t, c.dialogues, c.entrants...), ""
		if c.ships != "" {
			command = "reask export " + c.ships + " --out release --from 'our runs'"
		}
		if !strings.HasPrefix(got.Text, c.opening) || got.Command != command {
			t.Errorf("%s: got %q and %q, want %q and %q", c.name, got.Text, got.Command, c.opening, command)
		}
	}
}

func TestTheStatedLossCoversTheLeadOfASystemThatWasPassedOver(t *testing.T) {
	got := recommend(t, 40, entrant{name: "plain", score: 40},
		entrant{name: "llm", baseline: "plain", score: 52, cost: 3},
		entrant{name: "small", baseline: "plain", score: 51, noise: 8})
	// The lead is 1 with a standard error of 8/√39, and Student's t has 2.33 at 1 - 0.025/2 with 39 degrees of freedom.
	if got.Best != "llm" || !strings.Contains(got.Text, "the best, llm, and loses at most 4.0.") {
		t.Errorf("got %q, with a loss of %v", got.Text, *got.MostLoss)
	}
}

func TestAWordForTheShellStaysOneWord(t *testing.T) {
	for word, want := range map[string]string{
		"out/a-1": "out/a-1", "a b": "'a b'", "a$(b)c": "'a$(b)c'", "it's": `'it'\''s'`,
	} {
		if got := ForShell(word); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
