package hub

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// download reports whether any bytes had to be sent.
func download(t *testing.T, address, want string) (path string, sent bool) {
	t.Helper()
	copied, err := Download(t.Context(), address, func(string, int64, int64) { sent = true })
	must(t, err)
	wantFile(t, copied.Path, want)
	return copied.Path, sent
}

func TestDownloadRevalidatesByETag(t *testing.T) {
	h := newHub(t)
	t.Setenv("HF_TOKEN", "secret")
	h.put("dev.json", "first")
	address := h.URL + "/data/dev.json?download=1"

	path, _ := download(t, address, "first")
	caches, err := os.UserCacheDir()
	must(t, err)
	if filepath.Base(path) != "dev.json" || !strings.HasPrefix(path, filepath.Join(caches, "reask/downloads")) {
		t.Errorf("saved as %s", path)
	}
	if _, sent := download(t, address, "first"); sent {
		t.Error("an unchanged file was sent again")
	}
	h.put("dev.json", "second")
	download(t, address, "second")
	if other, _ := download(t, h.URL+"/other/dev.json", "second"); other == path {
		t.Error("two addresses share a file")
	}
	for _, r := range h.heard("/") {
		if r.Header.Get("Authorization") != "" {
			t.Error("the hub's token was sent")
		}
	}
}

func TestDownloadRevalidatesByDate(t *testing.T) {
	h := newHub(t)
	for i, content := range []string{"first", "second"} {
		h.answer(func(w http.ResponseWriter, r *http.Request) bool {
			http.ServeContent(w, r, "", time.Date(2020+i, 1, 1, 0, 0, 0, 0, time.UTC), strings.NewReader(content))
			return true
		})
		download(t, h.URL, content)
		if _, sent := download(t, h.URL, content); sent {
			t.Error("an unchanged file was sent again")
		}
	}
}

func TestDownloadFallsBackOnlyWhenUnreachable(t *testing.T) {
	h := newHub(t)
	h.put("dev.json", "first")
	address := strings.Replace(h.URL, "//", "//user:secret@", 1) + "/dev.json?key=secret"
	download(t, address, "first")

	h.put("dev.json", "")
	_, err := Download(t.Context(), address, nil)
	wantError(t, err, "/dev.json (HTTP 404")

	shorten(t, &hurriedWait, 100*time.Millisecond)
	h.answer(hang)
	download(t, address, "first")
	h.Close()
	download(t, address, "first")
	_, err = Download(t.Context(), address+"2", nil)
	wantError(t, err, "check the address and the network")
}

func TestDownloadNeverJoinsTwoVersions(t *testing.T) {
	for name, c := range map[string]struct{ etag, now, wantRange string }{
		"unchanged":   {`"` + digest(weights)[:40] + `"`, weights, "bytes=50000-"},
		"changed":     {`"older"`, "x" + weights, "bytes=50000-"},
		"unversioned": {"", "x" + weights, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t)
			h.put("dev.json", c.now)
			var begun atomic.Bool
			h.answer(func(w http.ResponseWriter, _ *http.Request) bool {
				if begun.Swap(true) {
					return false
				}
				w.Header().Set("Etag", c.etag)
				sendHalf(w)
				return true
			})
			download(t, h.URL+"/dev.json", c.now)
			if got := h.heard("/")[1].Header.Get("Range"); got != c.wantRange {
				t.Errorf("asked for %q, want %q", got, c.wantRange)
			}
		})
	}
}

func TestDownloadChecksItsAddress(t *testing.T) {
	h := newHub(t)
	for _, address := range []string{"dev.json", "file:///dev.json", "https://"} {
		_, err := Download(t.Context(), address, nil)
		wantError(t, err, "not a web address")
	}
	h.put("..", "content")
	if path, _ := download(t, h.URL+"/data/%2e%2e", "content"); filepath.Base(path) != "download" {
		t.Errorf("saved as %s", path)
	}
}
