package tokenizer

import (
	"container/heap"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
)

// These hold the word cache to a few megabytes for ordinary text.
const (
	maxCachedWords  = 1 << 15
	maxCachedLength = 32
)

// bpe is byte-pair encoding: a word starts as its smallest pieces, and the
// neighbours whose merge was learned first are joined until none can be.
type bpe struct {
	spell  func(word string) []piece // gives the smallest pieces
	merges map[[2]int]merge

	// From words to their pieces. Under a lock, many cores would tokenise no faster than two.
	cache  sync.Map
	cached atomic.Int64
}

type merge struct{ rank, id int }

// piece is a token of a word. It starts where the one before it ends.
type piece struct{ id, end int }

func newBPE(vocabulary map[string]int, merges []pair, spell func(string) []piece) (*bpe, error) {
	m := &bpe{spell: spell, merges: make(map[[2]int]merge, len(merges))}
	for rank, pair := range merges {
		left, hasLeft := vocabulary[pair[0]]
		right, hasRight := vocabulary[pair[1]]
		joined, hasJoined := vocabulary[pair[0]+pair[1]]
		if !hasLeft || !hasRight || !hasJoined {
			return nil, fmt.Errorf("the merge of %q and %q is not in the vocabulary: take both from the same model",
				pair[0], pair[1])
		}
		m.merges[[2]int{left, right}] = merge{rank, joined}
	}
	return m, nil
}

func (m *bpe) pieces(word string) []piece {
	if len(word) > maxCachedLength {
		return m.merge(word)
	}
	if pieces, ok := m.cache.Load(word); ok {
		return pieces.([]piece)
	}
	pieces := m.merge(word)
	if m.cached.Add(1)%maxCachedWords == 0 {
		m.cache.Clear() // common words soon return
	}
	m.cache.Store(strings.Clone(word), pieces) // a slice would keep its whole passage alive
	return pieces
}

// merge takes O(n log n) time, as a "word" may be a megabyte of spaces.
func (m *bpe) merge(word string) []piece {
	// A linked list, indexed by first piece. A symbol merged away has noToken.
	type symbol struct{ id, previous, next int }
	smallest := m.spell(word)
	symbols := make([]symbol, len(smallest))
	for i := range symbols {
		symbols[i] = symbol{smallest[i].id, i - 1, i + 1}
	}
	mergeAt := func(left int) (merge, bool) {
		if left < 0 || symbols[left].next == len(symbols) {
			return merge{}, false
		}
		found, ok := m.merges[[2]int{symbols[left].id, symbols[symbols[left].next].id}]
		return found, ok
	}
	var queue mergeQueue
	offer := func(left int) {
		if found, ok := mergeAt(left); ok {
			heap.Push(&queue, candidate{found, left})
		}
	}

	for i := range symbols {
		offer(i)
	}
	for len(queue) > 0 {
		best := heap.Pop(&queue).(candidate)
		if current, ok := mergeAt(best.left); !ok || current.id != best.id {
			continue // one of the two has since joined another
		}
		left := &symbols[best.left]
		right := &symbols[left.next]
		left.id, left.next, right.id = best.id, right.next, noToken
		if left.next < len(symbols) {
			symbols[left.next].previous = best.left
		}
		offer(left.previous)
		offer(best.left)
	}

	var pieces []piece
	for i := 0; i < len(symbols); i = symbols[i].next {
		pieces = append(pieces, piece{symbols[i].id, smallest[symbols[i].next-1].end})
	}
	return pieces
}

type candidate struct {
	merge
	left int
}

// mergeQueue is a heap that yields the lowest rank first, and then the leftmost.
type mergeQueue []candidate

func (q mergeQueue) Len() int      { return len(q) }
func (q mergeQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *mergeQueue) Push(c any)   { *q = append(*q, c.(candidate)) }

func (q mergeQueue) Less(i, j int) bool {
	return q[i].rank < q[j].rank || q[i].rank == q[j].rank && q[i].left < q[j].left
}

func (q *mergeQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
