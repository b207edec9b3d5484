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
//
// The comment above a field is its row in docs/experiments.md, which "make docs" writes. A comment that opens with
// the names of several fields describes them all. A comment beside a field stays in the code.

// Experiment names data sets and models, and the systems to compare. The entries of readers, retrievers,
// rewriters and judges come in kinds, each of which is a struct that package pipelines registers.
type Experiment struct {
	// Name heads the report. It is the file's name by default.
	Name string `yaml:"name"`
	// Seed decides splits, samples, new heads, shuffling, dropout and sampling.
	Seed uint64 `yaml:"seed"`
	// Seeds repeats all training with each of these seeds, on the same splits.
	Seeds []uint64 `yaml:"seeds,omitempty,flow"`
	// Scale is the share of each part's dialogues to keep, and at least one is kept. `steps`, `validate_every`,
	// `mixer.every` and a `warmup` in steps shrink with it.
	Scale float64 `yaml:"scale" above:"0" max:"1"`
	// Precision is the type of matrix products: `fp32`, `bf16`, or `auto` for bf16 where the hardware has it. `int8`
	// rounds the products of frozen models, and needs a CPU with AVX2. Trained weights and losses stay fp32.
	Precision string `yaml:"precision" oneof:"auto fp32 bf16 int8"`
	// Data, Readers, Retrievers, Rewriters, Judges, Systems, Headroom, Robustness and Require are the sections, which
	// hold entries by name.
	Data       map[string]Data        `yaml:"data"`
	Readers    map[string]any         `yaml:"readers,omitempty"`
	Retrievers map[string]any         `yaml:"retrievers,omitempty"`
	Rewriters  map[string]any         `yaml:"rewriters,omitempty"`
	Judges     map[string]any         `yaml:"judges,omitempty"`
	Systems    map[string]System      `yaml:"systems"`
	Headroom   map[string]Headroom    `yaml:"headroom,omitempty"`
	Robustness map[string]Robustness  `yaml:"robustness,omitempty"`
	Require    map[string]Requirement `yaml:"require,omitempty"`
	// Baseline is the system that the others are compared with. By default it is the first without a rewriter.
	Baseline string `yaml:"baseline,omitempty"`
	// Margin is the difference in score within which two systems are equivalent.
	Margin   float64  `yaml:"margin" min:"0" max:"100"`
	Dataflow Dataflow `yaml:"dataflow,omitempty"`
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
	// From is an earlier data set, whose keys this one starts from.
	From string `yaml:"from,omitempty"`
	// Train is the training file.
	Train string `yaml:"train,omitempty"`
	// Validation is a file, or the share of `train` to hold out. It picks checkpoints and thresholds.
	Validation string `yaml:"validation,omitempty"`
	// Test is a file, or the share of `train` to hold out.
	Test string `yaml:"test,omitempty"`
	// Within is another data set. Only the dialogues that it has rewrites for are kept, after splitting and before
	// sampling.
	Within string `yaml:"within,omitempty"`
	// Reward is the share of `train` that readers never see. Training on a reward then uses only this share.
	Reward float64 `yaml:"reward,omitempty" min:"0" below:"1"`
	// Sample is how many dialogues to keep of `train`, `reward`, `validation` and `test`, as in `{test: 50}`.
	Sample Sample `yaml:"sample,omitempty"`
	// Overlap says whether to `drop`, as by default, or `keep` training and validation dialogues that overlap with any
	// test file. Keep them if only the passages recur.
	Overlap string `yaml:"overlap,omitempty" oneof:"drop keep"`
	// Labels renames the labels of labelled texts for a classifier, as in `{1: negative}`.
	Labels map[string]string `yaml:"labels,omitempty"`
	// Columns gives your own names for columns, as in `{question: Frage}`.
	Columns map[string]string `yaml:"columns,omitempty"`

	// Corpus is the passages that retrievers search: a file, or a folder of documents.
	Corpus string `yaml:"corpus,omitempty"`
	// CorpusColumns gives the corpus's own names for `id`, `title` and `text`.
	CorpusColumns map[string]string `yaml:"corpus_columns,omitempty"`
	// Qrels is one or more files of judgements, or graded sheets.
	Qrels []string `yaml:"qrels,omitempty,flow" single:"allowed"`
	// Judge is the judge that grades what the systems find. Any `qrels` then check it, and serve training.
	Judge string `yaml:"judge,omitempty"`
	// Answers says who wrote the answers: an `assistant`, which is the default, or `people`, as in a published set.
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
	// Reader and Retriever are what is tested. With both, the reader answers from what was found.
	Reader    string `yaml:"reader,omitempty"`
	Retriever string `yaml:"retriever,omitempty"`
	// Passages is how many of the retriever's passages the reader gets.
	Passages int `yaml:"passages,omitempty" min:"1" max:"100"`
	// Rewriter replaces the question with its rewrite. The history keeps the original questions.
	Rewriter string `yaml:"rewriter,omitempty"`
	// Predictions is a file of answers, in place of a reader, a retriever and a rewriter. A missing turn scores 0.
	Predictions string `yaml:"predictions,omitempty"`
	// Judge scores the answers, in place of the reader's metric.
	Judge string `yaml:"judge,omitempty"`
	// Data is the data set.
	Data string `yaml:"data,omitempty"`
	// Split is `test`, or `validation` to compare settings without touching test data.
	Split string `yaml:"split,omitempty" oneof:"test validation"`
	// Answers is what later turns see as earlier answers: the `gold` ones, or the system's `own`.
	Answers string `yaml:"answers,omitempty" oneof:"gold own"`
	// Baseline overrides the experiment's baseline with a system on the same data and split.
	Baseline string `yaml:"baseline,omitempty"`
	// Published has figures to show beside the measured ones: `f1`, `em`, `heq_q`, `heq_d`, and F1 by CoQA's `domains`.
	Published Published `yaml:"published,omitempty"`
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
	// Reader and Retriever score the rewrites. Name one of the two.
	Reader    string `yaml:"reader,omitempty"`
	Retriever string `yaml:"retriever,omitempty"`
	// Rewriter is the model that is sampled.
	Rewriter string `yaml:"rewriter"`
	// Data is the data set. Its validation part is used, or else its test part.
	Data     string `yaml:"data,omitempty"`
	Sampling `yaml:",inline"`
}

// Robustness asks how much a reader or a classifier loses to edits that keep the meaning.
type Robustness struct {
	// Reader and Retriever are what is tested. Name one of the two.
	Reader    string `yaml:"reader,omitempty"`
	Retriever string `yaml:"retriever,omitempty"`
	// Rewriters are the perturbations to test with, which by default are all.
	Rewriters []string `yaml:"rewriters,omitempty,flow"`
	// Data and Split are the data set, and its `test` or `validation` part.
	Data  string `yaml:"data,omitempty"`
	Split string `yaml:"split,omitempty" oneof:"test validation"`
	// Baseline is another entry on the same data, whose drops these are compared with.
	Baseline string `yaml:"baseline,omitempty"`
	// Published has F1 to show beside the measured one, by rewriter, and under `none` without one.
	Published map[string]float64 `yaml:"published,omitempty"`
}

// Unperturbed is the name of no perturbation.
const Unperturbed = "none"
