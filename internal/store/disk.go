package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// disk is this machine's files. One that is being written has a dot before its name.
type disk struct{}

func (disk) open(path string) (io.ReadCloser, error) { return os.Open(path) }

// newPending begins a file that will take the path, with the permissions of any that is there.
func newPending(path string) (*renameio.PendingFile, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return renameio.NewPendingFile(path,
		renameio.WithTempDir(dir), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}

func (disk) write(path string, replace bool, fill func(io.Writer) error) error {
	file, err := newPending(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // the error that matters is returned below
	if err := fill(file); err != nil {
		return err
	}
	// A hard link would close the gap before the rename, but many mounts have none.
	// If two attempts do meet in it, the later one's file stands, whole.
	if !replace && Exists(path) {
		return fs.ErrExist
	}
	return file.CloseAtomicallyReplace()
}

func (d disk) copy(from, to string) error { return d.write(to, true, contentOf(from)) }

func (disk) stat(path string) (Entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Entry{}, err
	}
	return Entry{Name: info.Name(), IsDir: info.IsDir(), Size: info.Size(), Modified: info.ModTime()}, nil
}

func (d disk) list(dir string) (entries []Entry, err error) {
	names, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, name := range names {
		entry, err := d.stat(filepath.Join(dir, name.Name()))
		if err == nil {
			entry.link = name.Type() == fs.ModeSymlink
			entries = append(entries, entry)
		} else if !errors.Is(err, fs.ErrNotExist) { // as it is if it has just been removed
			return nil, err
		}
	}
	return entries, err
}

func (disk) removeAll(path string) error { return os.RemoveAll(path) }

func (disk) digest(path string) (string, error) { return digestContent(path) }

func (disk) local(path string) (string, error) { return path, nil }

// Map maps a file of this machine into memory for reading. syscall.Munmap releases the mapping.
func Map(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	mapped, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot map it into memory: %w", path, err)
	}
	return mapped, nil
}
