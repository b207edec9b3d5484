// Package report presents the results of a run: as JSON, text, Markdown and a page.
package report

import (
	"reask/internal/metrics"
	"reask/schemas"
)

// Results is the content of ResultsFile. Scores run from 0 to 100.
type Results struct {
	Format     int          `json:"format"`
	Name       string       `json:"name"`
	Run        string       `json:"run"`
	Seed       uint64       `json:"seed"`
	Margin     float64      `json:"margin"`
	Precision  string       `json:"precision"` // that its models ran in; several, if machines differed
	Systems    []System     `json:"systems"`
	Rewriters  []Rewriter   `json:"rewriters"`
	Headroom   []Headroom   `json:"headroom"`
	Sweeps     []Sweep      `json:"sweeps"`
	Copying    []Copying    `json:"copying"`
	Robustness []Robustness `json:"robustness"`
	Swings     []Swings     `json:"swings"`
	Models     []Model      `json:"models"`
	Stages     []Stage      `json:"stages"`
	Notes      []string     `json:"notes"`    // about the data
	Warnings   []string     `json:"warnings"` // about training, and the history
	Gate       *Gate        `json:"gate,omitempty"`

	// Only the page has these.
	Training []Chart           `json:"-"`
	Cases    []Case            `json:"-"`
	History  []schemas.Outcome `json:"-"` // oldest first, and this run's last
}

// System is how one system did on its data. With several seeds, its scores are their means.
type System struct {
	Name     string `json:"name"`
	Data     string `json:"data"`
	Split    string `json:"split"`
	Reader   string `json:"reader"`
	Rewriter string `json:"rewriter,omitempty"`
	Answers  string `json:"answers"` // in its history: gold or own
	Setup
	metrics.Summary
	*metrics.Abstention
	metrics.Changes
	Changed int `json:"changed"` // questions that differ from what was asked
	metrics.Fallbacks
	Published *schemas.Published `json:"published,omitempty"`

	// The F1 difference from the baseline. All null for a system without one, but for the verdict unusable.
	Baseline   string          `json:"baseline,omitempty"`
	Delta      *float64        `json:"delta"`
	Low        *float64        `json:"ci_low"`
	High       *float64        `json:"ci_high"`
	Verdict    *string         `json:"verdict"`
	Detectable *float64        `json:"detectable"`
	Slices     []metrics.Slice `json:"slices,omitempty"`

	// Only where the seeds gave the system or its baseline different models.
	Seeds  []Seed   `json:"seeds,omitempty"`
	Spread *float64 `json:"spread,omitempty"` // the standard deviation of their F1

	Examples    []Example `json:"examples"`
	Scores      string    `json:"scores"`      // path of the table with a row a turn
	Predictions string    `json:"predictions"` // path of the file for the official scorer
}

// Setup is what a system is made of, and tested on. A model is named by where it came from before any training.
type Setup struct {
	ReaderFrom      string `json:"reader_from"`
	ReaderTrained   bool   `json:"reader_trained"`
	RewriterFrom    string `json:"rewriter_from,omitempty"`
	RewriterTrained bool   `json:"rewriter_trained,omitempty"`
	DataFile        string `json:"data_file"`
	Dialogues       int    `json:"dialogues"`
}

// Seed is how a system did with one training seed.
type Seed struct {
	Seed   uint64   `json:"seed"`
	F1     float64  `json:"f1"`
	Delta  *float64 `json:"delta"` // from the baseline with the same seed
	Scores string   `json:"scores"`
}

// Headroom is what picking the best of several rewrites would gain a reader.
type Headroom struct {
	Name     string `json:"name"`
	Data     string `json:"data"`
	Split    string `json:"split"`
	Reader   string `json:"reader"`
	Rewriter string `json:"rewriter"`
	metrics.Headroom
	metrics.Fallbacks // of the samples
}

// Sweep is how each combination of some settings did on validation data.
type Sweep struct {
	Name     string    `json:"name"`
	Data     string    `json:"data"`
	Metric   string    `json:"metric"` // f1 or bleu
	Variants []Variant `json:"variants"`
}

// Variant is one combination.
type Variant struct {
	Name     string         `json:"name"`
	Settings map[string]any `json:"settings"`
	Score    float64        `json:"score"`
	Unusable bool           `json:"unusable,omitempty"`
	Chosen   bool           `json:"chosen"`
}

// Copying sets F1 against how much the questions were changed: over the systems
// that differ only in their rewriter, or over one rewriter's checkpoints.
type Copying struct {
	Of     string  `json:"of"`
	Points []Point `json:"points"`
	// Pearson's, with F1. Null for under three points, or without any spread.
	CopyCorrelation *float64 `json:"copy_rate_correlation"`
	EditCorrelation *float64 `json:"edit_distance_correlation"`
}

// Point is a system or a checkpoint.
type Point struct {
	Name string  `json:"name"`
	F1   float64 `json:"f1"`
	metrics.Changes
}

// NewCopying correlates the points.
func NewCopying(of string, points []Point) Copying {
	var f1, copied, edited []float64
	for _, p := range points {
		f1, copied, edited = append(f1, p.F1), append(copied, p.CopyRate), append(edited, p.EditDistance)
	}
	return Copying{of, points, metrics.Correlation(copied, f1), metrics.Correlation(edited, f1)}
}

// Example is a question that a system changed.
type Example struct {
	ID       string `json:"id"`
	Question string `json:"question"`
	Rewrite  string `json:"rewrite"`
}

// Rewriter is how close a supervised rewriter comes to the rewrites in its data.
type Rewriter struct {
	Name      string `json:"name"`
	Data      string `json:"data"`
	Split     string `json:"split"`
	Questions int    `json:"questions"`
	metrics.RewriteScores
	CopyRate float64 `json:"copy_rate"`
	metrics.Fallbacks
	Copying metrics.RewriteScores `json:"copying"` // what the questions score unchanged
}

// Model is a model that the experiment trained.
type Model struct {
	Name string `json:"name"`
	Role string `json:"role"` // reader or rewriter
	Path string `json:"path"`
	// FallbackRate is that of the rollouts or candidates which it was trained on, if any.
	FallbackRate *float64 `json:"fallback_rate,omitempty"`
}

// Stage is a stage as it stood when a run or plan began.
type Stage struct {
	Name    string   `json:"name"`
	Key     string   `json:"key"`
	After   []string `json:"after"`
	Cached  bool     `json:"cached"`
	Reason  string   `json:"reason,omitempty"` // why it was not
	Path    string   `json:"path"`
	Backend string   `json:"backend,omitempty"`
	Seconds float64  `json:"seconds"` // that it took, whenever it ran
}
