package pipelines

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
)

// storedRun is the graph of a run that has been made.
type storedRun struct {
	root   artifact.Root
	stages []schemas.Stage
}

// openRun takes the folder of a run, or an output folder for its latest whole run.
func openRun(dir string) (run storedRun, err error) {
	if dir, err = store.Abs(dir); err != nil {
		return run, err
	}
	if !store.Exists(store.Join(dir, artifact.StagesFile)) {
		var latest report.Results
		if err := store.ReadJSON(store.Join(dir, report.ResultsFile), &latest); errors.Is(err, fs.ErrNotExist) {
			return run, fmt.Errorf("%s holds no whole run: name the --out of one, or a folder under its runs", dir)
		} else if err != nil {
			return run, err
		}
		dir = store.Join(artifact.Root(dir).Runs(), latest.Run)
	}
	run.root = artifact.Root(store.Dir(store.Dir(dir)))
	err = store.ReadJSON(store.Join(dir, artifact.StagesFile), &run.stages)
	return run, err
}

func (r storedRun) named(name string) (schemas.Stage, bool) {
	i := slices.IndexFunc(r.stages, func(s schemas.Stage) bool { return strings.EqualFold(s.Name, name) })
	if i < 0 {
		return schemas.Stage{}, false
	}
	return r.stages[i], true
}

func (r storedRun) parent(of schemas.Stage, role string) schemas.Stage {
	return r.stages[slices.IndexFunc(r.stages, func(s schemas.Stage) bool { return s.Key == of.Inputs[role].Stage })]
}
