package artifact

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"reask/internal/store"
)

// Board is a folder on which the workers of one run post how they are doing.
// Beam's own counters freeze during a long element, and its errors arrive buried
// in a dump of the plan. Posting is best effort: it never fails a stage.
//
// Workers go on only while their board is open. That is what stops them on a
// runner that ignores a cancellation, or when their run was killed and another begins.
type Board string

const (
	openFile      = "open"
	failureFile   = "failure.json"
	committedFile = "committed"
	// A block posts under one name while it runs, and under another when it is
	// done, so that following a stage of a thousand blocks reads only a few files.
	runningFile = "running-%s"
	doneFile    = "done-of-%d-%s"
)

// ErrClosed ends the work of a run that is over.
var ErrClosed = errors.New("the run was stopped, or another took its folder")

// failures has the first error of each board in this process, since a full disk takes no post.
var failures sync.Map

// Board returns the board of the run with this id.
func (r Root) Board(run string) Board { return Board(store.Join(r.boards(), run)) }

// CloseBoards stops the workers of all earlier runs.
func (r Root) CloseBoards() error { return store.RemoveAll(r.boards()) }

func (b Board) path(names ...string) string { return store.Join(string(b), names...) }

// Interval is how often it is worth posting or looking. Cloud Storage charges for each request.
func (b Board) Interval() time.Duration {
	if store.Remote(string(b)) {
		return 5 * time.Second
	}
	return 250 * time.Millisecond
}

// Open lets workers begin.
func (b Board) Open() error { return store.WriteJSON(b.path(openFile), nil) }

// Close stops the workers, and removes their posts.
func (b Board) Close() error {
	failures.Delete(b)
	return errors.Join(store.RemoveAll(b.path(openFile)), store.RemoveAll(string(b)))
}

// WhileOpen returns a context that ends, with the cause ErrClosed, once the board is closed.
func (b Board) WhileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	check := func() {
		if _, err := store.Stat(b.path(openFile)); errors.Is(err, fs.ErrNotExist) {
			cancel(ErrClosed)
		}
	}
	check()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(2 * b.Interval()):
				check()
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Reporter returns the function with which one of a stage's blocks reports progress.
func (b Board) Reporter(key, block string, blocks int) func(done, total int) {
	name := store.DigestOf(block)[:24]
	running := b.path(key, fmt.Sprintf(runningFile, name))
	var last time.Time
	return func(done, total int) {
		if done >= total {
			_ = store.RemoveAll(running)
			_ = store.WriteJSON(b.path(key, fmt.Sprintf(doneFile, blocks, name)), nil)
		} else if time.Since(last) >= 4*b.Interval() {
			last = time.Now()
			_ = store.WriteJSON(running, float64(done)/float64(total*blocks))
		}
	}
}

// Committed posts that a stage is done.
func (b Board) Committed(key string) { _ = store.WriteJSON(b.path(key, committedFile), nil) }

// Progress is the share of a stage that is done, which is 1 only once it is
// committed, and whether any block is at work.
func (b Board) Progress(key string) (share float64, working bool) {
	entries, _ := store.List(b.path(key))
	for _, entry := range entries {
		var blocks int
		var part float64
		if entry.Name == committedFile {
			return 1, false
		} else if _, err := fmt.Sscanf(entry.Name, doneFile, &blocks, new(string)); err == nil {
			share += 1 / float64(blocks)
		} else if entry.Name[0] != '.' && store.ReadJSON(b.path(key, entry.Name), &part) == nil {
			share, working = share+part, true
		}
	}
	return min(share, 0.99), working
}

// Fail posts an error. Of several from other processes the last stands, as a
// runner has retried the earlier ones.
func (b Board) Fail(err error) {
	failures.LoadOrStore(b, err)
	_ = store.WriteJSON(b.path(failureFile), err.Error())
}

// Failure is the error that was posted, or nil.
func (b Board) Failure() error {
	if err, here := failures.Load(b); here {
		return err.(error)
	}
	var message string
	if store.ReadJSON(b.path(failureFile), &message) == nil {
		return errors.New(message)
	}
	return nil
}
