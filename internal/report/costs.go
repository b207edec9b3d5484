package report

import (
	"cmp"
	"fmt"
	"slices"

	"reask/schemas"
)

// CostTable sets what each system's models took beside its score, and a student beside its teacher.
func (r *Report) CostTable() Table {
	t := newTable("system or stage", "model", "#"+r.Label(), "#against its teacher", "#ms a question", "#ms a request",
		"#95% within", "#requests", "#cached", "#tokens in", "#tokens out", "#cost")
	for _, c := range r.Costs {
		var scored, against, local, cost string
		remote := make([]string, 6)
		if i := slices.IndexFunc(r.Systems, func(s schemas.SystemResult) bool { return s.Name == c.System }); i >= 0 {
			scored = score(r.Systems[i].Score)
			if teacher := r.Systems[i].AgainstTeacher; teacher != nil && c.Role == schemas.RewriterInput {
				against = difference(&teacher.Difference)
			}
		}
		if c.Usage == nil {
			local = score(c.Milliseconds)
		} else {
			remote = []string{
				score(c.Milliseconds), score(c.P95), fmt.Sprint(c.Requests), count(c.Cached),
				count(c.PromptTokens), count(c.CompletionTokens),
			}
		}
		if c.Cost != nil {
			cost = fmt.Sprintf("%.4f", *c.Cost)
		}
		first := []string{cmp.Or(c.System, c.Stage), c.Role, scored, against, local}
		t.add(slices.Concat(first, remote, []string{cost})...)
	}
	return t.withoutEmpty()
}

// CostsMatter is true of a run with an endpoint or a student.
func (r *Report) CostsMatter() bool {
	return slices.ContainsFunc(r.Costs, func(c schemas.Spending) bool { return c.Usage != nil }) ||
		slices.ContainsFunc(r.Systems, func(s schemas.SystemResult) bool { return s.AgainstTeacher != nil })
}
