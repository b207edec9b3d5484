package schemas

import (
	"encoding/json"
	"strings"
	"time"
)

// Results is the content of results.json. Scores run from 0 to 100.
type Results struct {
	Format    int      `json:"format"`
	Name      string   `json:"name"`
	Run       string   `json:"run"`
	Seed      uint64   `json:"seed"`
	Seeds     []uint64 `json:"seeds,omitempty"` // with which training was repeated
	Margin    float64  `json:"margin"`
	Precision string   `json:"precision"` // that its models ran in; several, if machines differed
	// Recommendations has one for each baseline that other systems are compared with.
	Recommendations []Recommendation   `json:"recommendations"`
	Systems         []SystemResult     `json:"systems"`
	Rewriters       []RewriterResult   `json:"rewriters"`
	Routers         []RouterResult     `json:"routers"`
	Headroom        []HeadroomResult   `json:"headroom"`
	Sweeps          []SweepResult      `json:"sweeps"`
	Copying         []Copying          `json:"copying"`
	Robustness      []RobustnessResult `json:"robustness"`
	Swings          []Swings           `json:"swings"`
	Models          []Model            `json:"models"`
	// Specs has each rewriter by its name, as data that names its models by their keys.
	Specs map[string]json.RawMessage `json:"specs"`
	// Access says, by a rewriter's name, how the service in it was asked. It holds no key.
	Access   map[string]Access `json:"access,omitempty"`
	Gradings []Grading         `json:"gradings,omitempty"`
	Required []Check           `json:"required,omitempty"`
	Costs    []Spending        `json:"costs"`
	Stages   []PlannedStage    `json:"stages"`
	Notes    []string          `json:"notes"`    // about the data
	Warnings []string          `json:"warnings"` // about training, and the history
	Gate     *Gate             `json:"gate,omitempty"`
	// StoredSince is when the oldest reply behind the scores was received, if that was before this run.
	StoredSince *time.Time `json:"stored_since,omitempty"`
}

// SystemResult is how one system did on its data. With several seeds, its scores are their means.
type SystemResult struct {
	Name      string `json:"name"`
	Data      string `json:"data"`
	Split     string `json:"split"`
	Reader    string `json:"reader"` // or any other consumer but a retriever
	Retriever string `json:"retriever,omitempty"`
	Rewriter  string `json:"rewriter,omitempty"`
	Answers   string `json:"answers"` // in its history: gold or own
	Setup

	Metric        string             `json:"metric"`
	Score         float64            `json:"score"`
	Metrics       map[string]float64 `json:"metrics,omitempty"` // a retriever's other measures
	Questions     int                `json:"questions"`
	Counted       int                `json:"counted"` // of them, those that have a score
	Failed        int                `json:"failed"`  // those that have none, since the reader or the judge failed
	*AnswerScores                    // nil unless answers are scored
	*Abstention

	Changes
	Changed int `json:"changed"` // questions that differ from what was asked
	Wordiness
	Fallbacks
	Published *Published `json:"published,omitempty"`

	Bill

	// The difference from the baseline. All null for a system without one, but for the verdict unusable.
	Baseline   string   `json:"baseline,omitempty"`
	Delta      *float64 `json:"delta"`
	Low        *float64 `json:"ci_low"`
	High       *float64 `json:"ci_high"`
	Verdict    *string  `json:"verdict"`
	Detectable *float64 `json:"detectable"`
	// Unjudged says why the verdict is unjudged, if it is.
	Unjudged Bias    `json:"unjudged,omitempty"`
	Slices   []Slice `json:"slices,omitempty"`

	// Only where a model is tested beside rules.
	AgainstRule *AgainstRule `json:"against_rule,omitempty"`
	// Only where a student is tested beside its teacher.
	AgainstTeacher *AgainstRule `json:"against_teacher,omitempty"`

	// Only where the seeds gave the system or its baseline different models.
	Seeds  []Seed   `json:"seeds,omitempty"`
	Spread *float64 `json:"spread,omitempty"` // the standard deviation of their scores

	Examples    []Example `json:"examples"`
	Scores      string    `json:"scores"`      // path of the table with a row a turn
	Predictions string    `json:"predictions"` // path of the file for the official scorer
}

// Consumer names its retriever, its reader, or both.
func (s SystemResult) Consumer() string {
	return strings.TrimSuffix(strings.TrimPrefix(s.Retriever+" and "+s.Reader, " and "), " and ")
}

// Unusable reports whether the score says nothing about the system, since one of its models failed too often.
func (s SystemResult) Unusable() bool {
	return s.Fallbacks.Unusable() || TooManyFailed(s.Failed, s.Counted)
}

// Alike reports whether two systems differ in their rewriter alone.
func (s SystemResult) Alike(other SystemResult) bool {
	sameTurns := s.Data == other.Data && s.Split == other.Split && s.Answers == other.Answers
	sameConsumer := s.Consumer() == other.Consumer() && s.AfterRewriter == other.AfterRewriter
	return sameTurns && sameConsumer && s.Metric == other.Metric
}

// Bias is why labels cannot judge a comparison.
type Bias string

// The biases.
const (
	// LoggedAnswers are an assistant's. It answered from what it found, so they favour the query that it sent.
	LoggedAnswers Bias = "logged_answers"
	// DerivedByWords is the bias of judgements which BM25 derived. They favour the retriever most like it.
	DerivedByWords Bias = "derived_by_words"
	// UniformGrades are those of a judge that found every passage relevant, or none.
	UniformGrades Bias = "uniform_grades"
)

// AgainstRule sets a system against the best of those that have a free rule in place of its rewriter,
// or against the one that has its teacher.
type AgainstRule struct {
	System string `json:"system"`
	Comparison
}

// Setup is what a system is made of, and tested on. A model is named by where it came from before any training.
type Setup struct {
	ReaderFrom      string `json:"reader_from"`
	ReaderTrained   bool   `json:"reader_trained"`
	RewriterFrom    string `json:"rewriter_from,omitempty"`
	RewriterTrained bool   `json:"rewriter_trained,omitempty"`
	RetrieverFrom   string `json:"retriever_from,omitempty"`
	Rule            bool   `json:"rule,omitempty"`   // its rewriter is one
	Corpus          string `json:"corpus,omitempty"` // changes with the passages that it searches
	// AfterRewriter is a digest of all that follows the rewriter: the retriever, the reader and their settings.
	AfterRewriter string `json:"after_rewriter,omitempty"`
	DataFile      string `json:"data_file"`
	Dialogues     int    `json:"dialogues"`
}

// Seed is how a system did with one training seed.
type Seed struct {
	Seed   uint64   `json:"seed"`
	Score  float64  `json:"score"`
	F1     *float64 `json:"f1,omitempty"`
	Delta  *float64 `json:"delta"` // from the baseline with the same seed
	Scores string   `json:"scores"`
}

// HeadroomResult is what picking the best of several rewrites would gain a consumer.
type HeadroomResult struct {
	Name     string `json:"name"`
	Data     string `json:"data"`
	Split    string `json:"split"`
	Reader   string `json:"reader"`
	Rewriter string `json:"rewriter"`
	Metric   string `json:"metric"`
	BestOf
	Fallbacks // of the samples
}

// SweepResult is how each combination of some settings did on validation data.
type SweepResult struct {
	Name     string    `json:"name"`
	Data     string    `json:"data"`
	Metric   string    `json:"metric"`
	Variants []Variant `json:"variants"`
}

// Variant is one combination of a sweep's settings.
type Variant struct {
	Name     string         `json:"name"`
	Settings map[string]any `json:"settings"`
	Score    float64        `json:"score"`
	Unusable bool           `json:"unusable,omitempty"`
	Chosen   bool           `json:"chosen"`
}

// Copying sets the score against how much the questions were changed: over the systems
// that differ only in their rewriter, or over one rewriter's checkpoints.
type Copying struct {
	Of     string  `json:"of"`
	Metric string  `json:"metric"`
	Points []Point `json:"points"`
	// Pearson's, with the score. Null for under three points, or without any spread.
	CopyCorrelation *float64 `json:"copy_rate_correlation"`
	EditCorrelation *float64 `json:"edit_distance_correlation"`
}

// Point is a system or a checkpoint.
type Point struct {
	Name  string   `json:"name"`
	Score float64  `json:"score"`
	F1    *float64 `json:"f1,omitempty"`
	Changes
}

// Example is a question that a system changed.
type Example struct {
	ID       string `json:"id"`
	Question string `json:"question"`
	Rewrite  string `json:"rewrite"`
}

// RobustnessResult is how much one model loses to each perturbation: a column of the paper's Table 3.
type RobustnessResult struct {
	Name          string             `json:"name"`
	Reader        string             `json:"reader"`
	Data          string             `json:"data"`
	Split         string             `json:"split"`
	Metric        string             `json:"metric"`
	Baseline      string             `json:"baseline,omitempty"` // the entry whose drops it is to narrow
	Perturbations []Perturbation     `json:"perturbations"`
	Published     map[string]float64 `json:"published,omitempty"`
}

// Perturbation is what one perturbation costs the model of a RobustnessResult.
type Perturbation struct {
	Name string `json:"name"`
	Sensitivity
}

// Swings are the smallest edits with the largest effect on the score, as in the paper's Table 2.
type Swings struct {
	Among  string `json:"among"`
	Metric string `json:"metric"`
	Edits  []Edit `json:"edits"`
}

// RewriterResult is how close a supervised rewriter comes to the rewrites in its data.
type RewriterResult struct {
	Name      string `json:"name"`
	Data      string `json:"data"`
	Split     string `json:"split"`
	Questions int    `json:"questions"`
	RewriteScores
	CopyRate float64 `json:"copy_rate"`
	Fallbacks
	Copying RewriteScores `json:"copying"` // what the questions score unchanged
}

// Model is a model that the experiment trained.
type Model struct {
	Name string `json:"name"`
	Role string `json:"role"` // reader or rewriter
	Path string `json:"path"`
	// FallbackRate is the percentage of its training rollouts or candidates that fell back, if it had any.
	FallbackRate *float64 `json:"fallback_rate,omitempty"`
}

// PlannedStage is a stage as it stood when a run or plan began.
type PlannedStage struct {
	Name   string   `json:"name"`
	Key    string   `json:"key"`
	After  []string `json:"after"`
	Cached bool     `json:"cached"`
	Reason string   `json:"reason,omitempty"` // why it was not
	// Requests is the most that it will send to endpoints, without retries. Only a plan has it.
	Requests int `json:"requests,omitempty"`
	// Likely is what it will probably ask of a judge that grades passages. Only a plan has it.
	Likely  *Estimate `json:"likely,omitempty"`
	Stale   bool      `json:"-"` // it was done once, and its files no longer serve
	Path    string    `json:"path"`
	Backend string    `json:"backend,omitempty"`
	Seconds float64   `json:"seconds"` // that it took, whenever it ran
}
