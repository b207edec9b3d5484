package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"reask/internal/parallel"
	"reask/internal/store"
	"reask/schemas"
)

// Receipt is what every reply records of its request. The type of a reply embeds it.
type Receipt struct {
	Seconds  float64   `json:"seconds"` // the latency, without pauses and failed attempts
	Received time.Time `json:"received,omitzero"`
	Round    string    `json:"round,omitempty"` // the round in which the reply was asked for

	// Cached means that nothing was sent for the reply: it was stored, or came from an equal request.
	// The other fields are then those of the original.
	Cached bool `json:"-"`
	// Unsettled means that the reply is a failure which is not stored, because another request may succeed.
	Unsettled bool `json:"-"`
}

// withReceipt is a pointer to a type R that embeds a Receipt.
type withReceipt[R any] interface {
	*R
	receipt() *Receipt
}

func (r *Receipt) receipt() *Receipt { return r }

// Usage returns what the reply's request took.
func (r Receipt) Usage() schemas.Usage {
	usage := schemas.Usage{Requests: 1, Seconds: r.Seconds, Latencies: schemas.LatencyOf(r.Seconds), Oldest: r.Received}
	if r.Cached {
		usage.Cached = 1
	}
	if r.Unsettled {
		usage.Unsettled = 1
	}
	return usage
}

// Cache keeps each reply in a file, which is named by a digest of the request and does not hold the request.
type Cache struct {
	Dir string // on this machine or gs://; empty is no cache
	// Round, unless it is empty, lets only the replies of that round serve. The others are asked for and replaced.
	Round string
}

// entry is the content of a file.
type entry struct {
	Reply json.RawMessage `json:"reply"`
	Sum   string          `json:"sum"` // shows damage that leaves valid JSON
}

func sumOf(digest string, reply json.RawMessage) string { return store.DigestOf([]any{digest, reply}) }

// Missing counts the distinct jobs for which Ask would find no reply in the cache.
func Missing[R any, P withReceipt[R]](cache Cache, jobs []Job[R]) (count int) {
	for _, found := range parallel.Map(slices.Collect(maps.Values(firstOfEach(jobs))), func(i int) bool {
		_, found, _ := read[R, P](cache, jobs[i]) // Ask reports a cache that cannot be read
		return found
	}) {
		if !found {
			count++
		}
	}
	return count
}

func (c Cache) path(digest string) string { return store.Join(c.Dir, digest[:2], digest[2:]+".json") }

// read finds no reply in a damaged file, in a file of another round, or in one that does not serve the job.
func read[R any, P withReceipt[R]](c Cache, job Job[R]) (reply R, found bool, err error) {
	if c.Dir == "" {
		return reply, false, nil
	}
	data, err := store.Read(c.path(job.Digest))
	if errors.Is(err, fs.ErrNotExist) {
		return reply, false, nil
	}
	if err != nil {
		return reply, false, fmt.Errorf("reading the cache of replies: %w", err)
	}
	var stored entry
	whole := json.Unmarshal(data, &stored) == nil && stored.Sum == sumOf(job.Digest, stored.Reply) &&
		json.Unmarshal(stored.Reply, &reply) == nil
	receipt := P(&reply).receipt()
	if !whole || c.Round != "" && receipt.Round != c.Round || job.Serves != nil && !job.Serves(&reply) {
		return reply, false, nil
	}
	if receipt.Received.IsZero() { // an earlier release stored no times
		var file store.Entry
		file, err = store.Stat(c.path(job.Digest))
		receipt.Received = file.Modified
	}
	receipt.Received, receipt.Cached = receipt.Received.UTC(), true
	return reply, err == nil, err
}

func (c Cache) write(digest string, reply any) error {
	if c.Dir == "" {
		return nil
	}
	encoded, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	return store.Write(c.path(digest), func(out io.Writer) error {
		return json.NewEncoder(out).Encode(entry{encoded, sumOf(digest, encoded)})
	})
}

// Forget removes the stored reply that has a digest.
func (c *Client) Forget(digest string) error {
	if c.cache.Dir == "" {
		return nil
	}
	return store.RemoveAll(c.cache.path(digest))
}

// Stored is a file in the cache.
type Stored struct {
	Path     string
	Size     int64
	Received time.Time // the file's own time, if its content gives none
}

// List returns the files of every round, and none if the folder is absent.
func (c Cache) List() ([]Stored, error) {
	files, err := store.Walk(c.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listed := make([]Stored, len(files))
	return listed, store.Each(files, func(i int, file store.Entry) error {
		path := store.Join(c.Dir, file.Name)
		var stored struct{ Reply Receipt }
		if store.ReadJSON(path, &stored) != nil || stored.Reply.Received.IsZero() {
			stored.Reply.Received = file.Modified
		}
		listed[i] = Stored{Path: path, Size: file.Size, Received: stored.Reply.Received}
		return nil
	})
}
