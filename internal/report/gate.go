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

	Systems []Change `json:"systems"`
	Added   []string `json:"added"` // systems that only one of the runs has
	Removed []string `json:"removed"`
}

// Change is one system's, on the turns that are the same in both runs.
type Change struct {
	Name string `json:"name"`
	metrics.Comparison
	Before float64 `json:"baseline_f1"`
	F1     float64 `json:"f1"`

	Compared int `json:"compared"`
	New      int `json:"new"`  // turns of the later run that were added or edited
	Gone     int `json:"gone"` // turns of the earlier one that were removed or edited
}

// Judge gives the verdicts. Strict also fails a change that cannot be told from a drop.
func (g *Gate) Judge(margin float64, strict bool) {
	var family []*metrics.Comparison
	for i := range g.Systems {
		family = append(family, &g.Systems[i].Comparison)
	}
	metrics.Judge(family, margin)
	worst := g.worst()
	g.Difference, g.Verdict, g.Strict = worst.Difference, worst.Verdict, strict
	g.Passed = Passes(g.Verdict, strict) && g.Unpaired() == ""
}

// Passes reports whether a verdict gets through a gate.
func Passes(verdict string, strict bool) bool {
	return verdict != metrics.Hurts && (!strict || verdict != metrics.Inconclusive)
}

func (g *Gate) worst() Change {
	order := []string{metrics.Hurts, metrics.Inconclusive, metrics.Equivalent, metrics.Helps}
	return slices.MinFunc(g.Systems, func(a, b Change) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict)), cmp.Compare(a.Delta, b.Delta))
	})
}

// Unpaired names a system of which no turn is in both runs, if there is one.
func (g *Gate) Unpaired() string {
	if i := slices.IndexFunc(g.Systems, func(c Change) bool { return c.Compared == 0 }); i >= 0 {
		return g.Systems[i].Name
	}
	return ""
}

// Sentence says how the gate ended.
func (g *Gate) Sentence() string {
	worst := g.worst()
	moved := fmt.Sprintf("%s moved by %s F1 since run %s", worst.Name, difference(&worst.Difference), g.Against)
	switch {
	case g.Verdict == metrics.Hurts:
		return "The gate failed: " + moved + "."
	case g.Unpaired() != "":
		return fmt.Sprintf("The gate could not compare: no turn of %s is the same as in run %s, so pin a newer run.", g.Unpaired(), g.Against)
	case !g.Passed:
		return "The strict gate failed: " + moved + ", which does not rule out a drop."
	}
	var all []metrics.Comparison
	for _, c := range g.Systems {
		all = append(all, c.Comparison)
	}
	if !slices.ContainsFunc(all, func(c metrics.Comparison) bool { return !c.Same }) {
		return fmt.Sprintf("The gate passed: every answer is as in run %s, so it missed no drop on these turns.", g.Against)
	}
	return fmt.Sprintf("The gate passed: at worst, %s. %s", moved, Missable(all...))
}

// Missable says what size of drop these comparisons could have let through.
func Missable(comparisons ...metrics.Comparison) string {
	largest, same := 0.0, true
	for _, c := range comparisons {
		switch same = same && c.Same; {
		case c.Detectable != nil:
			largest = max(largest, *c.Detectable)
		case !c.Same && c.Dialogues < metrics.MinDialogues:
			return fmt.Sprintf("With under %d dialogues, it could have missed a drop of any size.", metrics.MinDialogues)
		}
	}
	switch {
	case same:
		return "Every answer is the same, so it missed no drop on these turns."
	case largest == 0:
		return "Every dialogue moved alike, so it missed no drop on these turns."
	}
	return fmt.Sprintf("It could have missed a drop of under %.1f F1.", largest)
}

// Table has a row for each system.
func (g *Gate) Table() Table {
	t := newTable("system", "#F1 then", "#F1 now", "#F1 change", "#detectable", "verdict", "#turns compared", "#new or edited", "#gone or edited")
	count := func(n int) string { return map[bool]string{true: fmt.Sprint(n)}[n > 0] }
	for _, c := range g.Systems {
		t.add(c.Name, score(c.Before), score(c.F1), difference(&c.Difference), optional(c.Detectable), c.Verdict, fmt.Sprint(c.Compared), count(c.New), count(c.Gone))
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
func (g *Gate) String() string {
	return g.Table().String() + Printable(strings.TrimSpace(g.Uncompared()+" "+g.Sentence())) + "\n"
}
