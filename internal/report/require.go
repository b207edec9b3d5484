package report

import (
	"fmt"
	"strings"

	"reask/schemas"
)

// RequireSentence says which of the experiment's requirements fail. It is empty if there are none.
func (r *Report) RequireSentence() string {
	if len(r.Required) == 0 {
		return ""
	}
	var unmet []string
	for _, c := range r.Unmet() {
		if c.Value == nil {
			unmet = append(unmet, fmt.Sprintf("the %s of %s is unknown, since %s", c.Measure, c.System, c.Unknown))
		} else {
			unmet = append(
				unmet,
				fmt.Sprintf("the %s of %s is %.4g, and must be %s", c.Measure, c.System, *c.Value, bound(c)),
			)
		}
	}
	if len(unmet) == 0 {
		return "Every requirement holds."
	}
	return "Not every requirement holds: " + strings.Join(unmet, "; ") + "."
}

// RequireTable has a row for each bound.
func (r *Report) RequireTable() Table {
	t := newTable("system", "requirement", "must be", "#is", "result")
	for _, c := range r.Required {
		value, result := "unknown", "fails"
		if c.Value != nil {
			value = fmt.Sprintf("%.4g", *c.Value)
		}
		if c.Passed {
			result = "holds"
		}
		t.add(c.System, c.Measure, bound(c), value, result)
	}
	return t
}

func bound(c schemas.Check) string {
	if c.Measure == schemas.GainMeasure {
		return fmt.Sprint("at least ", c.Bound)
	}
	return fmt.Sprint("at most ", c.Bound)
}
