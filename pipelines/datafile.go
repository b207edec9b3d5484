package pipelines

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/datasets"
	"reask/internal/hub"
	"reask/internal/store"
	"reask/schemas"
)

// DataFile is a file of dialogues or rewrites that is at hand.
type DataFile struct {
	Dialogues []schemas.Dialogue
	Member    string // of an archive, if the location named one
	Split     datasets.Split
	Columns   datasets.Columns
	Input     schemas.Input
	Findings  datasets.Findings
}

// Path is where to read it.
func (d DataFile) Path() string { return datasets.JoinMember(d.Input.Path, d.Member) }

// pinned is its location for the resolved file, which is kept in another folder.
// An address with a password or a query may be a secret, so its copy stands in for it.
func (d DataFile) pinned(location string) string {
	if strings.Contains(location, "://") && !strings.ContainsAny(location, "@?") {
		return location
	}
	return d.Path()
}

// file says how to read it.
func (d DataFile) file() datasets.File {
	return datasets.File{Path: d.Path(), Split: d.Split, Columns: d.Columns}
}

// Location is where a file can be read.
type Location struct {
	Path string // with any #MEMBER
	// Unconfirmed is the address of a file that came from the cache, as its server was out of reach.
	Unconfirmed string
}

// Note tells the user of an Unconfirmed file.
func (l Location) Note() string {
	return l.Unconfirmed + " is out of reach, so it is used as it was cached, and may have changed since"
}

// Locate finds a web address, or a path from the folder.
func Locate(ctx context.Context, folder, location string, download hub.Progress) (found Location, err error) {
	path, member := datasets.SplitMember(location)
	switch scheme, _, remote := strings.Cut(path, "://"); {
	case !remote || store.Remote(path):
		path = within(folder, path)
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
	found.Path = datasets.JoinMember(path, member)
	return found, nil
}

// findData identifies the file that a key names by its content, for stages to read.
func (b *builder) findData(ctx context.Context, key, location string) (d DataFile, err error) {
	found, err := Locate(ctx, b.folder(key), location, b.download)
	if err != nil {
		return d, err
	}
	if found.Unconfirmed != "" && !slices.Contains(b.Unconfirmed, found.Unconfirmed) {
		b.note("%s: %s", key, found.Note())
		b.Unconfirmed = append(b.Unconfirmed, found.Unconfirmed)
	}
	path, member := datasets.SplitMember(found.Path)
	d.Member = member
	if err := datasets.CheckSize(path); err != nil {
		return d, err
	}
	if datasets.IsPipe(path) {
		path, err = keepPipe(path)
		if err != nil {
			return d, fmt.Errorf("%s: %w", location, err)
		}
	}
	d.Input, err = artifact.Outside(path)
	return d, err
}

// keepPipe saves what a pipe gives beside the downloads, since the stages and a later export read it again.
func keepPipe(pipe string) (path string, err error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder to keep its content in (%w): set XDG_CACHE_HOME", err)
	}
	dir := filepath.Join(caches, "reask", "pipes")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	in, err := os.Open(pipe)
	if err != nil {
		return "", err
	}
	defer in.Close()
	out, err := os.CreateTemp(dir, ".")
	if err != nil {
		return "", err
	}
	defer os.Remove(out.Name())
	sum := sha256.New()
	if err := cmp.Or(datasets.CopyLimited(io.MultiWriter(out, sum), in), out.Close()); err != nil {
		return "", err
	}
	path = filepath.Join(dir, hex.EncodeToString(sum.Sum(nil)))
	return path, os.Rename(out.Name(), path)
}

func within(folder, path string) string {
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
