package pipelines

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	Input     schemas.Input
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

// ReadData reads the dialogues at a web address, or at a path from the folder.
func ReadData(ctx context.Context, folder, location string, split datasets.Split, download hub.Progress) (DataFile, error) {
	d, err := findData(ctx, folder, location, download)
	if err == nil {
		d.Split = split
		d.Dialogues, err = datasets.Read(d.Path(), split)
	}
	return d, err
}

// findData is ReadData without the reading.
func findData(ctx context.Context, folder, location string, download hub.Progress) (d DataFile, err error) {
	path, member := datasets.SplitMember(location)
	switch scheme, _, remote := strings.Cut(path, "://"); {
	case !remote || store.Remote(path):
		path = within(folder, path)
	case scheme == "https" || scheme == "http":
		if path, err = hub.Download(ctx, path, download); err != nil {
			return d, err
		}
	default:
		return d, fmt.Errorf("cannot read %s:// addresses: copy the file here, and give its path", scheme)
	}
	d.Member = member
	if d.Input, err = artifact.Outside(path); errors.Is(err, fs.ErrNotExist) {
		return d, fmt.Errorf("there is no file %s", path)
	}
	return d, err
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
