package bm25

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// A term's postings are varints. The first is their count. Then each has one for 4 times the number of passages
// skipped, plus the term's frequency if that is under 4. Otherwise the frequency less 4 follows as another.
const frequencyCodes = 4

// encoder gathers the passages that have one term.
type encoder struct {
	encoded []byte
	count   uint32
	next    uint32 // the passage after the last one added
}

func (e *encoder) add(passage, frequency uint32) {
	code := frequencyCodes * uint64(passage-e.next)
	e.next = passage + 1
	e.count++
	if frequency < frequencyCodes {
		e.encoded = binary.AppendUvarint(e.encoded, code+uint64(frequency))
		return
	}
	e.encoded = binary.AppendUvarint(e.encoded, code)
	e.encoded = binary.AppendUvarint(e.encoded, uint64(frequency-frequencyCodes))
}

func (e *encoder) finish() []byte {
	e.encoded = slices.Insert(e.encoded, 0, binary.AppendUvarint(nil, uint64(e.count))...)
	return e.encoded
}

// posting is what one occurrence of a term in a query adds to the score of a passage.
type posting struct {
	passage uint32  // its number in the corpus's order
	weight  float32 // above 0
}

// term is decoded for one k1 and b.
type term struct {
	number    int       // its place among the sorted terms
	postings  []posting // by passage
	maxWeight float32
	blocks    []block // only for a common term
}

// block finds the postings of 64 passages without a search.
type block struct {
	present uint64 // a bit for each passage
	first   int    // the index of the first one's posting
}

// A term is common if one passage in this many has it. Its blocks then take at most twice its postings' memory.
const commonOneIn = 64

// decode weighs a term's postings by Lucene's formula, in which norms has k1 (1 - b + b length / mean length):
//
//	ln(1 + (N - df + 0.5) / (df + 0.5)) tf / (tf + norm)
//
// Its bounds matter only for a file that is faulty in spite of its checksum.
func decode(number int, encoded []byte, norms []float32) *term {
	count, encoded := cutVarint(encoded)
	postings := make([]posting, min(count, uint64(len(norms))))
	having := float64(len(postings))
	idf := float32(math.Log1p((float64(len(norms)) - having + 0.5) / (having + 0.5)))
	var next uint64
	var maxWeight float32
	for i := range postings {
		var code uint64
		code, encoded = cutVarint(encoded)
		frequency := float32(int(code % frequencyCodes))
		if code%frequencyCodes == 0 {
			var more uint64
			more, encoded = cutVarint(encoded)
			frequency = float32(more) + frequencyCodes
		}
		passage := next + code/frequencyCodes
		if passage >= uint64(len(norms)) {
			postings = postings[:i]
			break
		}
		weight := idf * (frequency / (frequency + norms[passage]))
		if weight > maxWeight {
			maxWeight = weight
		}
		postings[i] = posting{uint32(passage), weight}
		next = passage + 1
	}
	return &term{number, postings, maxWeight, newBlocks(postings, len(norms))}
}

// cutVarint is binary.Uvarint, but small enough for the compiler to inline.
func cutVarint(encoded []byte) (value uint64, rest []byte) {
	for i, part := range encoded {
		value |= uint64(part&0x7f) << (7 * uint(i) % 64)
		if part < 0x80 {
			return value, encoded[i+1:]
		}
	}
	return value, nil
}

func newBlocks(postings []posting, passages int) []block {
	if len(postings)*commonOneIn < passages {
		return nil
	}
	blocks := make([]block, passages/64+1)
	var present uint64
	var previous uint32
	for _, p := range postings {
		if p.passage/64 != previous {
			present = 0
		}
		previous = p.passage / 64
		present |= 1 << (p.passage % 64)
		blocks[previous].present = present
	}
	first := 0
	for i := range blocks {
		blocks[i].first = first
		first += bits.OnesCount64(blocks[i].present)
	}
	return blocks
}

// weight is 0 for a passage that lacks the term.
func (t *term) weight(passage uint32) float32 {
	if t.blocks != nil {
		return t.commonWeight(passage)
	}
	i, found := slices.BinarySearchFunc(t.postings, passage, func(p posting, passage uint32) int {
		return int(p.passage) - int(passage)
	})
	if !found {
		return 0
	}
	return t.postings[i].weight
}

func (t *term) commonWeight(passage uint32) float32 {
	b := t.blocks[passage/64]
	bit := uint64(1) << (passage % 64)
	if b.present&bit == 0 {
		return 0
	}
	return t.postings[b.first+bits.OnesCount64(b.present&(bit-1))].weight
}
