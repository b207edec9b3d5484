package hub

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"reask/internal/store"
)

// Copy is a file that was downloaded.
type Copy struct {
	Path        string
	Source      string // its address without the password and the query, as either may be a secret
	Unconfirmed bool   // the server was out of reach, so a change would have gone unseen
}

// Download returns a local copy of the file at an http or https address. The
// copy keeps the file's name, and lies under reask/downloads in the user's
// cache folder. It is fetched again only if the server says that it has changed
// or cannot tell, and is used as it is if the server is out of reach. The hub's
// token is never sent.
func Download(ctx context.Context, url string, progress Progress) (Copy, error) {
	address, err := parseWebAddress(url)
	if err != nil {
		return Copy{}, fmt.Errorf("cannot download: %w", err)
	}
	caches, err := os.UserCacheDir()
	if err != nil {
		return Copy{}, fmt.Errorf("no folder to keep downloads in (%w): set XDG_CACHE_HOME", err)
	}
	digest := sha256.Sum256([]byte(url))
	dir := filepath.Join(caches, "reask", "downloads", fmt.Sprintf("%x", digest[:12]))
	copied := Copy{
		Path:   filepath.Join(dir, baseName(address)),
		Source: address.Scheme + "://" + address.Host + address.EscapedPath(),
	}

	err = refresh(ctx, url, copied.Path, progress)
	copied.Unconfirmed = errors.Is(err, errUnconfirmed)
	if copied.Unconfirmed {
		notify(ctx, "%s is out of reach, so it is used as it was cached, and may have changed since", copied.Source)
	} else if err != nil {
		return Copy{}, fmt.Errorf("cannot download %s (%w): check the address and the network, or name a local file",
			copied.Source, err)
	}
	return copied, nil
}

var errUnconfirmed = errors.New("the cached copy could not be checked")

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
	if cached {
		_ = store.ReadJSON(record, &t.version) // a damaged record only costs a download
	}
	if err := t.into(ctx, partial); err != nil {
		_ = os.Remove(partial)
		switch {
		case cached && errors.Is(err, errNotModified):
			return nil
		case cached && unreachable(err) && t.done == 0: // once new bytes have come, the copy is known to be stale
			return errUnconfirmed
		}
		return err
	}

	// The record goes first and returns last, so it never vouches for other bytes.
	if err := os.RemoveAll(record); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	return store.WriteJSON(record, t.version)
}
