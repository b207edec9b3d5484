// Package source takes a location, such as a path, an address or a name on the hub, to a pinned input.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"reask/internal/artifact"
	"reask/internal/hub"
	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

// File is a file that can be read here, and that is identified by its content.
type File struct {
	Input  schemas.Input
	Member string // of an archive, if the location named one
	// Pinned is its location for the resolved experiment, which is kept in another folder.
	Pinned      string
	Unconfirmed string // as in Location
}

// Path returns the path from which the file is read, with any #MEMBER.
func (f File) Path() string { return records.JoinMember(f.Input.Path, f.Member) }

// Location is where a file can be read.
type Location struct {
	Path string // with any #MEMBER
	// Unconfirmed is the address of a file that came from the cache, as its server was out of reach.
	Unconfirmed string
}

// UnconfirmedNote tells the user that an address was out of reach, and that its cached copy is used.
func UnconfirmedNote(address string) string {
	return address + " is out of reach, so it is used as it was cached, and may have changed since"
}

// Locate finds the file at a location, which is a web address or a path from the folder. It downloads a web address.
func Locate(ctx context.Context, folder, location string, download hub.Progress) (found Location, err error) {
	path, member := records.SplitMember(location)
	switch scheme, _, remote := strings.Cut(path, "://"); {
	case !remote || store.Remote(path):
		path = Within(folder, path)
	case scheme == "https" || scheme == "http":
		copied, err := hub.Download(ctx, path, download)
		if err != nil {
			return found, err
		}
		path = copied.Path
		if copied.Unconfirmed {
			found.Unconfirmed = copied.Source
		}
	default:
		return found, fmt.Errorf("cannot read %s:// addresses: copy the file here, and give its path", scheme)
	}
	if _, err := store.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return found, fmt.Errorf("there is no file %s", path)
	}
	found.Path = records.JoinMember(path, member)
	return found, nil
}

// FindFile locates a file, and identifies it for stages to read.
func FindFile(ctx context.Context, folder, location string, download hub.Progress) (File, error) {
	return find(ctx, folder, location, download, func(path string) (schemas.Input, error) {
		if err := records.CheckSize(path); err != nil {
			return schemas.Input{}, err
		}
		return artifact.Outside(path)
	})
}

// FindCorpus is FindFile for a corpus, which may be far larger, or a folder of documents.
func FindCorpus(ctx context.Context, folder, location string, download hub.Progress) (File, error) {
	return find(ctx, folder, location, download, artifact.OutsideCorpus)
}

func find(
	ctx context.Context, folder, location string, download hub.Progress, identify func(string) (schemas.Input, error),
) (File, error) {
	found, err := Locate(ctx, folder, location, download)
	if err != nil {
		return File{}, err
	}
	path, member := records.SplitMember(found.Path)
	isPipe := records.IsPipe(path)
	if isPipe {
		if path, err = keepPipe(path); err != nil {
			return File{}, fmt.Errorf("%s: %w", location, err)
		}
	}
	file := File{Member: member, Unconfirmed: found.Unconfirmed, Pinned: location}
	file.Input, err = identify(path)
	// An address with a password or a query may be a secret, so its copy stands in for it.
	// A pipe's copy ends with this process, so the pipe keeps its own name.
	if !isPipe && (!strings.Contains(location, "://") || strings.ContainsAny(location, "@?")) {
		file.Pinned = file.Path()
	}
	return file, err
}

// Local gives a path on this machine for a pinned file or model folder.
func Local(path string) (string, error) {
	if entry, err := store.Stat(path); err == nil && !entry.IsDir {
		return store.Local(path)
	}
	return store.LocalModel(path)
}

// FilesOf lists the files of a model's folder. Any other path stands for itself.
func FilesOf(path string) (paths []string) {
	names, err := store.ModelFiles(path)
	if err != nil || len(names) == 0 {
		return []string{path}
	}
	for _, name := range names {
		paths = append(paths, store.Join(path, name))
	}
	return paths
}

// keepPipe saves what a pipe gives, since the stages read it again. The copy has no name on the disk,
// so it is gone when this process ends, even if the process is killed.
func keepPipe(pipe string) (path string, err error) {
	in, err := os.Open(pipe)
	if err != nil {
		return "", err
	}
	defer in.Close()
	out, err := records.Spool(in)
	if err != nil {
		return "", err
	}
	defer out.Close()
	// Unlike a File, a bare descriptor is not closed by the garbage collector.
	descriptor, err := syscall.Dup(int(out.Fd()))
	if err != nil {
		return "", err
	}
	syscall.CloseOnExec(descriptor)
	process, err := filepath.EvalSymlinks("/proc/self")
	return fmt.Sprintf("%s/fd/%d", process, descriptor), err
}

// Within gives the location that a path means from a folder.
func Within(folder, path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) || store.Remote(path) {
		return path
	}
	return store.Join(folder, path)
}
