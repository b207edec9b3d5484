// Package artifact keeps the outputs of stages: it commits them, looks them up,
// and carries workers' progress and errors back to whoever started the run.
package artifact

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"reask/internal/store"
	"reask/schemas"
)

// ManifestFile is the manifest's name in a stage's folder.
const ManifestFile = "manifest.json"

// Reasons for which a stage is not done.
var (
	ErrAbsent = errors.New("not run yet")
	ErrStale  = errors.New("stale")
)

// Root is an output folder, which any number of experiments may share.
type Root string

// Stage is the folder of the stage with this key.
func (r Root) Stage(key string) string { return filepath.Join(string(r), "stages", key) }

// Runs is the folder that has a folder for each run.
func (r Root) Runs() string { return filepath.Join(string(r), "runs") }

// ReadManifest reads the manifest of a stage's folder, without checking its outputs.
func ReadManifest(dir string) (schemas.Manifest, error) {
	var m schemas.Manifest
	err := store.ReadJSON(filepath.Join(dir, ManifestFile), &m)
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, ErrAbsent
	case unreadable:
		return m, err
	case m.Format > schemas.FormatVersion:
		return m, fmt.Errorf("%s has format %d, and this reask reads up to %d: upgrade it, or use another output folder",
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
		if now, err := ReadManifest(r.Stage(parent)); err != nil || store.DigestOf(now.Outputs) != digest {
			return m, fmt.Errorf("%w: a stage before it now has another output", ErrStale)
		}
	}
	names := slices.Sorted(maps.Keys(m.Outputs))
	now, err := digests(r.Stage(key), names)
	if errors.Is(err, fs.ErrNotExist) {
		return m, fmt.Errorf("%w: one of its files is gone", ErrStale)
	}
	for _, name := range names {
		if err == nil && now[name] != m.Outputs[name] {
			return m, fmt.Errorf("%w: %s was changed", ErrStale, name)
		}
	}
	return m, err
}

// Done is Lookup, for which a stage is also stale if it has a smaller Extent than is needed now.
func (r Root) Done(stage schemas.Stage) (schemas.Manifest, error) {
	m, err := r.Lookup(stage.Key)
	if err == nil && m.Stage.Extent < stage.Extent {
		return m, fmt.Errorf("%w: it has %d candidates a question, and %d are needed", ErrStale, m.Stage.Extent, stage.Extent)
	}
	return m, err
}

// Pending reports whether an error of Lookup means that the stage has to run.
func Pending(err error) bool { return errors.Is(err, ErrAbsent) || errors.Is(err, ErrStale) }

// Begin empties the folder of a stage that is about to run.
func (r Root) Begin(key string) error {
	// The manifest goes first, so that it never stands beside half its files.
	if err := os.RemoveAll(filepath.Join(r.Stage(key), ManifestFile)); err != nil {
		return err
	}
	if err := os.RemoveAll(r.Stage(key)); err != nil {
		return err
	}
	return os.MkdirAll(r.Stage(key), 0o777)
}

// Commit lists the files in the stage's folder, and writes the manifest.
func (r Root) Commit(stage schemas.Stage, backend string, seconds float64) error {
	m := schemas.Manifest{Format: schemas.FormatVersion, Stage: stage, Parents: map[string]string{}, Backend: backend, Seconds: seconds}
	for _, input := range stage.Inputs {
		if input.Stage != "" {
			parent, err := ReadManifest(r.Stage(input.Stage))
			if err != nil {
				return fmt.Errorf("its parent %s: %w", r.Stage(input.Stage), err)
			}
			m.Parents[input.Stage] = store.DigestOf(parent.Outputs)
		} else if err := unchanged(input); err != nil {
			return err
		}
	}

	dir := r.Stage(stage.Key)
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		// A dot starts the names of files that were never finished.
		if err == nil && !entry.IsDir() && name != ManifestFile && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	if m.Outputs, err = digests(dir, names); err != nil {
		return err
	}
	return store.WriteJSON(filepath.Join(dir, ManifestFile), m)
}

// Files lists the outputs of a finished stage that lie in these of its subfolders, in order.
func (r Root) Files(key string, subfolders ...string) ([]string, error) {
	m, err := ReadManifest(r.Stage(key))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.Stage(key), err)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Outputs)), func(name string) bool {
		return !slices.Contains(subfolders, filepath.Dir(name))
	}), nil
}

// Rows reads the tables that Files lists.
func Rows[Row any](r Root, key string, subfolders ...string) ([]Row, error) {
	paths, err := r.Files(key, subfolders...)
	if err != nil {
		return nil, err
	}
	for i, name := range paths {
		paths[i] = filepath.Join(r.Stage(key), name)
	}
	return store.ReadTable[Row](paths...)
}

func digests(dir string, names []string) (map[string]string, error) {
	sums := make([]string, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() (err error) {
			sums[i], err = store.Digest(filepath.Join(dir, name))
			return err
		})
	}
	err := group.Wait()
	byName := make(map[string]string, len(names))
	for i, name := range names {
		byName[name] = sums[i]
	}
	return byName, err
}
