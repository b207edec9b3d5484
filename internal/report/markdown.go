package report

import (
	"regexp"
	"slices"
	"strings"
)

// active is what could start a link, a tag, a mention, a formula, emphasis or a new cell.
var active = regexp.MustCompile("[\\\\`*_<>|~&$#!@]|\\]\\(|://|www\\.")

// Literal keeps users' text from being read as Markdown.
func Literal(text string) string {
	return active.ReplaceAllStringFunc(Printable(text), func(found string) string {
		switch found {
		case "@", "://", "www.": // GitHub links these even when they are escaped
			return found[:1] + "\u2060" + found[1:]
		}
		return found[:len(found)-1] + `\` + found[len(found)-1:]
	})
}

// Markdown lays the table out in GitHub's flavour.
func (t Table) Markdown() string {
	var names, rules []string
	for _, column := range t.Columns {
		rule := "---"
		if column.Number {
			rule = "--:"
		}
		names = append(names, column.Name)
		rules = append(rules, rule)
	}
	var text strings.Builder
	for _, cells := range append([][]string{names, rules}, t.Rows...) {
		for _, cell := range cells {
			text.WriteString("| " + Literal(cell) + " ")
		}
		text.WriteString("|\n")
	}
	return text.String()
}

// Markdown is the gate's sentence and its table.
func (g Gate) Markdown() string {
	return "**" + Literal(g.Sentence()) + "**\n\n" + g.Table().Markdown() + "\n" + Literal(g.Uncompared()) + "\n"
}

// quoted matches a text in Go's quotes, which is how a warning gives any id or text from the data.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:, "(?:[^"\\]|\\.)*")*`)

// Summary is the advice and the main tables, for CI. It quotes nothing from the data.
func (r *Report) Summary() string {
	return r.summary(func(warning string) string { return quoted.ReplaceAllString(warning, "(see the report)") })
}

// summary passes each sentence that may quote the data through a filter.
func (r *Report) summary(filter func(string) string) string {
	text := "# " + Literal(r.Name) + "\n\n"
	for _, advice := range r.AllAdvice() {
		text += advice.markdown(filter) + "\n"
	}
	if r.Gate != nil {
		text += Gate{r.Gate}.Markdown() + "\n"
	}
	if len(r.Required) > 0 {
		text += "**" + Literal(r.RequireSentence()) + "**\n\n" + r.RequireTable().Markdown() + "\n"
	}
	text += Literal(r.Headline()) + "\n"
	for _, sentence := range slices.Concat(r.GradingSentences(), r.FallbackSentences()) {
		text += "\n" + Literal(sentence) + "\n"
	}
	for _, warning := range r.Warnings {
		text += "\nWarning: " + Literal(filter(warning)) + "\n"
	}
	text += section("Systems", r.SystemTable())
	text += section("Search", r.SearchTable())
	text += section("Routing", r.RoutingTable())
	if r.CostsMatter() {
		text += section("Latency and cost", r.CostTable())
	}
	text += section("What was tested", r.SetupTable())
	return text + section("Robustness", r.RobustnessTable())
}

func (a Advice) markdown(filter func(string) string) string {
	text := "**" + Literal(a.Title) + "** " + Literal(strings.Join(a.Reasons, " ")) + "\n"
	if a.Command != "" {
		text += "\nTo ship it:\n\n    " + Printable(a.Command) + "\n"
	}
	if len(a.Caveats) > 0 {
		text += "\n"
	}
	for _, caveat := range a.Caveats {
		text += "- " + Literal(filter(caveat)) + "\n"
	}
	return text
}

// Markdown has every table of the page.
func (r *Report) Markdown() string {
	text := r.summary(func(whole string) string { return whole })
	if len(r.Systems) > 0 {
		text += "\n## Terms\n\n" + r.termLines("- ", Literal)
	}
	text += section("Beside the published figures", r.PublishedTable())
	text += section("F1 by domain", r.DomainTable())
	text += section("Seeds", r.SeedTable())
	for _, h := range r.Headroom {
		text += section("Headroom of "+h.Name, headroomTable(h))
	}
	for _, s := range r.Swings {
		text += section("The largest swings among the "+s.Among, swingTable(s))
	}
	for _, s := range r.Systems {
		text += section(s.Name+" against "+s.Baseline+", by slice", SliceTable(s.Metric, s.Slices))
	}
	text += section("Sweeps", r.SweepTable())
	text += section("Copying", r.CopyingTable())
	text += section("Copying and "+r.copyingLabel(), r.CorrelationTable())
	text += section("Rewrites against the data's own", r.RewriterTable())
	return text + section("Stages", r.StageTable())
}

func section(title string, t Table) string {
	if len(t.Rows) == 0 {
		return ""
	}
	return "\n## " + Literal(title) + "\n\n" + t.Markdown()
}
