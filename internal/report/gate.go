package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reask/internal/metrics"
)

// Gate sets the systems of a run against those of the same names in an earlier one.
// Its own difference and verdict are those of the system that fared worst.
type Gate struct {
	Against string `json:"against"` // the earlier run
	metrics.Difference
	Verdict string `json:"verdict"`
	Strict  bool   `json:"strict"`
	Passed  bool   `json:"passed"`
	// Unchecked says why the gate cannot vouch for the run, if it cannot. It then does not pass.
	Unchecked string `json:"unchecked,omitempty"`

	Systems []Change `json:"systems"`
	Added   []string `json:"added"` // systems that only one of the runs has
	Removed []string `json:"removed"`
}

// Change is one system's, on the turns that are the same in both runs.
type Change struct {
	Name string `json:"name"`
	metrics.Regression
	Passed bool `json:"passed"`

	Compared int `json:"compared"`
	New      int `json:"new"`  // turns of the later run that were added or edited
	Gone     int `json:"gone"` // turns of the earlier one that were removed or edited

	Earlier       int  `json:"-"` // all turns of the earlier run
	StillUnusable bool `json:"-"`
}

// Judge gives the verdicts. Strict also fails a change that cannot be told from a drop.
func (g *Gate) Judge(margin float64, strict bool) {
	var family []*metrics.Regression
	for i := range g.Systems {
		family = append(family, &g.Systems[i].Regression)
	}
	metrics.JudgeRegressions(family, margin)
	for i := range g.Systems {
		g.Systems[i].Passed = g.Systems[i].Passes(margin, strict)
	}
	worst := g.worst()
	g.Difference, g.Verdict, g.Strict = worst.Difference, worst.Verdict, strict
	g.Unchecked = cmp.Or(g.Unchecked, g.uncomparable())
	g.Passed = worst.Passed && g.Unchecked == ""
}

// Regressed is true if a system got worse, which counts for more than what could not be checked.
func (g *Gate) Regressed() bool { return g.Verdict == metrics.Hurts || g.Verdict == metrics.Unusable }

func (g *Gate) worst() Change {
	rank := func(c Change) int {
		order := []string{metrics.Unusable, metrics.Hurts, metrics.Inconclusive, metrics.Equivalent, metrics.Helps}
		place := slices.Index(order, c.Verdict)
		if c.Passed {
			place += len(order)
		}
		return place
	}
	return slices.MinFunc(g.Systems, func(a, b Change) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Delta, b.Delta))
	})
}

func (g *Gate) uncomparable() string {
	const remedy = "to accept that, run again with --pin and without --gate"
	if len(g.Removed) > 0 {
		return fmt.Sprintf("run %s has systems that are gone (%s); %s", g.Against, strings.Join(g.Removed, ", "), remedy)
	}
	for _, c := range g.Systems {
		if paired := c.Earlier - c.Gone; c.Compared == 0 || 2*paired < c.Earlier {
			return fmt.Sprintf("only %d of the %d turns that %s had in run %s are the same now; %s", paired, c.Earlier, c.Name, g.Against, remedy)
		}
	}
	return ""
}

// Sentence says how the gate ended.
func (g *Gate) Sentence() string {
	worst := g.worst()
	moved := fmt.Sprintf("%s moved by %s F1 since run %s", worst.Name, difference(&worst.Difference), g.Against)
	switch {
	case g.Regressed():
		return "The gate failed: " + moved + "." + Collapsed(worst.Regression)
	case g.Unchecked != "":
		return "The gate could not compare: " + g.Unchecked + "."
	case !g.Passed:
		return "The strict gate failed: " + moved + ", which does not rule out a drop."
	}
	var all []metrics.Regression
	var caveats string
	for _, c := range g.Systems {
		all = append(all, c.Regression)
		if c.StillUnusable {
			caveats += fmt.Sprintf(" %s is unusable, as it was then.", c.Name)
		}
	}
	if len(g.Added) > 0 {
		caveats += fmt.Sprintf(" It did not check what is new: %s.", strings.Join(g.Added, ", "))
	}
	return fmt.Sprintf("The gate passed: at worst, %s. %s%s", moved, Missable(all...), caveats)
}

// Collapsed is a sentence on how a system collapsed, with a space before it. It is empty if it did not.
func Collapsed(r metrics.Regression) string {
	switch r.Collapse {
	case metrics.CollapseOverall:
		return " It has collapsed: it lost over half of its score."
	case metrics.CollapseAnswerable:
		return " It has collapsed: it lost over half of its score on the turns that have an answer."
	case metrics.CollapseUnusable:
		return " It has collapsed: its rewriter now falls back on over half of the questions."
	}
	return ""
}

// Missable says what size of drop a gate on these systems could have let through.
func Missable(systems ...metrics.Regression) string {
	largest := 0.0
	for _, r := range systems {
		if r.Missable == nil {
			return "On this little data it could have missed a drop of any size, short of a collapse."
		}
		largest = max(largest, *r.Missable)
	}
	if largest == 0 {
		return "Every answer is the same, so it missed no drop on these turns."
	}
	return fmt.Sprintf("It could have missed a drop of under %.1f F1, and catches a larger one at least four times in five.", largest)
}

// Table has a row for each system.
func (g *Gate) Table() Table {
	t := newTable("system", "#F1 then", "#F1 now", "#F1 change", "#could miss", "verdict", "collapse",
		"#turns compared", "#new or edited", "#gone or edited")
	for _, c := range g.Systems {
		missable := ""
		if !c.Same {
			missable = optional(c.Missable)
		}
		t.add(c.Name, score(c.Before), score(c.F1), difference(&c.Difference), missable, c.Verdict, c.Collapse,
			fmt.Sprint(c.Compared), count(c.New), count(c.Gone))
	}
	return t.withoutEmpty()
}

// Uncompared names the systems that only one of the runs has. It is empty if there are none.
func (g *Gate) Uncompared() string {
	var parts []string
	if len(g.Added) > 0 {
		parts = append(parts, "Only in the later run: "+strings.Join(g.Added, ", ")+".")
	}
	if len(g.Removed) > 0 {
		parts = append(parts, "Only in the earlier run: "+strings.Join(g.Removed, ", ")+".")
	}
	return strings.Join(parts, " ")
}

// String is the table, and then the sentence.
func (g *Gate) String() string { return g.Table().String() + Printable(g.Sentence()) + "\n" }
