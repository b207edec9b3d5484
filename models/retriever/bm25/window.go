package bm25

import (
	"math"
	"math/bits"
)

// Passages are scored a window at a time, so that their scores stay in the core's cache. Only those that reach a
// floor are of interest, which allows a form of MaxScore (Turtle and Flood 1995). The commonest terms have most of
// the postings and little of the weight. They are deferred, and looked up only for passages near the floor.
const window = 1 << 14

// deferredShare is how much of the floor the deferred clauses may be able to add. With more, fewer postings are
// read and more are looked up. It changes no result while it is under 1.
const deferredShare = 0.25

// searchWindow offers every passage that may reach the floor. Windows must come in order.
func (s *searcher) searchWindow(start int) {
	end := min(start+window, s.index.Len())
	read := 0
	essential, postings := 0, 0 // a passage with none of the essential clauses cannot reach the floor
	for ; read < len(s.clauses); read++ {
		c := &s.clauses[read]
		if c.term.blocks != nil && c.bound < deferredShare*s.safeFloor {
			break // and so in every later window, as the floor never falls
		}
		count := add(&s.scores, c.unread, c.repeats, uint32(end))
		c.read, c.unread = c.unread[:count], c.unread[count:]
		if c.bound >= s.safeFloor {
			essential++
			postings += count
		}
	}
	s.deferred = s.clauses[read:]
	s.setFloor(s.floor)

	// Visiting a posting again costs about as much as scanning two scores.
	if 2*postings > end-start {
		s.scan(start, end)
	} else {
		for i := range essential {
			s.revisit(s.clauses[i].read)
		}
	}
	clear(s.scores[:end-start])
}

// add sums the postings before the window's end, and gives their count.
func add(scores *[window]uint32, postings []posting, repeats float32, end uint32) int {
	sum := func(p posting) uint32 {
		return math.Float32bits(math.Float32frombits(scores[p.passage%window]) + weigh(p.weight, repeats))
	}
	rest := postings
	// Four at a time, which lets the core overlap their loads.
	for ; len(rest) > 4 && rest[3].passage < end; rest = rest[4:] {
		a, b, c, d := rest[0], rest[1], rest[2], rest[3]
		sumA, sumB, sumC, sumD := sum(a), sum(b), sum(c), sum(d)
		scores[a.passage%window] = sumA
		scores[b.passage%window] = sumB
		scores[c.passage%window] = sumC
		scores[d.passage%window] = sumD
	}
	for ; len(rest) > 0 && rest[0].passage < end; rest = rest[1:] {
		scores[rest[0].passage%window] = sum(rest[0])
	}
	return len(postings) - len(rest)
}

// revisit offers the postings' passages that have the needed score.
func (s *searcher) revisit(postings []posting) {
	for _, p := range postings {
		score := s.scores[p.passage%window]
		if score >= s.needed {
			s.scores[p.passage%window] = 0 // so that a later clause does not offer it again
			s.offer(p.passage, score)
		}
	}
}

// scan offers the passages of a whole window that have the needed score.
func (s *searcher) scan(start, end int) {
	for first := start; first < end; first += 64 {
		scores := (*[64]uint32)(s.scores[first%window:])
		for mask := reaching(scores, s.needed); mask != 0; mask &= mask - 1 {
			bit := bits.TrailingZeros64(mask)
			i := bit%32*2 + bit/32
			s.offer(uint32(first+i), scores[i])
		}
	}
}

// reaching has a bit for each score that is at least the needed one: the even places in its low half, and the odd
// ones in its high half. It compares two at a time and without a branch, by a sum that carries into their sign bits.
func reaching(scores *[64]uint32, needed uint32) (mask uint64) {
	const signs = 1<<63 | 1<<31
	bias := signs - (uint64(needed)<<32 | uint64(needed))
	for i := 0; i < 64; i += 8 {
		eight := (*[8]uint32)(scores[i:])
		a := ((uint64(eight[0]) | uint64(eight[1])<<32) + bias) & signs
		b := ((uint64(eight[2]) | uint64(eight[3])<<32) + bias) & signs
		c := ((uint64(eight[4]) | uint64(eight[5])<<32) + bias) & signs
		d := ((uint64(eight[6]) | uint64(eight[7])<<32) + bias) & signs
		mask = mask>>4 | a>>3 | b>>2 | c>>1 | d
	}
	return mask
}
