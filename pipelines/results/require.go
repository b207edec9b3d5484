package results

import (
	"slices"

	"reask/internal/report"
	"reask/pipelines"
	"reask/schemas"
)

// Require holds each requirement against its system. unchecked is any reason why the run can vouch for nothing.
func Require(run *report.Report, required []pipelines.Required, unchecked string) (checks []schemas.Check) {
	for _, r := range required {
		s := run.Systems[slices.IndexFunc(run.Systems, func(s schemas.SystemResult) bool { return s.Name == r.System })]
		add := func(measure string, bound, value *float64, unknown string) {
			if bound != nil {
				checks = append(checks, check(s.Name, measure, *bound, value, unknown, unchecked))
			}
		}
		gain, whyNot := gainOf(s)
		add(schemas.GainMeasure, r.Gain, gain, whyNot)
		add(schemas.FallbackMeasure, r.FallbackRate, &s.FallbackRate, "")
		add(schemas.LatencyMeasure, r.P95, &s.P95, "")
		add(schemas.CostMeasure, r.CostPer1000, s.CostPer1000, "an endpoint has no price, or did not count its tokens")
	}
	return checks
}

// gainOf is nil, with the reason, if the system's difference from its baseline says nothing.
func gainOf(s schemas.SystemResult) (gain *float64, whyNot string) {
	switch {
	case s.Delta == nil:
		return nil, "it has no baseline"
	case *s.Verdict == schemas.Unusable || *s.Verdict == schemas.Unjudged:
		return nil, "its verdict is " + *s.Verdict
	}
	return s.Delta, ""
}

// check fails whatever is not known to hold.
func check(system, measure string, bound float64, value *float64, unknown, unchecked string) schemas.Check {
	c := schemas.Check{System: system, Measure: measure, Bound: bound}
	switch {
	case unchecked != "":
		c.Unknown = unchecked
	case value == nil:
		c.Unknown = unknown
	case measure == schemas.GainMeasure:
		c.Value, c.Passed = value, *value >= bound
	default:
		c.Value, c.Passed = value, *value <= bound
	}
	return c
}
