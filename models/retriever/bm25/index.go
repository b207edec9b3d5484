// Package bm25 is a search index in one file, scored by Lucene's BM25 (Kamphuis et al. 2020, "Which BM25 Do You
// Mean?") with exact passage lengths.
package bm25

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"

	"reask/internal/parallel"
	"reask/internal/store"
	"reask/schemas"
)

// MaxK1 is far above any useful k1, and keeps every weight from rounding to 0.
const MaxK1 = 1000

var errClosed = errors.New("the BM25 index is closed")

// Index searches one file with one k1 and b. Many goroutines may use it at once.
// It keeps the postings of each term that a query has used in memory, at about 8 bytes each.
type Index struct {
	inUse  sync.RWMutex // keeps Close from unmapping what a search reads
	mapped []byte       // nil once closed
	file   sections

	inMemory bool // mapped is Go's own memory

	ids      string    // a copy of the table's entries, so that hits outlive the mapping
	places   []uint32  // by passage: the place of its id among the sorted ones
	passages []uint32  // by place
	norms    []float32 // by passage

	decoded   []atomic.Pointer[term]
	searchers sync.Pool
	sums      sync.Pool
}

// Open maps the file that Build wrote into memory, and checks it. The path is on this machine.
func Open(path string, k1, b float64) (*Index, error) {
	isValid := k1 >= 0 && k1 <= MaxK1 && b >= 0 && b <= 1
	if !isValid {
		return nil, fmt.Errorf("k1 is %v and b is %v; set k1 between 0 and %d, and b between 0 and 1", k1, b, MaxK1)
	}
	if file, err := store.Stat(path); err == nil && (file.IsDir || file.Size == 0) {
		return nil, fmt.Errorf("%s: %w", path, errNoIndex)
	}
	mapped, err := store.Map(path)
	if err != nil {
		return nil, err
	}
	index, err := load(mapped, k1, b)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), syscall.Munmap(mapped))
	}
	return index, nil
}

func load(mapped []byte, k1, b float64) (*Index, error) {
	file, err := parse(mapped)
	if err != nil {
		return nil, err
	}
	count := file.ids.len()
	index := &Index{
		mapped:   mapped,
		file:     file,
		ids:      string(file.ids.entries),
		places:   make([]uint32, count),
		passages: make([]uint32, count),
		norms:    make([]float32, count),
		decoded:  make([]atomic.Pointer[term], file.terms.len()),
	}
	index.searchers.New = func() any { return newSearcher(index) }

	var total float64
	for passage := range count {
		entry := file.passages[passageBytes*passage:]
		total += float64(endian.Uint32(entry))
		place := endian.Uint32(entry[4:])
		if int(place) >= count {
			return nil, errDamaged
		}
		index.places[passage] = place
		index.passages[place] = uint32(passage)
	}
	meanLength := max(total, 1) / float64(count)
	for passage := range count {
		length := float64(endian.Uint32(file.passages[passageBytes*passage:]))
		index.norms[passage] = float32(k1 * (1 - b + b*length/meanLength))
	}
	return index, nil
}

// Close waits for the searches under way, and releases the file. Their hits stay valid.
func (x *Index) Close() error {
	x.inUse.Lock()
	defer x.inUse.Unlock()
	mapped := x.mapped
	if mapped == nil {
		return nil
	}
	x.mapped, x.decoded = nil, nil
	if x.inMemory {
		return nil
	}
	return syscall.Munmap(mapped)
}

// Len is the number of passages.
func (x *Index) Len() int { return len(x.places) }

// Search gives each query's k best passages among those that share a term with it, in trec_eval's order:
// by descending score, and then by descending id. A term that a query repeats counts each time.
func (x *Index) Search(ctx context.Context, queries []string, k int) ([][]schemas.Hit, error) {
	if k < 1 {
		return nil, fmt.Errorf("cannot search for the best %d passages; ask for 1 or more", k)
	}
	x.inUse.RLock()
	defer x.inUse.RUnlock()
	if x.mapped == nil {
		return nil, errClosed
	}
	hits := parallel.Map(queries, func(query string) []schemas.Hit {
		if ctx.Err() != nil {
			return nil
		}
		s := x.searchers.Get().(*searcher)
		defer x.searchers.Put(s)
		return x.hits(s.top(query, k))
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return hits, nil
}

func (x *Index) hits(results []result) []schemas.Hit {
	hits := make([]schemas.Hit, len(results))
	for i, r := range results {
		hits[i].ID = x.ids[x.file.ids.end(r.place()-1):x.file.ids.end(r.place())]
		hits[i].Score = float64(r.score())
	}
	return hits
}

// Rank gives the rank, from 1, of the first of the relevant ids in a Search of any depth. It is 0 if none of them
// is a passage that shares a term with the query. It runs on the caller's core, and panics after Close.
// If an id names a whole document, the rank is among documents, as in ranking.FirstRank.
func (x *Index) Rank(query string, relevant []string) int {
	x.inUse.RLock()
	defer x.inUse.RUnlock()
	if x.mapped == nil {
		panic(errClosed)
	}
	s := x.searchers.Get().(*searcher)
	defer x.searchers.Put(s)
	return s.rank(query, relevant)
}

// term is nil if no passage has the stem.
func (x *Index) term(stem string) *term {
	number, found := x.file.terms.find(stem)
	if !found {
		return nil
	}
	slot := &x.decoded[number]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, decode(number, x.file.postings.at(number), x.norms))
	}
	return slot.Load()
}
