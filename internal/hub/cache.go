package hub

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"reask/internal/store"
)

// cache is one repository's part of huggingface_hub's cache:
//
//	models--OWNER--NAME/refs/REVISION          holds a commit
//	models--OWNER--NAME/blobs/ETAG             a file's content
//	models--OWNER--NAME/snapshots/COMMIT/FILE  links to a blob
//	models--OWNER--NAME/.no_exist/COMMIT/FILE  says that there is no such file
//	.locks/models--OWNER--NAME/ETAG.lock       held while a blob is written
type cache struct{ dir, locks string }

func openCache(repository string) (cache, error) {
	root := cmp.Or(envPath("HF_HUB_CACHE"), envPath("HUGGINGFACE_HUB_CACHE"))
	if root == "" {
		home, err := hubHome()
		if err != nil {
			return cache{}, err
		}
		root = filepath.Join(home, "hub")
	}
	folder := "models--" + strings.ReplaceAll(repository, "/", "--")
	return cache{filepath.Join(root, folder), filepath.Join(root, ".locks", folder)}, nil
}

func (c cache) ref(revision string) (commit string, ok bool) {
	content, err := os.ReadFile(filepath.Join(c.dir, "refs", revision))
	commit = strings.TrimSpace(string(content))
	return commit, err == nil && commitPattern.MatchString(commit)
}

func (c cache) setRef(revision, commit string) error {
	return store.WriteBytes(filepath.Join(c.dir, "refs", revision), []byte(commit))
}

func (c cache) snapshot(commit string) string { return filepath.Join(c.dir, "snapshots", commit) }

func (c cache) has(commit, file string) bool {
	return store.Exists(filepath.Join(c.snapshot(commit), file))
}

func (c cache) absenceMark(commit, file string) string {
	return filepath.Join(c.dir, ".no_exist", commit, file)
}

func (c cache) blob(etag string) string { return filepath.Join(c.dir, "blobs", etag) }

// link puts a blob into a snapshot. The link is relative, so the cache can move.
func (c cache) link(commit, file, etag string) error {
	if err := os.MkdirAll(c.snapshot(commit), 0o777); err != nil {
		return err
	}
	path := filepath.Join(c.snapshot(commit), file)
	if renameio.Symlink(filepath.Join("..", "..", "blobs", etag), path) == nil {
		return nil
	}
	return os.Rename(c.blob(etag), path) // some mounted file systems have no links
}

// lock waits until no other process or goroutine holds the lock file.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file := flock.New(path, flock.SetPermissions(0o664))
	if _, err := file.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}
