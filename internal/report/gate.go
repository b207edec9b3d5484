package report

import (
	"fmt"
	"strings"

	"reask/schemas"
)

// Gate renders the result of a gate as text, Markdown and a table.
type Gate struct{ *schemas.Gate }

// Sentence says how the gate ended.
func (g Gate) Sentence() string {
	var changed []string
	for _, c := range g.Systems {
		if c.CorpusChanged {
			changed = append(changed, c.Name)
		}
	}
	if len(changed) == 0 {
		return g.ending()
	}
	return fmt.Sprintf("%s The corpus has changed since then, for %s.", g.ending(), strings.Join(changed, ", "))
}

func (g Gate) ending() string {
	worst := g.Worst()
	moved := fmt.Sprintf("%s moved by %s %s since run %s",
		worst.Name, difference(&worst.Difference), Label(worst.Metric), g.Against)
	switch {
	case g.Regressed():
		return "The gate failed: " + moved + "." + Collapsed(worst.Regression)
	case g.Unchecked != "":
		return "The gate could not compare: " + g.Unchecked + "."
	case !g.Passed:
		return "The strict gate failed: " + moved + ", which does not rule out a drop."
	}
	var all []schemas.Regression
	var caveats string
	for _, c := range g.Systems {
		all = append(all, c.Regression)
		if c.Failed > 0 {
			caveats += fmt.Sprintf(" %d turns of %s got no usable reply, and were not compared.", c.Failed, c.Name)
		}
		if c.StillUnusable {
			caveats += fmt.Sprintf(" %s is unusable, as it was then.", c.Name)
		}
	}
	if len(g.Added) > 0 {
		caveats += fmt.Sprintf(" It did not check what is new: %s.", strings.Join(g.Added, ", "))
	}
	return fmt.Sprintf("The gate passed: at worst, %s. %s%s", moved, Missable(g.label(), all...), caveats)
}

// Collapsed is a sentence on how a system collapsed, with a space before it. It is empty if it did not.
func Collapsed(r schemas.Regression) string {
	switch r.Collapse {
	case schemas.CollapseOverall:
		return " It has collapsed: it lost over half of its score."
	case schemas.CollapseAnswerable:
		return " It has collapsed: it lost over half of its score on the turns that have an answer."
	case schemas.CollapseUnusable:
		return " It has collapsed: its rewriter now falls back on over half of the questions."
	case schemas.CollapseFallbacks:
		return " It has collapsed: its rewriter now fails on over a quarter of the questions that it used to handle."
	case schemas.CollapseRewriting:
		return " It has collapsed: it has stopped rewriting over a quarter of the questions that it used to rewrite."
	case schemas.CollapseReplies:
		return " It has collapsed: its reader now gives no usable reply to over a quarter of the questions."
	case schemas.CollapseCorpus:
		return " It has collapsed: the corpus has lost the passages behind over a quarter of the logged answers."
	}
	return ""
}

// Missable says what size of drop a gate on these systems could have let through.
func Missable(label string, systems ...schemas.Regression) string {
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
	return fmt.Sprintf("It could have missed a drop of under %.1f %s, "+
		"and catches a larger one at least four times in five.", largest, label)
}

func (g Gate) label() string {
	return sharedLabel(g.Systems, func(c schemas.Change) string { return c.Metric })
}

// Table has a row for each system.
func (g Gate) Table() Table {
	label := g.label()
	t := newTable("system", "metric", "#"+label+" then", "#"+label+" now", "#"+label+" change",
		"#could miss", "verdict", "collapse", "#turns compared", "#new or edited", "#gone or edited")
	for _, c := range g.Systems {
		missable := ""
		if !c.Same {
			missable = optional(c.Missable)
		}
		t.add(c.Name, unlessShared(label, c.Metric), score(c.Before), score(c.Score), difference(&c.Difference),
			missable, c.Verdict, c.Collapse, fmt.Sprint(c.Compared), count(c.New), count(c.Gone))
	}
	return t.withoutEmpty()
}

// Uncompared names the systems that only one of the runs has. It is empty if there are none.
func (g Gate) Uncompared() string {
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
func (g Gate) String() string { return g.Table().String() + Printable(g.Sentence()) + "\n" }
