package pipelines

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
)

// runsSearched bounds the search for the run that a stage has changed since.
const runsSearched = 20

// Plan says which stages are done in an output folder, and why the others are not.
func (g *Graph) Plan(root artifact.Root) ([]report.Stage, error) { return plan(root, g.Stages) }

func plan(root artifact.Root, stages []schemas.Stage) ([]report.Stage, error) {
	earlier := earlierStages(root)
	planned := make([]report.Stage, len(stages))
	byKey := map[string]report.Stage{}
	for i, stage := range stages {
		p := report.Stage{Name: stage.Name, Key: stage.Key, Path: root.Stage(stage.Key), After: []string{}}
		waitsFor := ""
		for _, key := range parentsOf(stage) {
			if p.After = append(p.After, byKey[key].Name); !byKey[key].Cached {
				waitsFor = byKey[key].Name
			}
		}

		manifest, err := root.Done(stage)
		before, ranBefore := earlier[stage.Name]
		switch {
		case err != nil && !artifact.Pending(err):
			return nil, err
		case err == nil && waitsFor == "":
			p.Cached, p.Seconds = true, manifest.Seconds
		case errors.Is(err, artifact.ErrAbsent) && (!ranBefore || before.Key == stage.Key):
			p.Reason = err.Error()
		case errors.Is(err, artifact.ErrAbsent):
			p.Reason = change(before, stage, byKey)
		case waitsFor != "":
			p.Reason = "follows " + waitsFor
		default:
			p.Reason = err.Error()
		}
		planned[i] = p
		if _, seen := byKey[stage.Key]; !seen {
			byKey[stage.Key] = p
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
		for _, stage := range stages {
			byName[stage.Name] = stage
		}
	}
	return byName
}

// change says what gave a stage a new key.
func change(before, now schemas.Stage, planned map[string]report.Stage) string {
	if before.Kind != now.Kind || before.Version != now.Version {
		return "this version of reask does it differently"
	}
	if before.Precision != now.Precision {
		return fmt.Sprintf("precision changed from %s to %s", before.Precision, now.Precision)
	}
	old, current := flatten(before.Settings), flatten(now.Settings)
	var changes []string
	for key := range current {
		if _, had := old[key]; !had {
			old[key] = "nothing"
		}
	}
	for _, key := range slices.Sorted(maps.Keys(old)) {
		const shown = 24 // a list of dialogues is too long to show
		switch value, has := current[key]; {
		case value == old[key]:
		case !has || len(value) > shown || len(old[key]) > shown:
			changes = append(changes, key+" changed")
		default:
			changes = append(changes, fmt.Sprintf("%s changed from %s to %s", key, old[key], value))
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
		case is.Revision != was.Revision:
			return "this release reads more of " + is.Path
		}
	}
	return "its inputs changed"
}

// flatten gives the leaves of a JSON object by their dotted paths.
func flatten(value json.RawMessage) map[string]string {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil {
		return map[string]string{"": strings.Join(strings.Fields(string(value)), "")}
	}
	leaves := map[string]string{}
	for key, child := range object {
		for path, leaf := range flatten(child) {
			leaves[strings.TrimSuffix(key+"."+path, ".")] = leaf
		}
	}
	return leaves
}

// stale is true of a planned stage that was done once, and whose files no longer serve.
func stale(stage report.Stage) bool {
	return strings.HasPrefix(stage.Reason, artifact.ErrStale.Error())
}
