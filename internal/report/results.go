// Package report presents the results of a run: as JSON, as text and as a page.
package report

import (
	"errors"
	"io"
	"path/filepath"

	"reask/internal/metrics"
	"reask/internal/store"
)

// The files that Write leaves.
const (
	ResultsFile = "results.json"
	PageFile    = "report.html"
)

// Results is the content of ResultsFile. Scores run from 0 to 100.
type Results struct {
	Format    int        `json:"format"`
	Name      string     `json:"name"`
	Run       string     `json:"run"`
	Seed      uint64     `json:"seed"`
	Margin    float64    `json:"margin"`
	Systems   []System   `json:"systems"`
	Rewriters []Rewriter `json:"rewriters"`
	Models    []Model    `json:"models"`
	Stages    []Stage    `json:"stages"`
	Notes     []string   `json:"notes"`
}

// System is how one system did on its test data.
type System struct {
	Name     string `json:"name"`
	Data     string `json:"data"`
	Reader   string `json:"reader"`
	Rewriter string `json:"rewriter,omitempty"`
	metrics.Summary
	CopyRate float64 `json:"copy_rate"`

	// The F1 difference from the baseline. All null for a system without one.
	Baseline string   `json:"baseline,omitempty"`
	Delta    *float64 `json:"delta"`
	Low      *float64 `json:"ci_low"`
	High     *float64 `json:"ci_high"`
	Verdict  *string  `json:"verdict"`

	Examples    []Example `json:"examples"`
	Scores      string    `json:"scores"`      // path of the table with a row a turn
	Predictions string    `json:"predictions"` // path of the file for the official scorer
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
	CopyRate float64               `json:"copy_rate"`
	Copying  metrics.RewriteScores `json:"copying"` // what the questions score unchanged
}

// Model is a model that the experiment trained.
type Model struct {
	Name string `json:"name"`
	Role string `json:"role"` // reader or rewriter
	Path string `json:"path"`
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

// Write puts the results and their page into a folder.
func (r *Results) Write(dir string) error {
	return errors.Join(
		store.WriteJSON(filepath.Join(dir, ResultsFile), r),
		store.Write(filepath.Join(dir, PageFile), func(out io.Writer) error { return page.Execute(out, r) }),
	)
}
