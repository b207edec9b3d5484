package schemas

// The structs below are the experiment file. Beside its key, a field's tag holds
// the rules for its value, which package pipelines enforces:
//
//	min, max      inclusive bounds
//	above, below  exclusive bounds
//	oneof         the words allowed
//	for           the rewriter methods that use the key

// Experiment names data sets and models, and the systems to compare.
type Experiment struct {
	Name      string              `yaml:"name"`
	Seed      uint64              `yaml:"seed"`
	Precision string              `yaml:"precision" oneof:"auto fp32 bf16"`
	Data      map[string]Data     `yaml:"data"`
	Readers   map[string]Reader   `yaml:"readers"`
	Rewriters map[string]Rewriter `yaml:"rewriters,omitempty"`
	Systems   map[string]System   `yaml:"systems"`
	Baseline  string              `yaml:"baseline,omitempty"`
	Margin    float64             `yaml:"margin" min:"0" max:"100"` // F1 within which systems are equivalent
}

// Data is a data set, by its splits. Each is a path or an https address.
type Data struct {
	Train      string `yaml:"train,omitempty"`
	Validation string `yaml:"validation,omitempty"` // or the share of Train to hold out
	Test       string `yaml:"test,omitempty"`
	// Reward is the share of Train that readers never see. If there is one,
	// rewriters earn their rewards on it alone.
	Reward float64 `yaml:"reward,omitempty" min:"0" below:"1"`
	Sample Sample  `yaml:"sample,omitempty"`
	// Overlap is what becomes of training dialogues that share a passage with test data.
	Overlap string `yaml:"overlap,omitempty" oneof:"drop keep"`
}

// KeepOverlap trains on dialogues that share a passage with test data.
const KeepOverlap = "keep"

// Sample limits splits to a seeded sample of this many dialogues. 0 is all.
type Sample struct {
	Train      int `yaml:"train,omitempty" json:"train,omitempty" min:"0"`
	Reward     int `yaml:"reward,omitempty" json:"reward,omitempty" min:"0"`
	Validation int `yaml:"validation,omitempty" json:"validation,omitempty" min:"0"`
	Test       int `yaml:"test,omitempty" json:"test,omitempty" min:"0"`
}

// Reader is a model that finds answers. Without Train it is used as it is.
type Reader struct {
	From     string `yaml:"from"` // another reader, a folder or a hub name
	Data     string `yaml:"data,omitempty"`
	Rewriter string `yaml:"rewriter,omitempty"` // whose output it is trained and validated on
	Reading  `yaml:",inline"`
	Train    *Training `yaml:"train,omitempty"`
}

// Rewriter is a model that rewrites questions. Without Method it is used as it is.
type Rewriter struct {
	From      string `yaml:"from"` // another rewriter, a folder or a hub name
	Method    string `yaml:"method,omitempty" oneof:"supervised best-of ppo"`
	Data      string `yaml:"data,omitempty" for:"supervised best-of ppo"`
	Reward    string `yaml:"reward,omitempty" for:"best-of ppo"` // the reader whose F1 counts
	Rewriting `yaml:",inline"`
	Sampling  `yaml:",inline" for:"best-of"`
	Selection string    `yaml:"selection,omitempty" oneof:"original-wins-ties first-sample" for:"best-of"`
	PPO       *PPO      `yaml:"ppo,omitempty" for:"ppo"`
	Train     *Training `yaml:"train,omitempty" for:"supervised best-of ppo"`
}

// The ways to train a rewriter.
const (
	MethodSupervised = "supervised"
	MethodBestOf     = "best-of"
	MethodPPO        = "ppo"
)

// The rules that pick the best candidate.
const (
	OriginalWinsTies = "original-wins-ties"
	FirstSample      = "first-sample" // the paper's: the original is no candidate
)

// System is a reader with the rewriter, if any, that comes before it.
type System struct {
	Reader   string `yaml:"reader"`
	Rewriter string `yaml:"rewriter,omitempty"`
	Data     string `yaml:"data,omitempty"`
	Baseline string `yaml:"baseline,omitempty"`
}
