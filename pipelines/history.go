package pipelines

import (
	"slices"
	"strings"
	"time"

	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
)

// trendRuns is how many runs the report plots: a year of nights.
const trendRuns = 365

// history is a folder with a table for each run, so that adding one can harm no other.
type history struct{ dir, experiment string }

// suffix lets an experiment find its own tables among others' without reading them.
func (h history) suffix() string { return "-" + store.DigestOf(h.experiment)[:8] + ".parquet" }

// before gives the rows of the latest runs before this one, oldest first.
func (h history) before(run string) ([]schemas.Outcome, error) {
	entries, err := store.List(h.dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name, h.suffix()) && entry.Name < run {
			paths = append(paths, store.Join(h.dir, entry.Name))
		}
	}
	return store.ReadTable[schemas.Outcome](paths[max(0, len(paths)-trendRuns+1):]...)
}

func (h history) add(rows []schemas.Outcome) error {
	if len(rows) == 0 {
		return nil
	}
	return store.WriteTable(h.path(rows[0].Run), rows)
}

func (h history) path(run string) string { return store.Join(h.dir, run+h.suffix()) }

// outcomes are a run's rows of the history.
func (g *Graph) outcomes(r *report.Results) (rows []schemas.Outcome) {
	began, _ := time.Parse(runIDLayout, r.Run) // which is how the id was made
	for _, s := range r.Systems {
		row := schemas.Outcome{
			Run: r.Run, Time: began, Experiment: r.Name, System: s.Name, Data: s.Data, Split: s.Split,
			Test:      g.systems[slices.IndexFunc(g.systems, func(plan systemPlan) bool { return plan.name == s.Name })].split,
			Questions: s.Questions, F1: s.F1, EM: s.EM, CopyRate: s.CopyRate, FallbackRate: s.FallbackRate, Baseline: s.Baseline,
			Delta: s.Delta, Low: s.Low, High: s.High, Verdict: s.Verdict,
		}
		if r.Gate != nil {
			if i := slices.IndexFunc(r.Gate.Systems, func(c report.Change) bool { return c.Name == s.Name }); i >= 0 {
				row.GateRun, row.GateDelta, row.GateVerdict = &r.Gate.Against, &r.Gate.Systems[i].Delta, &r.Gate.Systems[i].Verdict
			}
		}
		rows = append(rows, row)
	}
	return rows
}
