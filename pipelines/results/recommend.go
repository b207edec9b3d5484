package results

import (
	"slices"
	"strings"

	"reask/internal/metrics"
	"reask/internal/report"
	"reask/schemas"
)

// addRecommendations advises on each baseline with all the systems that lead back to it.
// The systems are in the order of the results.
func (g gatherer) addRecommendations(systems []scored, comparisons []*schemas.Comparison) {
	for root, baseline := range g.Systems {
		members := []int{root}
		for i := range g.Systems {
			if i != root && g.rootOf(i) == root {
				members = append(members, i)
			}
		}
		if len(members) == 1 {
			continue
		}
		advice := schemas.Recommendation{
			Action: schemas.NoAction, Baseline: baseline.Name,
			Data: baseline.Data, Split: baseline.Split, Metric: baseline.Metric,
		}
		for _, i := range members {
			advice.Among = append(advice.Among, g.Systems[i].Name)
		}
		if usable := g.usable(systems, members); len(usable) > 1 {
			adviser{g, systems, comparisons, usable}.advise(&advice)
		}
		g.Recommendations = append(g.Recommendations, advice)
	}
}

// rootOf follows a system's baselines to the first that has none. A baseline that hears other answers ends the way too,
// since a team has no choice between the right answers and its own. Baselines that form a ring lead to its first.
func (g gatherer) rootOf(system int) int {
	var way []int
	for !slices.Contains(way, system) {
		way = append(way, system)
		own := g.Systems[system]
		system = slices.IndexFunc(g.Systems, func(s schemas.SystemResult) bool { return s.Name == own.Baseline })
		if system < 0 || g.Systems[system].Answers != own.Answers {
			return way[len(way)-1]
		}
	}
	return slices.Min(way[slices.Index(way, system):])
}

// usable keeps the baseline, and the members whose scores can be set against it.
func (g gatherer) usable(systems []scored, members []int) []int {
	root := members[0]
	usable := slices.DeleteFunc(slices.Clone(members), func(i int) bool {
		return g.Systems[i].Unusable() || i != root && g.bias(systems[i].Scores[0], systems[root].Scores[0]) != ""
	})
	answers := slices.ContainsFunc(usable, func(i int) bool {
		s := g.Systems[i]
		return s.Abstention == nil || metrics.Beats(s.Score, s.AbstainingF1)
	})
	if !answers || usable[0] != root {
		return nil
	}
	return usable
}

// adviser chooses among some systems, of which the first is the baseline.
type adviser struct {
	gatherer
	systems     []scored
	comparisons []*schemas.Comparison // of each system with its own baseline
	members     []int
}

func (a adviser) pairs(baseline, candidate int) []metrics.Pair {
	before, after := a.systems[a.members[baseline]], a.systems[a.members[candidate]]
	return metrics.Pairs(after.turns, before.tables, after.tables)
}

// againstBaseline returns each member's comparison with the first, which the table has unless the member
// has another baseline. Those that it lacks are a family of their own.
func (a adviser) againstBaseline() []*schemas.Comparison {
	against := make([]*schemas.Comparison, len(a.members))
	var family []*schemas.Comparison
	for place := 1; place < len(a.members); place++ {
		against[place] = a.comparisons[a.members[place]]
		if a.Systems[a.members[place]].Baseline != a.Systems[a.members[0]].Name {
			against[place] = new(metrics.Compare(a.pairs(0, place), a.Seed))
			family = append(family, against[place])
		}
	}
	metrics.GiveVerdicts(family, a.Margin)
	return against
}

func (a adviser) advise(advice *schemas.Recommendation) {
	against := a.againstBaseline()
	options := make([]metrics.Option, len(a.members))
	for place, i := range a.members {
		options[place] = metrics.Option{Score: a.Systems[i].Score, Cost: a.costOf(a.systems[i], a.Systems[i])}
		if place > 0 { // a rewriter must also earn its place over its own baseline, which may search otherwise
			options[place].Eligible = against[place].Verdict == schemas.Helps && *a.Systems[i].Verdict == schemas.Helps
		}
	}
	a.offerSavings(options, against)
	choice := metrics.Choose(options, a.Margin, a.pairs)

	chosen := a.Systems[a.members[choice.Chosen]]
	advice.System, advice.Bill = chosen.Name, chosen.Bill
	advice.Best, advice.MostLoss = a.Systems[a.members[choice.Best]].Name, choice.MostLoss
	if choice.Chosen > 0 {
		advice.Action, advice.Gain = schemas.UseAction, &against[choice.Chosen].Difference
		return
	}
	advice.Action = schemas.KeepAction
	var likeliest *schemas.Comparison
	for _, c := range against[1:] {
		mayHelp := c.Verdict != schemas.Equivalent && (c.Dialogues < metrics.MinDialogues || c.High > a.Margin)
		if mayHelp && (likeliest == nil || c.Delta > likeliest.Delta) {
			likeliest = c
		}
	}
	if likeliest != nil {
		advice.Action, advice.Dialogues = schemas.MoreDataAction, metrics.DialoguesToSettle(*likeliest, a.Margin)
	}
}

// offerSavings makes a cheaper system eligible that is equivalent to a baseline with a rewriter, if none beats that.
func (a adviser) offerSavings(options []metrics.Option, against []*schemas.Comparison) {
	beaten := slices.ContainsFunc(options, func(option metrics.Option) bool { return option.Eligible })
	if beaten || a.Systems[a.members[0]].Rewriter == "" {
		return
	}
	for place := 1; place < len(options); place++ {
		isCheaper := slices.Compare(options[place].Cost, options[0].Cost) < 0
		options[place].Eligible = isCheaper && against[place].Verdict == schemas.Equivalent
	}
}

// Advise completes the recommendations of a run, once all that could weaken them is known.
// out is the output folder as the user spelled it.
func Advise(run *report.Report, out string) {
	for i := range run.Recommendations {
		advice := &run.Recommendations[i]
		rewriter := run.System(advice.System).Rewriter
		if advice.Action == schemas.UseAction && run.Specs[rewriter] != nil {
			advice.Command = exportCommand(rewriter, out)
		}
		advice.Caveats = run.Caveats(*advice)
		advice.Text = run.Advice(*advice).Text()
	}
}

func exportCommand(rewriter, out string) string {
	command := "reask export " + ForShell(rewriter) + " --out release"
	if out != "out" {
		command += " --from " + ForShell(out)
	}
	return command
}

// ForShell quotes a word that a shell would read as more than text.
func ForShell(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:"
	if strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
