package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"

	"reask/internal/parallel"
	"reask/internal/store"
)

// Cache keeps each reply in a file, which is named by a digest of the request and holds no prompt.
type Cache struct {
	Dir string // on this machine or gs://; empty is no cache
	// Round, unless it is empty, lets only the replies of that round serve. The others are asked for and replaced.
	Round string
}

// entry is the content of a file.
type entry struct {
	Reply Reply  `json:"reply"`
	Sum   string `json:"sum"` // shows damage that leaves valid JSON
}

func sumOf(digest string, reply Reply) string { return store.DigestOf([]any{digest, reply}) }

// Missing counts the distinct requests for which Ask would find no reply in the cache. It needs no key.
func (c Cache) Missing(server Server, requests []Request) (count int) {
	var distinct []Request
	seen := map[string]bool{}
	for _, request := range requests {
		if digest := request.digest(server); !seen[digest] {
			seen[digest] = true
			distinct = append(distinct, request)
		}
	}
	for _, found := range parallel.Map(distinct, func(request Request) bool {
		_, found, _ := c.read(request.digest(server), request) // Ask reports a cache that cannot be read
		return found
	}) {
		if !found {
			count++
		}
	}
	return count
}

func (c Cache) path(digest string) string { return store.Join(c.Dir, digest[:2], digest[2:]+".json") }

// read takes a damaged file, a stored failure and a reply of another round for absent ones.
func (c Cache) read(digest string, request Request) (reply Reply, found bool, err error) {
	if c.Dir == "" {
		return Reply{}, false, nil
	}
	data, err := store.Read(c.path(digest))
	if errors.Is(err, fs.ErrNotExist) {
		return Reply{}, false, nil
	}
	if err != nil {
		return Reply{}, false, fmt.Errorf("reading the cache of replies: %w", err)
	}
	var stored entry
	whole := json.Unmarshal(data, &stored) == nil && stored.Sum == sumOf(digest, stored.Reply)
	if !whole || c.Round != "" && stored.Reply.Round != c.Round {
		return Reply{}, false, nil
	}
	reply = stored.Reply
	if reply.Received.IsZero() {
		if reply, err = c.upgrade(digest, request, reply); err != nil {
			return Reply{}, false, fmt.Errorf("reading the cache of replies: %w", err)
		}
	}
	reply.Cached = true
	return reply, request.settledBy(reply), nil
}

// upgrade reads a reply of the release that stored no times. That release also left some thoughts in the text,
// and gave a model no room to think.
func (c Cache) upgrade(digest string, request Request, reply Reply) (Reply, error) {
	reply.Text, _ = withoutThought(reply.Text, request.dialogue())
	reply.Unmetered = reply.Ending == Finished && reply.PromptTokens == 0
	if reply.Ending == CutOff && request.adaptable()&NoLimit != 0 {
		reply.Ending = Unfinished
	}
	modified, err := store.Modified(c.path(digest))
	reply.Received = modified.UTC()
	return reply, err
}

func (c Cache) write(digest string, reply Reply) error {
	if c.Dir == "" {
		return nil
	}
	return store.WriteJSON(c.path(digest), entry{reply, sumOf(digest, reply)})
}

// Stored is a file in the cache.
type Stored struct {
	Path     string
	Size     int64
	Received time.Time // that of the file, if its content does not say
}

// List returns the files of every round, and none if the folder is absent.
func (c Cache) List() ([]Stored, error) {
	files, err := store.Walk(c.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listed := make([]Stored, len(files))
	var group errgroup.Group
	group.SetLimit(store.Parallel)
	for i, file := range files {
		group.Go(func() (err error) {
			path := store.Join(c.Dir, file.Name)
			var stored entry
			if store.ReadJSON(path, &stored) != nil || stored.Reply.Received.IsZero() {
				stored.Reply.Received, err = store.Modified(path)
			}
			listed[i] = Stored{Path: path, Size: file.Size, Received: stored.Reply.Received}
			return err
		})
	}
	return listed, group.Wait()
}
