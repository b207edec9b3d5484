package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"reask/schemas"
)

const (
	screenWidth  = 100
	caveatsShown = 4 // of each recommendation
)

// Screen is what a run prints by default: its advice, one table, and how any gate and requirements ended.
// A run that tested no system has only its details.
func (r *Report) Screen() string {
	if len(r.Systems) == 0 {
		return r.String()
	}
	var sections []string
	for _, advice := range r.AllAdvice() {
		sections = append(sections, advice.screen())
	}
	if len(sections) == 0 {
		sections = append(sections, wrapped("", r.Headline()))
	}
	sections = append(sections, r.OverviewTable().within(screenWidth))
	if r.Gate != nil {
		sections = append(sections, wrapped("", Gate{r.Gate}.Sentence()))
	}
	if len(r.Required) > 0 {
		sections = append(sections, wrapped("", r.RequireSentence()))
	}
	return strings.Join(sections, "\n") + "\nThe report has more, and so has --details.\n"
}

// UnshownWarnings returns the warnings that Screen does not have among its caveats.
func (r *Report) UnshownWarnings() []string {
	return slices.DeleteFunc(slices.Clone(r.Warnings), func(warning string) bool {
		return slices.ContainsFunc(r.Recommendations, func(of schemas.Recommendation) bool {
			return slices.Contains(of.Caveats[:min(len(of.Caveats), caveatsShown)], warning)
		})
	})
}

func (a Advice) screen() string {
	lines := wrapped("", a.Text())
	if a.Command != "" { // which stays on one line, so that it can be copied
		lines += "To ship it:\n  " + Printable(a.Command) + "\n"
	}
	for _, caveat := range a.Caveats[:min(len(a.Caveats), caveatsShown)] {
		lines += wrapped("! ", caveat)
	}
	if more := len(a.Caveats) - caveatsShown; more > 0 {
		lines += fmt.Sprintf("! The report has %d more of these.\n", more)
	}
	return lines
}

// wrapped folds a text to the screen, with a mark before its first line and an equal indent before the others.
func wrapped(mark, sentences string) string {
	var folded strings.Builder
	for line := range strings.Lines(text.WrapSoft(Printable(sentences), screenWidth-len(mark))) {
		folded.WriteString(mark + strings.TrimSpace(line) + "\n")
		mark = strings.Repeat(" ", len(mark))
	}
	return folded.String()
}

// OverviewTable has what a choice between the systems rests on. Its shares are of all questions.
func (r *Report) OverviewTable() Table {
	label := r.Label()
	t := newTable("system", "#"+label, "#change", "#95% interval", "verdict",
		"#changed %", "#fell back %", "#seconds /1,000", "#cost /1,000")
	anyCost := slices.ContainsFunc(r.Systems, func(s schemas.SystemResult) bool {
		return s.CostPer1000 == nil || *s.CostPer1000 > 0
	})
	for _, s := range r.Systems {
		var delta, interval, verdict, changed, fell, cost string
		if showsChange(s) {
			delta, interval = change(*s.Delta), Interval(*s.Low, *s.High)
		}
		if s.Verdict != nil {
			verdict = *s.Verdict
		}
		if s.Rewriter != "" {
			changed = percent(s.Changed, s.Questions)
		}
		if count := s.Count(); count > 0 { // over every seed
			fell = percent(count, s.Questions*max(1, len(r.Seeds)))
		}
		if anyCost {
			cost = "?"
		}
		if anyCost && s.CostPer1000 != nil {
			cost = amount(*s.CostPer1000)
		}
		seconds := amount(s.SecondsPer1000)
		t.add(r.describe(s, label), score(s.Score), delta, interval, verdict, changed, fell, seconds, cost)
	}
	return t.withoutEmpty()
}

func percent(count, total int) string { return score(100 * float64(count) / float64(total)) }

// describe is a system's name, with whatever sets its row apart from the first.
func (r *Report) describe(s schemas.SystemResult, label string) string {
	var apart []string
	first := r.Systems[0]
	severalSets := slices.ContainsFunc(r.Systems, func(other schemas.SystemResult) bool {
		return other.Data != first.Data
	})
	if severalSets && s.Delta == nil {
		apart = append(apart, "on "+s.Data)
	}
	if s.Split != schemas.TestPart {
		apart = append(apart, s.Split)
	}
	if metric := unlessShared(label, s.Metric); metric != "" && s.Delta == nil {
		apart = append(apart, metric)
	}
	severalBaselines := slices.ContainsFunc(r.Systems, func(other schemas.SystemResult) bool {
		return other.Delta != nil && other.Baseline != s.Baseline
	})
	if s.Delta != nil && severalBaselines {
		apart = append(apart, "against "+s.Baseline)
	}
	if len(apart) == 0 {
		return s.Name
	}
	return s.Name + " (" + strings.Join(apart, ", ") + ")"
}
