package pipelines

import (
	"cmp"
	"fmt"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
)

// prepareGate checks, before any work, what will be needed after it. The baseline is nil without a gate.
func (g *Graph) prepareGate(r *run) (*baseline, error) {
	if r.Pin != "" {
		if err := artifact.CheckPin(r.Pin); err != nil {
			return nil, fmt.Errorf("--pin: %w", err)
		}
	}
	if r.History != "" {
		if _, err := store.Abs(r.History); err != nil {
			return nil, fmt.Errorf("--history: %w", err)
		} else if entry, err := store.Stat(r.History); err == nil && !entry.IsDir {
			return nil, fmt.Errorf("--history %s is a file: name a folder, which gets a table for each run", r.History)
		}
	}
	if r.Until == "" {
		if err := report.CheckFolder(string(r.root)); err != nil {
			return nil, fmt.Errorf("--out: %w", err)
		}
	}
	if r.Gate == "" {
		return nil, nil
	}
	var names []string
	for _, plan := range g.systems {
		names = append(names, plan.name)
	}
	b, err := readBaseline(string(r.root), r.Gate, names, true)
	if err != nil {
		return nil, fmt.Errorf("--gate: %w", err)
	}
	return b, nil
}

// publish judges a whole run at its gate, if any, and makes it the latest of its folder and of the history.
func (g *Graph) publish(r *run, results *report.Results, gate *baseline) (err error) {
	if gate != nil {
		var cases []report.Case
		now := storedRun{root: r.root, id: r.ID, stages: r.stages, results: *results}
		if results.Gate, cases, err = gate.compare(now, results.Margin, r.Strict, g.unconfirmed()); err != nil {
			return err
		}
		results.Cases = append(cases, results.Cases...)
	}
	h, rows := history{cmp.Or(r.History, r.root.History()), results.Name}, g.outcomes(results)
	if results.History, err = h.before(r.ID); err != nil {
		results.Warnings = append(results.Warnings, fmt.Sprintf("the trend is left out: %v; remove that file if it is damaged", err))
	}
	results.History = append(results.History, rows...)
	if err := results.Write(r.dir()); err != nil {
		return err
	}
	if err := h.add(rows); err != nil {
		return err
	}
	if err := results.Write(string(r.root)); err != nil {
		_ = store.RemoveAll(h.path(r.ID)) // the failure to tell of is the first
		return err
	}
	if r.Pin != "" && (gate == nil || results.Gate.Passed) {
		return r.root.Pin(r.Pin, r.ID)
	}
	return nil
}

// unconfirmed says which inputs came from the cache because their source was out of reach, if any did.
func (g *Graph) unconfirmed() string {
	if len(g.Unconfirmed) == 0 {
		return ""
	}
	return fmt.Sprintf("it tested a cached copy of %s, since the source is out of reach; run again once that is back", strings.Join(g.Unconfirmed, ", "))
}
