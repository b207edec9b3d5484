package runs

import (
	"strings"
	"time"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/schemas"
)

// trendRuns is how many runs the report plots: a year of nights.
const trendRuns = 365

// History is a folder with a table for each run, so that adding one can harm no other.
type History struct{ Dir, Experiment string }

// suffix lets an experiment find its own tables among others' without reading them.
func (h History) suffix() string { return "-" + store.DigestOf(h.Experiment)[:8] + ".parquet" }

func (h History) path(run string) string { return store.Join(h.Dir, run+h.suffix()) }

// Before gives the rows of the latest runs before this one, oldest first.
func (h History) Before(run string) ([]schemas.Outcome, error) {
	entries, err := store.List(h.Dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name, h.suffix()) && entry.Name < run {
			paths = append(paths, store.Join(h.Dir, entry.Name))
		}
	}
	rows, err := store.ReadTable[schemas.Outcome](paths[max(0, len(paths)-trendRuns+1):]...)
	for i := range rows {
		rows[i].Migrate()
	}
	return rows, err
}

// Add stores a run's rows in the history.
func (h History) Add(rows []schemas.Outcome) error {
	if len(rows) == 0 {
		return nil
	}
	return store.WriteTable(h.path(rows[0].Run), rows)
}

// Remove takes a run's rows out of the history.
func (h History) Remove(run string) error { return store.RemoveAll(h.path(run)) }

// Outcomes are the run's rows of the history.
func (r Run) Outcomes() (rows []schemas.Outcome) {
	began, _ := time.Parse(artifact.RunLayout, r.ID) // which is how the id was made
	for _, s := range r.Results.Systems {
		row := schemas.Outcome{
			Run: r.ID, Time: began, Experiment: r.Results.Name, System: s.Name, Data: s.Data, Split: s.Split,
			Test:      r.testOf(s),
			Questions: s.Questions, Metric: s.Metric, Score: s.Score,
			CopyRate: s.CopyRate, FallbackRate: s.FallbackRate,
			Baseline: s.Baseline, Delta: s.Delta, Low: s.Low, High: s.High, Verdict: s.Verdict,
		}
		if s.AnswerScores != nil {
			row.F1, row.EM = &s.F1, &s.EM
		}
		if gate := r.Results.Gate; gate != nil {
			for _, change := range gate.Systems {
				if change.Name == s.Name {
					row.GateRun, row.GateDelta, row.GateVerdict = &gate.Against, &change.Delta, &change.Verdict
				}
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// testOf returns the key of the stage that has a system's turns with their labels. A judge's labels are made anew
// from what each run finds, so for those it is the key of the split.
func (r Run) testOf(s schemas.SystemResult) string {
	labelled := r.Maker(s.Scores).Inputs[schemas.DataInput].Stage
	if s.Metric != schemas.JudgedNDCGMetric {
		return labelled
	}
	pool := r.Parent(r.Keyed(labelled), schemas.DataInput)
	return pool.Inputs[schemas.DataInput].Stage
}
