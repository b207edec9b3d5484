package schemas

import "slices"

// Requirement bounds what a system may gain, lose and cost in one run. A nil bound is not checked.
type Requirement struct {
	// Gain is the least gain over the baseline.
	Gain *float64 `yaml:"gain,omitempty" min:"-100" max:"100"`
	// FallbackRate, P95 and CostPer1000 are the most fallbacks in percent, latency in milliseconds, and cost of 1,000
	// questions.
	FallbackRate *float64 `yaml:"fallback_rate,omitempty" min:"0" max:"100"`
	P95          *float64 `yaml:"p95_ms,omitempty" above:"0"`
	CostPer1000  *float64 `yaml:"cost_per_1000,omitempty" min:"0"`
}

// The measures that a Requirement bounds, by their keys.
const (
	GainMeasure     = "gain"
	FallbackMeasure = "fallback_rate"
	LatencyMeasure  = "p95_ms"
	CostMeasure     = "cost_per_1000"
)

// Check is one bound of a Requirement, held against one system.
type Check struct {
	System  string   `json:"system"`
	Measure string   `json:"measure"`
	Bound   float64  `json:"bound"`
	Value   *float64 `json:"value"`
	Passed  bool     `json:"passed"`
	// Unknown says why there is no value, if there is none. The check then fails.
	Unknown string `json:"unknown,omitempty"`
}

// Unmet returns the checks of the experiment's requirements that failed.
func (r Results) Unmet() []Check {
	return slices.DeleteFunc(slices.Clone(r.Required), func(c Check) bool { return c.Passed })
}
