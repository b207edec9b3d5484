package pipelines

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
)

// storedRun is a run that has been made.
type storedRun struct {
	root    artifact.Root
	id      string // its folder's name
	stages  []schemas.Stage
	results report.Results
	loose   bool // it was named by its id or folder: not by a pin, nor as the latest
}

// findRun takes a pin or a run's id in the output folder, or else what openRun takes.
func findRun(out, name string) (run storedRun, err error) {
	root := artifact.Root(out)
	if artifact.CheckPin(name) != nil {
		return openRun(name)
	}
	switch id, err := root.Pinned(name); {
	case err == nil:
		run, err = openRun(store.Join(root.Runs(), id))
		run.loose = false
		return run, err
	case !errors.Is(err, fs.ErrNotExist):
		return run, err
	case store.Exists(store.Join(root.Runs(), name)):
		return openRun(store.Join(root.Runs(), name))
	case !store.Exists(name):
		return run, fmt.Errorf("%s has no pin or run %q: make one with reask run --pin %s, or name a run's folder", out, name, name)
	}
	return openRun(name)
}

// openRun takes the folder of a run, or an output folder for its latest whole run.
func openRun(dir string) (run storedRun, err error) {
	if dir, err = store.Abs(dir); err != nil {
		return run, err
	}
	run.loose = store.Exists(store.Join(dir, artifact.StagesFile))
	switch err := store.ReadJSON(store.Join(dir, report.ResultsFile), &run.results); {
	case errors.Is(err, fs.ErrNotExist) && !run.loose: // a run that broke off has stages, and no results
		return run, fmt.Errorf("%s holds no whole run: name the --out of one, or a folder under its runs", dir)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return run, err
	}
	if run.results.Format > schemas.FormatVersion {
		return run, fmt.Errorf("%s has format %d, and this reask reads up to %d: upgrade it", dir, run.results.Format, schemas.FormatVersion)
	}
	if !run.loose {
		dir = store.Join(artifact.Root(dir).Runs(), run.results.Run)
	}
	run.root, run.id = artifact.Root(store.Dir(store.Dir(dir))), path.Base(dir)
	err = store.ReadJSON(store.Join(dir, artifact.StagesFile), &run.stages)
	return run, err
}

func (r storedRun) named(name string) (schemas.Stage, bool) {
	return r.find(func(s schemas.Stage) bool { return strings.EqualFold(s.Name, name) })
}

func (r storedRun) find(match func(schemas.Stage) bool) (schemas.Stage, bool) {
	if i := slices.IndexFunc(r.stages, match); i >= 0 {
		return r.stages[i], true
	}
	return schemas.Stage{}, false
}

func (r storedRun) parent(of schemas.Stage, role string) schemas.Stage {
	stage, _ := r.find(func(s schemas.Stage) bool { return s.Key == of.Inputs[role].Stage })
	return stage
}

// maker is the stage whose output the results name. The output folder may have moved since.
func (r storedRun) maker(output string) schemas.Stage {
	stage, _ := r.find(func(s schemas.Stage) bool { return s.Key == path.Base(path.Dir(output)) })
	return stage
}

// whole refuses stages that have been removed or damaged since.
func (r storedRun) whole(stages ...schemas.Stage) error {
	for _, stage := range stages {
		if _, err := r.root.Done(stage); err != nil {
			return fmt.Errorf("%s of run %s is not done (%w): run that experiment again", stage.Name, r.id, err)
		}
	}
	return nil
}
