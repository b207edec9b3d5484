package run

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/pipelines"
	"reask/schemas"
	"reask/transforms/stage"
)

// runsSearched bounds the search for the run that a stage has changed since.
const runsSearched = 20

// Plan says which stages of a graph are done in an output folder, and why the others are not.
func Plan(graph *pipelines.Graph, out string) ([]schemas.PlannedStage, error) {
	graph.Settle()
	if err := graph.Check(); err != nil {
		return nil, err
	}
	root := artifact.Root(out)
	planned, err := plan(root, graph.Stages, graph.Settings.Round)
	if err != nil {
		return nil, err
	}
	done := map[string]bool{} // by key, which two names may share
	for i, p := range planned {
		if _, counted := done[p.Key]; !counted && !p.Cached {
			grades, likely, err := graph.ForecastGrades(
				graph.Stages[i],
				root,
				func(key string) bool { return done[key] },
			)
			if err != nil {
				return nil, err
			}
			planned[i].Requests, planned[i].Likely = grades+graph.Requests(graph.Stages[i], root), likely
		}
		done[p.Key] = p.Cached
	}
	return planned, nil
}

func plan(root artifact.Root, stages []schemas.Stage, round schemas.Round) ([]schemas.PlannedStage, error) {
	retries, err := newRetries(root, round)
	if err != nil {
		return nil, err
	}
	earlier := earlierStages(root)
	planned := make([]schemas.PlannedStage, len(stages))
	byKey := map[string]schemas.PlannedStage{}
	for i, s := range stages {
		p := schemas.PlannedStage{Name: s.Name, Key: s.Key, Path: root.Stage(s.Key), After: []string{}}
		waitsFor := ""
		for _, key := range stage.Parents(s) {
			p.After = append(p.After, byKey[key].Name)
			if !byKey[key].Cached {
				waitsFor = byKey[key].Name
			}
		}

		manifest, err := root.Done(s)
		before, ranBefore := earlier[s.Name]
		switch {
		case err != nil && !artifact.Pending(err):
			return nil, err
		case err == nil && retries.reason(manifest) != "":
			p.Reason = retries.reason(manifest)
			p.Stale = true
		case err == nil && waitsFor == "":
			p.Cached = true
			p.Seconds = manifest.Seconds
		case errors.Is(err, artifact.ErrAbsent) && (!ranBefore || before.Key == s.Key):
			p.Reason = err.Error()
		case errors.Is(err, artifact.ErrAbsent):
			p.Reason = change(before, s, byKey)
		case waitsFor != "":
			p.Reason = "follows " + waitsFor
		default:
			p.Reason = err.Error()
			p.Stale = true
		}
		planned[i] = p
		if _, seen := byKey[s.Key]; !seen {
			byKey[s.Key] = p
		}
	}
	return planned, nil
}

// earlierStages gives, by name, the stages of the latest runs. They only serve to
// explain, so a run that cannot be read is passed over.
func earlierStages(root artifact.Root) map[string]schemas.Stage {
	runs, _ := store.List(root.Runs())
	byName := map[string]schemas.Stage{}
	for _, run := range runs[max(0, len(runs)-runsSearched):] {
		var stages []schemas.Stage
		_ = store.ReadJSON(store.Join(root.Runs(), run.Name, artifact.StagesFile), &stages)
		for _, s := range stages {
			byName[s.Name] = s
		}
	}
	return byName
}

// change says what gave a stage a new key.
func change(before, now schemas.Stage, planned map[string]schemas.PlannedStage) string {
	if before.Kind != now.Kind || before.Version != now.Version {
		return "this version of reask does it differently"
	}
	if before.Round != now.Round && now.Round != "" {
		return "it asks its services in a later round"
	}
	if before.Precision != now.Precision {
		return fmt.Sprintf("precision changed from %s to %s", before.Precision, now.Precision)
	}
	old, current := store.Leaves(before.Settings), store.Leaves(now.Settings)
	var changes []string
	for key := range current {
		if _, had := old[key]; !had {
			old[key] = "nothing"
		}
	}
	for _, key := range slices.Sorted(maps.Keys(old)) {
		const shown = 24                                 // a list of dialogues is too long to show
		name := strings.ReplaceAll(key, ".settings", "") // which only wraps those of a spec
		switch value, has := current[key]; {
		case value == old[key], strings.HasSuffix(key, ".file"): // a file that a spec names is among the inputs
		case !has || len(value) > shown || len(old[key]) > shown:
			changes = append(changes, name+" changed")
		default:
			changes = append(changes, fmt.Sprintf("%s changed from %s to %s", name, old[key], value))
		}
	}
	if len(changes) > 0 {
		return strings.Join(changes[:min(3, len(changes))], "; ")
	}

	for _, role := range slices.Sorted(maps.Keys(now.Inputs)) {
		switch was, is := before.Inputs[role], now.Inputs[role]; {
		case is.Stage != "" && is.Stage != was.Stage:
			return "follows " + planned[is.Stage].Name
		case is.Commit != was.Commit:
			return "its " + role + " is another model or commit"
		case is.Digest != was.Digest:
			return is.Path + " changed"
		}
	}
	if !slices.Equal(before.Specs, now.Specs) {
		return "this version of reask does it differently"
	}
	return "its inputs changed"
}
