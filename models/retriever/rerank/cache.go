package rerank

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"

	"reask/internal/parallel"
)

// mostCached pairs take under 100 MB. They are hours of a CPU's work, so a full cache can afford to start again.
const mostCached = 1 << 20

// digest stands for a pair, whose texts would take fifty times the memory.
type digest [sha256.Size]byte

func digestOf(pair Pair) digest {
	return sha256.Sum256(fmt.Append(nil, len(pair.Query), ":", pair.Query, pair.Passage))
}

// cache has the scores that a model has given since it was loaded. All stages in a process share a loaded model,
// and so share these. The zero cache is empty and ready, and it is safe for concurrent use.
type cache struct {
	mutex  sync.Mutex // is never held while the network works
	scores map[digest]Scored
}

// through gives the score of each pair, and calls read once, with each pair that has none yet.
func (c *cache) through(pairs []Pair, read func(fresh []Pair) ([]Scored, error)) ([]Scored, error) {
	digests := parallel.Map(pairs, digestOf)
	scores := c.lookUp(digests)

	var fresh []Pair
	var freshDigests []digest
	for i, key := range digests {
		if _, known := scores[key]; !known {
			scores[key] = Scored{} // so that an equal pair is not read too
			fresh = append(fresh, pairs[i])
			freshDigests = append(freshDigests, key)
		}
	}
	freshScores, err := read(fresh)
	if err != nil {
		return nil, err
	}
	for i, key := range freshDigests {
		scores[key] = freshScores[i]
	}
	c.keep(scores)

	inOrder := make([]Scored, len(pairs))
	for i, key := range digests {
		inOrder[i] = scores[key]
	}
	return inOrder, nil
}

// lookUp returns the scores of those digests that have one.
func (c *cache) lookUp(digests []digest) map[digest]Scored {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	found := make(map[digest]Scored, len(digests))
	for _, key := range digests {
		if score, known := c.scores[key]; known {
			found[key] = score
		}
	}
	return found
}

func (c *cache) keep(scores map[digest]Scored) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.scores == nil || len(c.scores)+len(scores) > mostCached {
		c.scores = map[digest]Scored{}
	}
	maps.Copy(c.scores, scores)
}
