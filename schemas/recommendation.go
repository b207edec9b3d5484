package schemas

// The things that a run may advise.
const (
	UseAction      = "use"       // another system than the baseline
	KeepAction     = "keep"      // the baseline, which mostly means not to rewrite
	MoreDataAction = "more_data" // and the baseline until then
	NoAction       = "none"      // the scores cannot say which system is better
)

// Recommendation says which to use of the systems that can be compared with one baseline.
type Recommendation struct {
	Action   string `json:"action"`
	System   string `json:"system,omitempty"` // the one to use; empty for NoAction
	Baseline string `json:"baseline"`
	Data     string `json:"data"`
	Split    string `json:"split"`
	Metric   string `json:"metric"`
	// Among names all those systems, the baseline first.
	Among []string `json:"among"`

	Gain *Difference `json:"gain,omitempty"` // over the baseline, for UseAction
	Best string      `json:"best,omitempty"` // the system with the highest score
	// MostLoss bounds how much more than System the truly best system scores, with 95% confidence.
	MostLoss *float64 `json:"most_loss"`
	Bill              // of System
	// Dialogues is about how many in all would settle the matter, for MoreDataAction.
	Dialogues int `json:"dialogues_needed,omitempty"`

	Command string   `json:"command,omitempty"` // that ships System's rewriter
	Caveats []string `json:"caveats"`           // what weakens the advice
	Text    string   `json:"text"`              // the advice in words
}

// Bill is what a system takes in time and money.
type Bill struct {
	// P95 adds up the milliseconds of its parts: a service's 95th percentile, and a local model's mean.
	P95 float64 `json:"p95_ms"`
	// SecondsPer1000 is the time for 1,000 questions, which is also the mean milliseconds for one.
	SecondsPer1000 float64 `json:"seconds_per_1000"`
	// CostPer1000 is what its services charge for 1,000 questions. It is null if a model among them has no price.
	CostPer1000 *float64 `json:"cost_per_1000"`
}
