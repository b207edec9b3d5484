package bm25

import (
	"cmp"
	"math"
	"slices"

	"reask/internal/ranking"
)

// searcher is the memory in which one goroutine answers queries.
type searcher struct {
	index    *Index
	analyzer *analyzer[*term]
	terms    []*term
	clauses  []clause
	deferred []clause // the last of the clauses, for the current window

	scores [window]uint32 // the bits of a float32, by passage modulo window; all 0 between windows

	floor     result  // lower results are of no interest; it never falls during a query
	safeFloor float64 // its score, less what rounding can add
	needed    uint32  // the bits of the least score that the deferred clauses can lift to the floor

	results  []result
	k, limit int // beyond limit, the results are trimmed to about k
	selector selector
}

// clause is one distinct term of a query. A passage's score is always summed in the order of the clauses,
// so that it depends neither on what was deferred nor on the order of the query's words.
type clause struct {
	term    *term
	repeats float32
	bound   float64   // the most that this clause and the later ones add to any score
	read    []posting // in the current window
	unread  []posting
}

// weigh rounds its product, so that no compiler fuses it with a sum in one place and not in another.
func weigh(weight, repeats float32) float32 { return float32(weight * repeats) }

func newSearcher(index *Index) *searcher {
	return &searcher{index: index, analyzer: newAnalyzer(index.term)}
}

// top gives the k best results in order. They are valid until the next query.
func (s *searcher) top(query string, k int) []result {
	s.parse(query)
	s.k = min(k, s.index.Len())
	s.limit = 2 * s.k
	s.results = s.results[:0]
	s.setFloor(0)
	for start := 0; start < s.index.Len(); start += window {
		s.searchWindow(start)
	}
	return s.selector.best(s.results, s.k)
}

func (s *searcher) rank(query string, relevant []string) int {
	s.parse(query)
	var best result
	places, byDocument := s.index.placesOf(relevant)
	for _, place := range places {
		best = max(best, newResult(s.score(s.index.passages[place]), uint32(place)))
	}
	if best.score() == 0 {
		return 0
	}
	s.limit = math.MaxInt
	s.setFloor(best + 1)
	rank := 1
	documents := ranking.Documents{}
	for start := 0; start < s.index.Len(); start += window {
		s.results = s.results[:0]
		s.searchWindow(start)
		if !byDocument {
			rank += len(s.results)
			continue
		}
		for _, hit := range s.index.hits(s.results) {
			documents.Add(hit.ID)
		}
	}
	return rank + len(documents)
}

// parse sets the clauses, with the rarest term first.
func (s *searcher) parse(query string) {
	s.terms = s.analyzer.appendTerms(s.terms[:0], query)
	slices.SortFunc(s.terms, func(a, b *term) int {
		return cmp.Or(len(b.postings)-len(a.postings), b.number-a.number)
	})
	s.clauses, s.deferred = s.clauses[:0], nil
	var bound float64
	for i, t := range s.terms {
		if i == 0 || t != s.terms[i-1] {
			s.clauses = append(s.clauses, clause{term: t, unread: t.postings})
		}
		bound += float64(t.maxWeight)
		last := &s.clauses[len(s.clauses)-1]
		last.repeats++
		last.bound = bound
	}
	slices.Reverse(s.clauses)
}

func (s *searcher) score(passage uint32) (score float32) {
	for _, c := range s.clauses {
		score += weigh(c.term.weight(passage), c.repeats)
	}
	return score
}

func (s *searcher) setFloor(floor result) {
	s.floor = floor
	// Each clause may round a score up by a part in 2^24.
	s.safeFloor = float64(floor.score()) * (1 - float64(len(s.clauses)+2)*0x1p-23)
	needed := s.safeFloor
	if len(s.deferred) > 0 {
		needed -= s.deferred[0].bound
	}
	s.needed = math.Float32bits(max(float32(needed), math.SmallestNonzeroFloat32))
}

// offer adds the deferred clauses to a passage's score, and keeps its result if that reaches the floor.
func (s *searcher) offer(passage, scoreBits uint32) {
	score := math.Float32frombits(scoreBits)
	for i := range s.deferred {
		c := &s.deferred[i]
		if float64(score)+c.bound < s.safeFloor {
			return
		}
		score += weigh(c.term.commonWeight(passage), c.repeats)
	}
	r := newResult(score, s.index.places[passage])
	if r < s.floor {
		return
	}
	s.results = append(s.results, r)
	if len(s.results) > s.limit {
		kept, floor := s.selector.trim(s.results, s.k)
		s.results, s.limit = kept, 2*len(kept)
		s.setFloor(floor)
	}
}
