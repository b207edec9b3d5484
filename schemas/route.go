package schemas

// RouterFile holds a Router, in a stage's folder and in an exported one.
const RouterFile = "router.json"

// Route says how a router's threshold is chosen on the validation data.
type Route struct {
	// Loss is the points that skipping may lose on the validation turns, against the best threshold.
	Loss float64 `yaml:"loss" json:"loss" min:"0" max:"100"`
	// Skip is the share of follow-ups to skip, whatever that costs. It replaces `route.loss`.
	Skip float64 `yaml:"skip,omitempty" json:"skip,omitempty" above:"0" below:"1"`
}

// DefaultRoute leaves room for chance, within the margin of one point.
func DefaultRoute() Route { return Route{Loss: 0.5} }

// Router is a linear model of what a rewrite will gain, in points of a metric.
type Router struct {
	Features   int                `json:"features"` // the version of their definitions
	Metric     string             `json:"metric"`
	Threshold  float64            `json:"threshold"` // a follow-up is sent if its expected gain is above this
	Validation RouterValidation   `json:"validation"`
	Weights    map[string]float64 `json:"weights"` // by feature
}

// RouterValidation is how the threshold did on the data that it was chosen on.
type RouterValidation struct {
	FollowUps int     `json:"follow_ups"`
	CallRate  float64 `json:"call_rate"` // the percentage of them that is sent
	Loss      float64 `json:"loss"`      // in points over all scored turns, against sending every follow-up
}

// RouterResult is a router of the experiment, and how it did.
type RouterResult struct {
	Name       string           `json:"name"`
	Rewriter   string           `json:"rewriter"` // that it sends turns to
	Metric     string           `json:"metric"`
	Path       string           `json:"path"`
	Validation RouterValidation `json:"validation"`
	Access     *Access          `json:"access,omitempty"` // to its rewriter, if that is an endpoint
	Tests      []RouterTest     `json:"tests"`
}

// RouterTest is how a router did in a system.
type RouterTest struct {
	// Unjudged is set where the labels favour one side, so that the figures only measure agreement with them.
	Unjudged Bias   `json:"unjudged,omitempty"`
	System   string `json:"system"`
	Metric   string `json:"metric"`
	Routing
}

// Routing is what skipping calls did to the scored follow-ups of a test.
type Routing struct {
	Dialogues int     `json:"dialogues"`
	FollowUps int     `json:"follow_ups"`
	CallRate  float64 `json:"call_rate"` // the percentage of them that is sent
	Score     float64 `json:"score"`
	// AgainstRandom is the gain on skipping as many at random, and AgainstAlways that on skipping none.
	AgainstRandom Difference `json:"against_random"`
	AgainstAlways Difference `json:"against_always"`
	// Curve has the score if the router's first 0%, 5%, and so on up to 100% of the follow-ups are sent.
	Curve []float64 `json:"curve"`
}
