package hub

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"reask/internal/store"
)

// Download returns a local copy of the file at an http or https address. The
// copy keeps the file's name, and lies under reask/downloads in the user's
// cache folder. It is fetched again only if the server says that it has changed
// or cannot tell, and is used as it is if the server is out of reach. The hub's
// token is never sent.
func Download(ctx context.Context, url string, progress Progress) (path string, err error) {
	address, err := parseWebAddress(url)
	if err != nil {
		return "", fmt.Errorf("cannot download: %w", err)
	}
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder to keep downloads in (%w): set XDG_CACHE_HOME", err)
	}
	digest := sha256.Sum256([]byte(url))
	dir := filepath.Join(caches, "reask", "downloads", fmt.Sprintf("%x", digest[:12]))
	path = filepath.Join(dir, baseName(address))

	if err := refresh(ctx, url, path, progress); err != nil {
		// The password and the query are left out, as either may be a secret.
		shown := address.Scheme + "://" + address.Host + address.EscapedPath()
		return "", fmt.Errorf("cannot download %s (%w): check the address and the network, or name a local file", shown, err)
	}
	return path, nil
}

func baseName(address *url.URL) string {
	name := filepath.Base(address.Path)
	if name == "." || !filepath.IsLocal(name) {
		return "download"
	}
	return name
}

// refresh brings the copy at path up to date. Its records lie beside its folder,
// where no file's name can clash with them.
func refresh(ctx context.Context, address, path string, progress Progress) error {
	dir := filepath.Dir(path)
	record, partial := dir+".json", dir+".incomplete"
	unlock, err := lock(ctx, dir+".lock")
	if err != nil {
		return err
	}
	defer unlock()

	cached := store.Exists(path)
	t := transfer{client: client{hurried: cached}, address: address, name: filepath.Base(path), progress: progress}
	if content, err := os.ReadFile(record); cached && err == nil {
		_ = json.Unmarshal(content, &t.version) // a damaged record only costs a download
	}
	if err := t.into(ctx, partial); err != nil {
		_ = os.Remove(partial)
		// Once new bytes have come, the copy is known to be stale or unverifiable.
		if cached && (errors.Is(err, errNotModified) || Unreachable(err) && t.done == 0) {
			return nil
		}
		return err
	}

	// The record goes first and returns last, so it never vouches for other bytes.
	if err := os.Remove(record); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	content, err := json.Marshal(t.version)
	if err != nil {
		return err
	}
	return store.WriteBytes(record, content)
}
