package artifact

import (
	"errors"
	"fmt"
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
	// A shard posts under one name while it runs, and under another when it is
	// done, so that following a stage of a thousand shards reads only a few files.
	runningFile = "running-%s"
	doneFile    = "done-of-%d-%s"
)

// Reporter returns the function with which one of a stage's shards reports progress.
func (b Board) Reporter(key, shard string, shards int) func(done, total int) {
	dir, name := filepath.Join(string(b), key), store.DigestOf(shard)
	running := filepath.Join(dir, fmt.Sprintf(runningFile, name))
	var last time.Time
	return func(done, total int) {
		if done >= total {
			_ = os.Remove(running)
			_ = store.WriteJSON(filepath.Join(dir, fmt.Sprintf(doneFile, shards, name)), nil)
		} else if time.Since(last) >= postEvery {
			last = time.Now()
			_ = store.WriteJSON(running, float64(done)/float64(total*shards))
		}
	}
}

// Progress is the share of a stage that is done, and whether any shard is at work.
func (b Board) Progress(key string) (share float64, working bool) {
	dir := filepath.Join(string(b), key)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var shards int
		var part float64
		if _, err := fmt.Sscanf(entry.Name(), doneFile, &shards, new(string)); err == nil {
			share += 1 / float64(shards)
		} else if entry.Name()[0] != '.' && store.ReadJSON(filepath.Join(dir, entry.Name()), &part) == nil {
			share, working = share+part, true
		}
	}
	return share, working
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
