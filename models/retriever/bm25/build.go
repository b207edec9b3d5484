package bm25

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"

	"reask/schemas"
)

const (
	batchBytes  = 1 << 16 // of passages that a core takes at a time
	maxPassages = math.MaxInt32
)

// Build indexes each passage's title and text, and writes the index. The same passages in the same order give the
// same bytes. It holds the ids and the compressed postings in memory, and no text beyond a few batches for each core.
func Build(ctx context.Context, passages iter.Seq2[schemas.Passage, error], out io.Writer) error {
	b := builder{vocabulary: vocabulary{numbers: map[string]uint32{}}}
	cores := runtime.GOMAXPROCS(0)
	toCount := make(chan *batch, 4*cores)
	toMerge := make(chan *batch, 8*cores) // in the corpus's order
	var workers sync.WaitGroup
	for range cores {
		workers.Go(func() {
			c := counter{analyzer: newAnalyzer(b.vocabulary.number)}
			for next := range toCount {
				c.count(next)
			}
		})
	}
	workers.Go(func() {
		for next := range toMerge {
			b.merge(next)
		}
	})
	err := b.eachBatch(ctx, passages, func(next *batch) {
		toMerge <- next
		toCount <- next
	})
	close(toCount)
	close(toMerge)
	workers.Wait()
	if err != nil {
		return err
	}

	var c contents
	workers.Go(func() { c.terms, c.postings = b.sortTerms() })
	c.ids, c.passages, err = b.sortPassages()
	workers.Wait()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return c.write(out)
}

type builder struct {
	vocabulary vocabulary
	ids        []string  // by passage
	lengths    []uint32  // by passage
	encoders   []encoder // by the vocabulary's numbers
}

// batch is a run of passages on its way through the builder.
type batch struct {
	passages    []schemas.Passage
	counted     chan struct{} // closed once the fields below are set
	frequencies []frequency   // of one passage after another
	ends        []int         // of each passage's frequencies
}

type frequency struct{ term, count uint32 }

func (b *builder) eachBatch(ctx context.Context, passages iter.Seq2[schemas.Passage, error], send func(*batch)) error {
	var pending []schemas.Passage
	size := 0
	flush := func() {
		send(&batch{passages: pending, counted: make(chan struct{})})
		pending, size = make([]schemas.Passage, 0, len(pending)), 0
	}
	for passage, err := range passages {
		switch {
		case err != nil:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case passage.ID == "":
			return fmt.Errorf("passage %d has no id; give each passage its own", len(b.ids)+1)
		case len(b.ids) == maxPassages:
			return errors.New("the corpus has too many passages for one index; search it with OpenSearch")
		}
		b.ids = append(b.ids, strings.Clone(passage.ID)) // it may share its memory with the text
		pending = append(pending, passage)
		size += len(passage.ID) + len(passage.Title) + len(passage.Text)
		if size >= batchBytes {
			flush()
		}
	}
	if len(b.ids) == 0 {
		return errors.New("the corpus has no passages; name one that has some")
	}
	flush()
	return nil
}

// vocabulary numbers terms from 1, in whichever order the cores meet them. No such number reaches the file.
type vocabulary struct {
	mutex   sync.Mutex
	numbers map[string]uint32
}

func (v *vocabulary) number(stem string) uint32 {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	number := v.numbers[stem]
	if number == 0 {
		number = uint32(len(v.numbers) + 1)
		v.numbers[stem] = number
	}
	return number
}

// counter counts terms on one core.
type counter struct {
	analyzer    *analyzer[uint32]
	terms       []uint32
	counts      []uint32 // by term; all 0 between passages
	frequencies []frequency
}

func (c *counter) count(next *batch) {
	c.frequencies = c.frequencies[:0]
	for _, passage := range next.passages {
		c.terms = c.analyzer.appendTerms(c.terms[:0], passage.Title)
		c.terms = c.analyzer.appendTerms(c.terms, passage.Text)
		for _, term := range c.terms {
			c.counts = reach(c.counts, term)
			c.counts[term]++
		}
		for _, term := range c.terms {
			if c.counts[term] > 0 {
				c.frequencies = append(c.frequencies, frequency{term, c.counts[term]})
				c.counts[term] = 0
			}
		}
		next.ends = append(next.ends, len(c.frequencies))
	}
	next.frequencies = slices.Clone(c.frequencies)
	close(next.counted)
}

// reach lengthens a slice with zero values until it has an index.
func reach[Item any](items []Item, index uint32) []Item {
	if int(index) < len(items) {
		return items
	}
	return append(items, make([]Item, int(index)+1-len(items))...)
}

func (b *builder) merge(next *batch) {
	<-next.counted
	start := 0
	for _, end := range next.ends {
		passage := uint32(len(b.lengths))
		var length uint32
		for _, f := range next.frequencies[start:end] {
			b.encoders = reach(b.encoders, f.term)
			b.encoders[f.term].add(passage, f.count)
			length += f.count
		}
		b.lengths = append(b.lengths, length)
		start = end
	}
}

// numbered is a term or an id with the number that it had before sorting.
type numbered struct {
	text   string
	number uint32
}

func sortByText(items []numbered) {
	slices.SortFunc(items, func(a, b numbered) int { return strings.Compare(a.text, b.text) })
}

func (b *builder) sortTerms() (terms []string, postings [][]byte) {
	sorted := make([]numbered, 0, len(b.vocabulary.numbers))
	for term, number := range b.vocabulary.numbers {
		sorted = append(sorted, numbered{term, number})
	}
	sortByText(sorted)
	terms = make([]string, len(sorted))
	postings = make([][]byte, len(sorted))
	for place, term := range sorted {
		terms[place] = term.text
		postings[place] = b.encoders[term.number].finish()
	}
	return terms, postings
}

func (b *builder) sortPassages() (ids []string, passages []byte, err error) {
	sorted := make([]numbered, len(b.ids))
	for passage, id := range b.ids {
		sorted[passage] = numbered{id, uint32(passage)}
	}
	sortByText(sorted)
	ids = make([]string, len(sorted))
	passages = make([]byte, passageBytes*len(sorted))
	for place, id := range sorted {
		if place > 0 && id.text == ids[place-1] {
			other := sorted[place-1].number
			return nil, nil, fmt.Errorf("passages %d and %d both have the id %q; give each passage its own",
				min(id.number, other)+1, max(id.number, other)+1, id.text)
		}
		ids[place] = id.text
		entry := passages[passageBytes*int(id.number):]
		endian.PutUint32(entry, b.lengths[id.number])
		endian.PutUint32(entry[4:], uint32(place))
	}
	return ids, passages, nil
}
