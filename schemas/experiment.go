package schemas

// The structs below are the experiment file. Beside its key, a field's tag holds
// the rules for its value, which package config enforces:
//
//	min, max      inclusive bounds
//	above, below  exclusive bounds
//	oneof         the words allowed
//	single        one value may stand for a list of it
//	empty         a text may be empty
//	marks         an entry of this kind must have the key, with its default value

// Experiment names data sets and models, and the systems to compare. The entries of readers, retrievers,
// rewriters and judges come in kinds, each of which is a struct that package pipelines registers.
type Experiment struct {
	Name       string                 `yaml:"name"`
	Seed       uint64                 `yaml:"seed"`
	Seeds      []uint64               `yaml:"seeds,omitempty,flow"`    // to repeat training with
	Scale      float64                `yaml:"scale" above:"0" max:"1"` // of the data and of step counts
	Precision  string                 `yaml:"precision" oneof:"auto fp32 bf16 int8"`
	Data       map[string]Data        `yaml:"data"`
	Readers    map[string]any         `yaml:"readers,omitempty"`
	Retrievers map[string]any         `yaml:"retrievers,omitempty"`
	Rewriters  map[string]any         `yaml:"rewriters,omitempty"`
	Judges     map[string]any         `yaml:"judges,omitempty"`
	Systems    map[string]System      `yaml:"systems"`
	Headroom   map[string]Headroom    `yaml:"headroom,omitempty"`
	Robustness map[string]Robustness  `yaml:"robustness,omitempty"`
	Require    map[string]Requirement `yaml:"require,omitempty"` // by the name of a system or of a rewriter
	Baseline   string                 `yaml:"baseline,omitempty"`
	Margin     float64                `yaml:"margin" min:"0" max:"100"` // within which scores are equivalent
	Dataflow   Dataflow               `yaml:"dataflow,omitempty"`
}

// DefaultMargin is one point of the metric.
const DefaultMargin = 1

// WithoutEntries has the top level alone, with empty sections.
func (e Experiment) WithoutEntries() Experiment {
	e.Data = map[string]Data{}
	e.Readers = map[string]any{}
	e.Retrievers = map[string]any{}
	e.Rewriters = map[string]any{}
	e.Judges = map[string]any{}
	e.Systems = map[string]System{}
	e.Headroom = map[string]Headroom{}
	e.Robustness = map[string]Robustness{}
	e.Require = map[string]Requirement{}
	return e
}

// DefaultValidation is the share of a train file that is held out if there is no validation file.
const DefaultValidation = 0.05

// Data is a data set, by its splits. Each is a path, or a gs or https address.
type Data struct {
	From       string `yaml:"from,omitempty"` // another data set, whose settings it starts from
	Train      string `yaml:"train,omitempty"`
	Validation string `yaml:"validation,omitempty"` // or the share of Train to hold out
	Test       string `yaml:"test,omitempty"`       // likewise
	// Within keeps only the dialogues that this data set has rewrites for.
	Within string `yaml:"within,omitempty"`
	// Reward is the share of Train that readers never see. If there is one,
	// rewriters earn their rewards on it alone.
	Reward float64 `yaml:"reward,omitempty" min:"0" below:"1"`
	Sample Sample  `yaml:"sample,omitempty"`
	// Overlap is what becomes of training dialogues that share a passage with test data.
	Overlap string `yaml:"overlap,omitempty" oneof:"drop keep"`
	// Labels renames those of labelled texts, to what a classifier calls them.
	Labels map[string]string `yaml:"labels,omitempty"`
	// Columns gives the files' own names for columns, by reask's.
	Columns map[string]string `yaml:"columns,omitempty"`

	// Corpus is the passages that retrievers search: a file, or a folder of text files.
	Corpus        string            `yaml:"corpus,omitempty"`
	CorpusColumns map[string]string `yaml:"corpus_columns,omitempty"`
	// Qrels say which passages are relevant to each turn. Without any, that is derived from the answers.
	Qrels []string `yaml:"qrels,omitempty,flow" single:"allowed"`
	// Judge names the judge that grades what the systems find. Qrels then serve to check that judge, and to train.
	Judge string `yaml:"judge,omitempty"`
	// Answers says who wrote the answers. An assistant's answers cannot judge the search that they came from.
	Answers string `yaml:"answers,omitempty" oneof:"assistant people"`
}

// Those who may have written a data set's answers.
const (
	AssistantAnswers = "assistant"
	PeopleAnswers    = "people"
)

// KeepOverlap trains on dialogues that share a passage with test data.
const KeepOverlap = "keep"

// Sample limits splits to a seeded sample of this many dialogues. 0 is all.
type Sample struct {
	Train      int `yaml:"train,omitempty" json:"train,omitempty" min:"0"`
	Reward     int `yaml:"reward,omitempty" json:"reward,omitempty" min:"0"`
	Validation int `yaml:"validation,omitempty" json:"validation,omitempty" min:"0"`
	Test       int `yaml:"test,omitempty" json:"test,omitempty" min:"0"`
}

// DefaultRewriter is the model that rewrites where none is named.
const DefaultRewriter = "HuggingFaceTB/SmolLM2-360M-Instruct"

// Sweep has a list of values at each key, nested as the keys are.
type Sweep map[string]any

// The ways to train a rewriter.
const (
	MethodSupervised = "supervised"
	MethodGuided     = "guided"
	MethodBestOf     = "best-of"
	MethodPPO        = "ppo"
	MethodRLOO       = "rloo"
	MethodGRPO       = "grpo"
	MethodDPO        = "dpo"
	MethodRanking    = "ranking" // which trains keywords
	MethodRoute      = "route"   // which trains a router before it
)

// The rules that paste earlier turns before a question.
const (
	HistoryRule   = "history" // with their answers
	QuestionsRule = "questions"
)

// The perturbations, by the paper's names.
const (
	UpperCase  = "upc"
	SlangWords = "slw"
	Inflection = "wif"
	Paraphrase = "spp"
)

// What a rewriter is rewarded with.
const (
	ScoreSignal       = "score"       // by the consumer's metric
	F1Signal          = "f1"          // the same, by the name of a reader's metric
	ProbabilitySignal = "probability" // the consumer's, of the gold answer
	RankSignal        = "rank"        // a retriever's, from that of the first relevant passage
	NoSignal          = "none"        // always 0: what a trainer does without a reward
)

// IsDense reports whether a signal is a consumer's dense reward.
func IsDense(signal string) bool { return signal == ProbabilitySignal || signal == RankSignal }

// The rules that pick the best candidate.
const (
	OriginalWinsTies = "original-wins-ties"
	FirstSample      = "first-sample" // the paper's: the original is no candidate
)

// System is a reader, a retriever or both, with the rewriter, if any, that comes before them.
type System struct {
	Reader    string `yaml:"reader,omitempty"`
	Retriever string `yaml:"retriever,omitempty"`
	Passages  int    `yaml:"passages,omitempty" min:"1" max:"100"` // of the retriever's, that the reader gets
	Rewriter  string `yaml:"rewriter,omitempty"`
	// Predictions is a file of answers that were given elsewhere, in place of all of those.
	Predictions string    `yaml:"predictions,omitempty"`
	Judge       string    `yaml:"judge,omitempty"` // in place of its reader's metric
	Data        string    `yaml:"data,omitempty"`
	Split       string    `yaml:"split,omitempty" oneof:"test validation"`
	Answers     string    `yaml:"answers,omitempty" oneof:"gold own"` // that later turns see in their history
	Baseline    string    `yaml:"baseline,omitempty"`
	Published   Published `yaml:"published,omitempty"`
}

// The answers that a system's history can hold.
const (
	GoldAnswers = "gold"
	OwnAnswers  = "own"
)

// Published is what a paper reports for a system, to show beside what is measured. 0 is not reported.
type Published struct {
	F1   float64 `yaml:"f1,omitempty" json:"f1,omitempty" min:"0" max:"100"`
	EM   float64 `yaml:"em,omitempty" json:"em,omitempty" min:"0" max:"100"`
	HEQQ float64 `yaml:"heq_q,omitempty" json:"heq_q,omitempty" min:"0" max:"100"`
	HEQD float64 `yaml:"heq_d,omitempty" json:"heq_d,omitempty" min:"0" max:"100"`
	// Domains has F1 by CoQA's sources, under the official scorer's names.
	Domains map[string]float64 `yaml:"domains,omitempty" json:"domains,omitempty"`
}

// Headroom asks what a reader would gain if the best of several rewrites could be picked.
type Headroom struct {
	Reader    string `yaml:"reader,omitempty"`
	Retriever string `yaml:"retriever,omitempty"`
	Rewriter  string `yaml:"rewriter"`
	Data      string `yaml:"data,omitempty"`
	Sampling  `yaml:",inline"`
}

// Robustness asks how much a reader or a classifier loses to edits that keep the meaning.
type Robustness struct {
	Reader    string   `yaml:"reader,omitempty"`
	Retriever string   `yaml:"retriever,omitempty"`
	Rewriters []string `yaml:"rewriters,omitempty,flow"` // all perturbations, if none are named
	Data      string   `yaml:"data,omitempty"`
	Split     string   `yaml:"split,omitempty" oneof:"test validation"`
	Baseline  string   `yaml:"baseline,omitempty"` // another entry, whose drops these are set against
	// Published has a paper's F1 by rewriter, and under Unperturbed without one.
	Published map[string]float64 `yaml:"published,omitempty"`
}

// Unperturbed is the name of no perturbation.
const Unperturbed = "none"
