package run

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/runs"
	"reask/internal/store"
	"reask/pipelines/results"
	"reask/schemas"
	"reask/transforms"
)

// prepareGate checks, before any work, what will be needed after it. The baseline is nil without a gate.
func (r *run) prepareGate() (*runs.Baseline, error) {
	if r.Pin != "" {
		if err := artifact.CheckPin(r.Pin); err != nil {
			return nil, fmt.Errorf("--pin: %w", err)
		}
	}
	if r.History != "" {
		if _, err := store.Abs(r.History); err != nil {
			return nil, fmt.Errorf("--history: %w", err)
		}
		if entry, err := store.Stat(r.History); err == nil && !entry.IsDir {
			return nil, fmt.Errorf("--history %s is a file: "+
				"name a folder, which gets a table for each run", r.History)
		}
	}
	if r.Until == "" {
		if err := report.CheckFolder(string(r.root)); err != nil {
			return nil, fmt.Errorf("--out: %w", err)
		}
	}
	vouches := r.Gate+r.Pin != "" || len(r.graph.Required) > 0 && r.Until == ""
	if vouches && len(r.graph.Asking) > 0 && !r.graph.Settings.Round.Fresh {
		return nil, errors.New("a gate, a pin or a requirement must ask the services again: " +
			"build the graph with run.Round")
	}
	if r.Gate == "" {
		return nil, nil
	}
	var names []string
	for _, system := range r.graph.Systems {
		names = append(names, system.Name)
	}
	b, err := runs.ReadBaseline(string(r.root), r.Gate, names, true)
	if err != nil {
		return nil, fmt.Errorf("--gate: %w", err)
	}
	return b, nil
}

// publish judges a whole run at its gate, if any, and makes it the latest of its folder and of the history.
func (r *run) publish(page *report.Report, baseline *runs.Baseline) (err error) {
	page.Required = results.Require(page, r.graph.Required, r.unconfirmed())
	now := runs.Run{Root: r.root, ID: r.ID, Stages: r.stages, Results: *page.Results}
	if baseline != nil {
		criteria := runs.Criteria{
			Margin: page.Margin, Strict: r.Strict, Unchecked: r.unconfirmed(), Rescore: transforms.Rescore,
		}
		gate, cases, err := baseline.Compare(now, criteria)
		if err != nil {
			return err
		}
		page.Gate, now.Results.Gate = gate, gate
		page.Cases = append(cases, page.Cases...)
	}

	history := runs.History{Dir: cmp.Or(r.History, r.root.History()), Experiment: page.Name}
	if page.History, err = history.Before(r.ID); err != nil {
		warning := fmt.Sprintf("the trend is left out: %v; remove that file if it is damaged", err)
		page.Warnings = append(page.Warnings, warning)
	}
	var rows []schemas.Outcome
	if page.StoredSince == nil { // the history says how the systems did on each day, and these replies are older
		rows = now.Outcomes()
	}
	page.History = append(page.History, rows...)
	if err := page.Write(r.dir()); err != nil {
		return err
	}
	if err := history.Add(rows); err != nil {
		return err
	}
	if err := page.Write(string(r.root)); err != nil {
		_ = history.Remove(r.ID) // the failure to tell of is the first
		return err
	}
	if r.Pin != "" && (baseline == nil || page.Gate.Passed) && len(page.Unmet()) == 0 {
		return r.root.Pin(r.Pin, r.ID)
	}
	return nil
}

// unconfirmed says which inputs came from the cache because their source was out of reach, if any did.
func (r *run) unconfirmed() string {
	if len(r.graph.Unconfirmed) == 0 {
		return ""
	}
	return fmt.Sprintf("it tested a cached copy of %s, since the source is out of reach; run again once that is back",
		strings.Join(r.graph.Unconfirmed, ", "))
}
