package artifact

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"reask/internal/store"
)

// Board is a folder on which the workers of one run post how they are doing.
// Beam's own counters freeze during a long element, and its errors arrive buried
// in a dump of the plan. Posting is best effort: it never fails a stage.
type Board string

const (
	postEvery   = time.Second
	failureFile = "failure.json"
)

type post struct {
	Done, Total int
	Shards      int // of the whole stage
}

// Reporter returns the function with which one of a stage's shards reports progress.
func (b Board) Reporter(key, shard string, shards int) func(done, total int) {
	var last time.Time
	return func(done, total int) {
		if done == total || time.Since(last) >= postEvery {
			last = time.Now()
			_ = store.WriteJSON(filepath.Join(string(b), key, store.DigestOf(shard)+".json"), post{done, total, shards})
		}
	}
}

// Progress is the share of a stage that is done, and whether any shard has started.
func (b Board) Progress(key string) (share float64, started bool) {
	dir := filepath.Join(string(b), key)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var p post
		if filepath.Ext(entry.Name()) == ".json" && store.ReadJSON(filepath.Join(dir, entry.Name()), &p) == nil {
			share, started = share+float64(p.Done)/float64(max(1, p.Total*p.Shards)), true
		}
	}
	return share, started
}

// Fail posts an error, unless there is one already: the first causes the others.
func (b Board) Fail(err error) {
	path := filepath.Join(string(b), failureFile)
	if _, absent := os.Stat(path); errors.Is(absent, fs.ErrNotExist) {
		_ = store.WriteJSON(path, err.Error())
	}
}

// Failure is the error that was posted, or nil.
func (b Board) Failure() error {
	var message string
	if store.ReadJSON(filepath.Join(string(b), failureFile), &message) == nil {
		return errors.New(message)
	}
	return nil
}
