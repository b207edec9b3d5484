package pipelines

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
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
	if dir, err = filepath.Abs(dir); err != nil {
		return run, err
	}
	if !exists(filepath.Join(dir, stagesFile)) {
		var latest report.Results
		if err := store.ReadJSON(filepath.Join(dir, report.ResultsFile), &latest); errors.Is(err, fs.ErrNotExist) {
			return run, fmt.Errorf("%s holds no whole run: name the --out of one, or a folder under its runs", dir)
		} else if err != nil {
			return run, err
		}
		dir = filepath.Join(artifact.Root(dir).Runs(), latest.Run)
	}
	run.root = artifact.Root(filepath.Dir(filepath.Dir(dir)))
	err = store.ReadJSON(filepath.Join(dir, stagesFile), &run.stages)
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
