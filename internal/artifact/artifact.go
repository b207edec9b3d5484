// Package artifact keeps the outputs of stages: it commits them, looks them up,
// and carries workers' progress and errors back to whoever started the run.
package artifact

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"reask/internal/store"
	"reask/schemas"
)

const (
	// ManifestFile is the manifest's name in a stage's folder.
	ManifestFile = "manifest.json"
	// StagesFile lists the stages in a run's folder.
	StagesFile = "stages.json"
	// ExperimentFile is the experiment, as it was resolved, in a run's folder.
	ExperimentFile = "experiment.yaml"
	// ResultsFile is in the folder of each run that has ended.
	ResultsFile = "results.json"
	// RunLayout is that of a run's id, which is when it began.
	RunLayout = "20060102-150405.000"
)

// Reasons for which a stage is not done.
var (
	ErrAbsent = errors.New("not run yet")
	ErrStale  = errors.New("stale")
)

// Root is an output folder, which any number of experiments may share.
type Root string

// Stage is the folder of the stage with this key.
func (r Root) Stage(key string) string { return store.Join(r.stages(), key) }

// Runs is the folder that has a folder for each run.
func (r Root) Runs() string { return store.Join(string(r), "runs") }

// History is the folder that gets a table for each run, unless the run names another.
func (r Root) History() string { return store.Join(string(r), "history") }

// Requests is the folder that keeps endpoints' replies.
func (r Root) Requests() string { return store.Join(string(r), "requests") }

// RoundsFile records the rounds in which services were asked.
func (r Root) RoundsFile() string { return r.work("rounds.json") }

// Parts lists all that this package keeps in the folder.
func (r Root) Parts() []string {
	return []string{r.stages(), r.Runs(), r.pins(), r.History(), r.Requests(), r.work(""), r.LockFile()}
}

// LockFile is held by whoever changes the folder.
func (r Root) LockFile() string { return store.Join(string(r), ".lock") }

// JobFile records the job that is at work on a service, while there is such a job.
func (r Root) JobFile() string { return r.work("job.json") }

// Temp is the folder for a service's own files.
func (r Root) Temp() string { return r.work("temp") }

func (r Root) stages() string { return store.Join(string(r), "stages") }
func (r Root) drafts() string { return r.work("drafts") }
func (r Root) inputs() string { return r.work("inputs") }
func (r Root) boards() string { return r.work("boards") }

func (r Root) work(name string) string { return store.Join(string(r), ".work", name) }

// ReadManifest reads the manifest of a stage's folder, without checking its outputs.
func ReadManifest(dir string) (schemas.Manifest, error) {
	var m schemas.Manifest
	err := store.ReadJSON(store.Join(dir, ManifestFile), &m)
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, ErrAbsent
	case unreadable:
		return m, err
	case m.Format > schemas.FormatVersion:
		return m, fmt.Errorf("%s has format %d, and this reask reads up to %d: "+
			"upgrade it, or use another output folder",
			dir, m.Format, schemas.FormatVersion)
	case err != nil, m.Format == 0:
		return m, fmt.Errorf("%w: its manifest is damaged", ErrStale)
	}
	return m, nil
}

// Lookup returns the manifest of a stage that is done. If it is not, the error
// is ErrAbsent or ErrStale; any other means that the folder must be left alone.
func (r Root) Lookup(key string) (schemas.Manifest, error) {
	m, err := ReadManifest(r.Stage(key))
	if err != nil {
		return m, err
	}
	for parent, digest := range m.Parents {
		if now, err := ReadManifest(r.Stage(parent)); err != nil && !Pending(err) {
			return m, err
		} else if store.DigestOf(now.Outputs) != digest {
			return m, fmt.Errorf("%w: a stage before it now has another output", ErrStale)
		}
	}
	changed, err := firstChanged(r.Stage(key), m.Outputs)
	if changed != "" {
		return m, fmt.Errorf("%w: %s was changed or removed", ErrStale, changed)
	}
	return m, err
}

// Done is Lookup, for which a stage is also stale if it has a fewer Samples than are needed now.
func (r Root) Done(stage schemas.Stage) (schemas.Manifest, error) {
	m, err := r.Lookup(stage.Key)
	if err == nil && m.Stage.Samples < stage.Samples {
		return m, fmt.Errorf("%w: it has %d candidates a question, and %d are needed",
			ErrStale, m.Stage.Samples, stage.Samples)
	}
	return m, err
}

// Pending reports whether an error of Lookup means that the stage has to run.
func Pending(err error) bool { return errors.Is(err, ErrAbsent) || errors.Is(err, ErrStale) }

// Files lists the outputs of a finished stage that lie in these of its subfolders, in order.
func (r Root) Files(key string, subfolders ...string) ([]string, error) {
	m, err := ReadManifest(r.Stage(key))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.Stage(key), err)
	}
	return Within(slices.Sorted(maps.Keys(m.Outputs)), subfolders...), nil
}

// Within keeps those of a stage's files that lie in these of its subfolders.
func Within(files []string, subfolders ...string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(name string) bool {
		return !slices.Contains(subfolders, filepath.Dir(name))
	})
}

// Model is the folder of a model, whether a stage trained it or it came from outside.
func (r Root) Model(input schemas.Input) string {
	if input.Stage == "" {
		return input.Path
	}
	return store.Join(r.Stage(input.Stage), schemas.ModelFolder)
}

// Router is the file of a router, likewise.
func (r Root) Router(input schemas.Input) string {
	if input.Stage == "" {
		return input.Path
	}
	return store.Join(r.Stage(input.Stage), schemas.RouterFile)
}

// Table reads one table of a finished stage.
func Table[Row any](r Root, key, name string) ([]Row, error) {
	return store.ReadTable[Row](store.Join(r.Stage(key), name))
}

// JSON reads one JSON file of a finished stage.
func JSON[Value any](r Root, key, name string) (value Value, err error) {
	err = store.ReadJSON(store.Join(r.Stage(key), name), &value)
	return value, err
}

// Rows reads the tables that Files lists.
func Rows[Row any](r Root, key string, subfolders ...string) ([]Row, error) {
	paths, err := r.Files(key, subfolders...)
	if err != nil {
		return nil, err
	}
	for i, name := range paths {
		paths[i] = store.Join(r.Stage(key), name)
	}
	return store.ReadTable[Row](paths...)
}

// Stream is Rows with one table in memory at a time. It ends after an error.
func Stream[Row any](r Root, key string, subfolders ...string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		names, err := r.Files(key, subfolders...)
		for i := 0; i < len(names) && err == nil; i++ {
			var rows []Row
			rows, err = Table[Row](r, key, names[i])
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(*new(Row), err)
		}
	}
}

// digests returns the files' digests by name. The digest of a file that is gone is empty.
func digests(dir string, names []string) (map[string]string, error) {
	sums := make([]string, len(names))
	err := store.Each(names, func(i int, name string) (err error) {
		if sums[i], err = store.Digest(store.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	byName := make(map[string]string, len(names))
	for i, name := range names {
		byName[name] = sums[i]
	}
	return byName, err
}

// firstChanged names a file that no longer has its digest, if there is one.
func firstChanged(dir string, want map[string]string) (string, error) {
	names := slices.Sorted(maps.Keys(want))
	now, err := digests(dir, names)
	i := slices.IndexFunc(names, func(name string) bool { return now[name] != want[name] })
	if err == nil && i >= 0 {
		return names[i], nil
	}
	return "", err
}
