// Package store reads and writes whole files, such that no reader ever sees half
// of one. A path is on this machine, or starts with gs://.
//
// Nothing here takes a context: retries are bounded, and a run that was
// interrupted must still be able to save its checkpoint.
package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// Entry is a file or a folder. Links are followed.
type Entry struct {
	Name  string // within the folder that was listed
	IsDir bool
	Size  int64
	// Modified is when a file was last written. In Cloud Storage that is the object's time of creation, because
	// its time of update also moves when it changes its storage class.
	Modified time.Time
	link     bool
}

// backend is a place for files. What is absent gives fs.ErrNotExist.
type backend interface {
	open(path string) (io.ReadCloser, error)
	// write gives fs.ErrExist if the file is there and replace is false.
	write(path string, replace bool, fill func(io.Writer) error) error
	copy(from, to string) error
	stat(path string) (Entry, error)
	list(dir string) ([]Entry, error)
	removeAll(path string) error
	digest(path string) (string, error)
	// local gives a path on this machine with the same content.
	local(path string) (string, error)
}

func at(path string) backend {
	if Remote(path) {
		return cloud{}
	}
	return disk{}
}

// Open streams a file.
func Open(path string) (io.ReadCloser, error) { return at(path).open(path) }

// Read reads a whole file.
func Read(path string) ([]byte, error) {
	if !Remote(path) {
		return os.ReadFile(path) // which allocates once
	}
	in, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return io.ReadAll(in)
}

// Write replaces the file with what fill writes, creating its folder if need be.
// If fill fails, the file stays as it was.
func Write(path string, fill func(io.Writer) error) error { return write(path, true, fill) }

// WriteBytes is Write for content that is at hand.
func WriteBytes(path string, content []byte) error {
	return Write(path, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// Create is Write for a file that several attempts may race to make. The first stands.
func Create(path string, fill func(io.Writer) error) error {
	if err := write(path, false, fill); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func write(path string, replace bool, fill func(io.Writer) error) error {
	return writing(path, at(path).write(path, replace, func(out io.Writer) error {
		buffer := bufio.NewWriter(out)
		if err := fill(buffer); err != nil {
			return err
		}
		return buffer.Flush()
	}))
}

func writing(path string, err error) error {
	for _, full := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
		if errors.Is(err, full) {
			return fmt.Errorf("writing %s: %w: free some, as reask gc can, and run again", path, full)
		}
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// Copy replaces one file with another. Within Cloud Storage, no byte passes through this machine.
func Copy(from, to string) error {
	if Remote(from) == Remote(to) {
		return writing(to, at(to).copy(from, to))
	}
	return Write(to, contentOf(from))
}

func contentOf(path string) func(io.Writer) error {
	return func(out io.Writer) error {
		in, err := Open(path)
		if err != nil {
			return err
		}
		defer in.Close()
		_, err = io.Copy(out, in)
		return err
	}
}

// Stat describes a file or a folder. In Cloud Storage, a folder exists while it holds a file.
func Stat(path string) (Entry, error) { return at(path).stat(path) }

// Exists is false also for what cannot be looked at.
func Exists(path string) bool {
	_, err := Stat(path)
	return err == nil
}

// List gives what lies directly in a folder, by name. A folder that is absent is empty.
func List(dir string) ([]Entry, error) { return at(dir).list(dir) }

// Walk gives all files under a folder, named by their paths within it. A link
// to a folder counts as a file, so that whoever removes them leaves what lies behind it.
func Walk(dir string) (files []Entry, err error) {
	entries, err := List(dir)
	for _, entry := range entries {
		if !entry.IsDir || entry.link {
			files = append(files, entry)
			continue
		}
		inner, err := Walk(Join(dir, entry.Name))
		if err != nil {
			return nil, err
		}
		for _, file := range inner {
			file.Name = Join(entry.Name, file.Name)
			files = append(files, file)
		}
	}
	return files, err
}

// RemoveAll removes a file, or a folder with all that it holds, if it is there.
func RemoveAll(path string) error { return at(path).removeAll(path) }

// Local gives a path on this machine at which a file can be read. One in Cloud
// Storage is kept in the user's cache folder, and downloaded again only if it differs.
func Local(path string) (string, error) { return at(path).local(path) }

// Digest is the SHA-256 of a file's content, in hexadecimal.
func Digest(path string) (string, error) { return at(path).digest(path) }

// Each calls f for every item, with up to Parallel calls under way at once. It returns the first error.
func Each[Item any](items []Item, f func(index int, item Item) error) error {
	var group errgroup.Group
	group.SetLimit(Parallel)
	for i, item := range items {
		group.Go(func() error { return f(i, item) })
	}
	return group.Wait()
}
