package store

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// File is a name within a folder, and its content.
type File struct {
	Name    string
	Content []byte
}

// WriteTogether replaces several files of a folder, in their order. On this machine it replaces
// none until all are written, so a full disk leaves them as they were. In Cloud Storage it stops at the first failure.
func WriteTogether(dir string, files ...File) error {
	var pending []*renameio.PendingFile
	for _, file := range files {
		path := Join(dir, file.Name)
		if Remote(dir) {
			if err := WriteBytes(path, file.Content); err != nil {
				return err
			}
			continue
		}
		draft, err := newPending(path)
		if err != nil {
			return writing(path, err)
		}
		defer func() { _ = draft.Cleanup() }() // the error that matters is returned below
		if _, err := draft.Write(file.Content); err != nil {
			return writing(path, err)
		}
		pending = append(pending, draft)
	}
	for i, draft := range pending {
		if err := draft.CloseAtomicallyReplace(); err != nil {
			return writing(Join(dir, files[i].Name), err)
		}
	}
	return nil
}

// draftFolder is where Fill works. One that a killed process has left is of no use to anybody.
const draftFolder = ".reask-draft"

// IsEmpty reports whether a folder is absent, or holds nothing but what an interrupted Fill left.
func IsEmpty(dir string) bool {
	entries, err := List(dir)
	return err == nil && !slices.ContainsFunc(entries, func(e Entry) bool { return e.Name != draftFolder })
}

// Fill has fill write into a draft folder, and then moves all that into dir, which must be empty. If
// anything fails, dir stays empty. On this machine each entry of dir appears whole, even if the process is killed.
func Fill(dir string, fill func(draft string) error) (err error) {
	draft := Join(dir, draftFolder)
	if err := RemoveAll(draft); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, RemoveAll(draft)) }()
	if err := fill(draft); err != nil {
		return err
	}
	entries, err := List(draft)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		if err := move(Join(draft, entry.Name), Join(dir, entry.Name), entry.IsDir); err != nil {
			for _, moved := range entries[:i+1] {
				err = errors.Join(err, RemoveAll(Join(dir, moved.Name)))
			}
			return err
		}
	}
	return nil
}

func move(from, to string, isDir bool) error {
	if !Remote(from) {
		return os.Rename(from, to)
	}
	if !isDir {
		return Copy(from, to)
	}
	files, err := Walk(from)
	for _, file := range files {
		if err := Copy(Join(from, file.Name), Join(to, file.Name)); err != nil {
			return err
		}
	}
	return err
}

// Within reports whether a path is another one, or lies in that folder, however either is spelled or linked.
func Within(path, other string) bool {
	path, _ = Abs(path) // an address of another kind gives "", which is within nothing
	other, _ = Abs(other)
	if path == "" || other == "" {
		return false
	}
	target, _ := os.Stat(other) // nil if it is absent or remote, and then only its name can match
	for _, place := range []string{path, resolved(path)} {
		for ; ; place = Dir(place) {
			info, _ := os.Stat(place)
			if place == other || os.SameFile(info, target) {
				return true
			}
			if place == Dir(place) {
				break
			}
		}
	}
	return false
}

// resolved follows the links of a path, as far as it exists.
func resolved(path string) string {
	if Remote(path) || path == filepath.Dir(path) {
		return path
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// Targets gives the real places that a path reaches: itself, and what any links directly in it point to.
func Targets(path string) []string {
	targets := []string{path}
	if Remote(path) {
		return targets
	}
	targets = append(targets, resolved(path))
	entries, _ := List(path) // none, if it is a file
	for _, entry := range entries {
		if entry.link {
			targets = append(targets, resolved(Join(path, entry.Name)))
		}
	}
	return targets
}
