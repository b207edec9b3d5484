// Package runs reads the runs that an output folder holds, gates one against another, and keeps their history.
package runs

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

// Run is a run that an output folder has stored.
type Run struct {
	Root    artifact.Root
	ID      string // its folder's name
	Stages  []schemas.Stage
	Results schemas.Results

	loose bool // it was named by its id or folder: not by a pin, nor as the latest
}

// Find takes a pin or a run's id in the output folder, or else what Open takes.
func Find(out, name string) (run Run, err error) {
	root := artifact.Root(out)
	if artifact.CheckPin(name) != nil {
		return Open(name)
	}
	switch id, err := root.Pinned(name); {
	case err == nil:
		run, err = Open(store.Join(root.Runs(), id))
		run.loose = false
		return run, err
	case !errors.Is(err, fs.ErrNotExist):
		return run, err
	case store.Exists(store.Join(root.Runs(), name)):
		return Open(store.Join(root.Runs(), name))
	case !store.Exists(name):
		return run, fmt.Errorf("%s has no pin or run %q: "+
			"make one with reask run --pin %s, or name a run's folder", out, name, name)
	}
	return Open(name)
}

// Open takes the folder of a run, or an output folder for its latest whole run.
func Open(dir string) (run Run, err error) {
	if dir, err = store.Abs(dir); err != nil {
		return run, err
	}
	run.loose = store.Exists(store.Join(dir, artifact.StagesFile))
	switch err := store.ReadJSON(store.Join(dir, report.ResultsFile), &run.Results); {
	case errors.Is(err, fs.ErrNotExist) && !run.loose: // a run that broke off has stages, and no results
		return run, fmt.Errorf("%s holds no whole run: name the --out of one, or a folder under its runs", dir)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return run, err
	}
	if run.Results.Format > schemas.FormatVersion {
		return run, fmt.Errorf("%s has format %d, and this reask reads up to %d: upgrade it",
			dir, run.Results.Format, schemas.FormatVersion)
	}
	for i := range run.Results.Systems {
		run.Results.Systems[i].Migrate()
	}
	if !run.loose {
		dir = store.Join(artifact.Root(dir).Runs(), run.Results.Run)
	}
	run.Root, run.ID = artifact.Root(store.Dir(store.Dir(dir))), path.Base(dir)
	err = store.ReadJSON(store.Join(dir, artifact.StagesFile), &run.Stages)
	return run, err
}

// Named is the stage of this name, or the zero Stage.
func (r Run) Named(name string) schemas.Stage {
	return r.find(func(s schemas.Stage) bool { return strings.EqualFold(s.Name, name) })
}

func (r Run) find(match func(schemas.Stage) bool) schemas.Stage {
	if i := slices.IndexFunc(r.Stages, match); i >= 0 {
		return r.Stages[i]
	}
	return schemas.Stage{}
}

// Keyed is the stage with this key, or the zero Stage.
func (r Run) Keyed(key string) schemas.Stage {
	return r.find(func(s schemas.Stage) bool { return s.Key == key })
}

// Parent is the zero Stage if the input of that role is no stage.
func (r Run) Parent(of schemas.Stage, role string) schemas.Stage {
	return r.Keyed(of.Inputs[role].Stage)
}

// Maker is the stage with an output that the results name. The output folder may have moved since.
func (r Run) Maker(output string) schemas.Stage {
	for _, planned := range r.Results.Stages {
		if planned.Path == store.Dir(output) {
			return r.Keyed(planned.Key)
		}
	}
	return schemas.Stage{}
}

// CheckDone refuses stages that have been removed or damaged since.
func (r Run) CheckDone(stages ...schemas.Stage) error {
	for _, stage := range stages {
		if _, err := r.Root.Done(stage); err != nil {
			return fmt.Errorf("%s of run %s is not done (%w): run that experiment again", stage.Name, r.ID, err)
		}
	}
	return nil
}

// StoredIn lists what reask keeps in an output folder, or in the one that holds the folder of a run.
func StoredIn(dir string) []string {
	if store.Exists(store.Join(dir, artifact.StagesFile)) {
		dir, _ = store.Abs(dir) // it has just been read
		dir = store.Dir(store.Dir(dir))
	}
	paths := artifact.Root(dir).Parts()
	for _, name := range report.Files {
		paths = append(paths, store.Join(dir, name))
	}
	return paths
}
