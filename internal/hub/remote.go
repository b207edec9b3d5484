package hub

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// remote is one revision of a repository on the hub.
type remote struct {
	client
	prefix string // of its files' addresses
}

// description is what the hub claims about a file, not yet checked.
type description struct {
	commit string
	etag   string // the SHA-256 of a large file, or Git's id of a small one
	size   int64  // -1 if unknown
}

func openRemote(repository, revision string) (remote, error) {
	hub, err := endpoint()
	if err != nil {
		return remote{}, err
	}
	prefix := hub.JoinPath(repository, "resolve").String() + "/" + url.PathEscape(revision) + "/"
	return remote{client{hub: hub, token: token()}, prefix}, nil
}

func (r remote) describe(ctx context.Context, file string, hurried bool) (description, error) {
	r.describing, r.hurried = true, hurried
	response, err := r.request(ctx, http.MethodHead, r.prefix+file, nil)
	if err != nil {
		return description{}, err
	}
	_ = response.Body.Close()

	size, err := strconv.ParseInt(response.Header.Get("X-Linked-Size"), 10, 64)
	if err != nil {
		size = -1
		if response.StatusCode == http.StatusOK { // a redirect's length is its own
			size = response.ContentLength
		}
	}
	etag := cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("Etag"))
	return description{
		commit: response.Header.Get("X-Repo-Commit"),
		etag:   strings.Trim(strings.TrimPrefix(etag, "W/"), `"`),
		size:   size,
	}, nil
}
