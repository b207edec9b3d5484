package bm25

import (
	"math"
	"math/bits"
	"slices"
)

// result is a score above the place of a passage's id, so that the greater result comes first in trec_eval's order.
type result uint64

// A score's bits have the order of the scores, as none is negative.
func newResult(score float32, place uint32) result {
	return result(math.Float32bits(score))<<32 | result(place)
}

func (r result) score() float32 { return math.Float32frombits(uint32(r >> 32)) }

func (r result) place() int { return int(uint32(r)) }

const (
	bucketBits = 8
	buckets    = 1 << bucketBits
)

// selector finds the best results by a bucket sort of only those buckets that hold them.
// A heap would spend most of a short query's time on mispredicted comparisons.
type selector struct {
	greatest result
	shift    uint
	sizes    [buckets]int32
	sorted   []result
}

// bucket is lower for greater results.
func (s *selector) bucket(r result) result { return (s.greatest - r) >> (s.shift % 64) % buckets }

// trim keeps the k greatest results, and those that share a bucket with them, in no order.
// It gives a floor that all of them reach. There must be k results, and at least one.
func (s *selector) trim(results []result, k int) (kept []result, floor result) {
	least, greatest := results[0], results[0]
	for _, r := range results {
		least, greatest = min(least, r), max(greatest, r)
	}
	s.greatest = greatest
	s.shift = uint(max(bits.Len64(uint64(greatest-least))-bucketBits, 0))
	clear(s.sizes[:])
	for _, r := range results {
		s.sizes[s.bucket(r)]++
	}
	var used result
	for total := 0; total < k; used++ {
		total += int(s.sizes[used])
	}
	clear(s.sizes[used:])

	floor = greatest - min(used<<s.shift-1, greatest-least)
	count := 0
	for _, r := range results {
		results[count] = r
		if r >= floor {
			count++
		}
	}
	return results[:count], floor
}

// best overwrites results with the k greatest, in descending order.
func (s *selector) best(results []result, k int) []result {
	k = min(k, len(results))
	if k == 0 {
		return nil
	}
	results, _ = s.trim(results, k)
	var ends [buckets]int32 // each starts at the end of the bucket before
	for bucket := 1; bucket < buckets; bucket++ {
		ends[bucket] = ends[bucket-1] + s.sizes[bucket-1]
	}
	s.sorted = slices.Grow(s.sorted[:0], len(results))[:len(results)]
	for _, r := range results {
		s.sorted[ends[s.bucket(r)]] = ^r // so that an ascending sort puts the greatest first
		ends[s.bucket(r)]++
	}
	for bucket, size := range &s.sizes {
		if size > 1 {
			slices.Sort(s.sorted[ends[bucket]-size : ends[bucket]])
		}
	}
	for i, r := range s.sorted[:k] {
		results[i] = ^r
	}
	return results[:k]
}
