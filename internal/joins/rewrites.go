package joins

import (
	"hash/maphash"
	"iter"
	"strings"

	"reask/internal/metrics"
	"reask/internal/records"
	"reask/schemas"
)

// Rewrites holds rewrites that were made elsewhere, by turn id. Two files may both number their dialogues from 1, so an
// id can have several rewrites. There may be millions, so it keeps only a hash of each text that it merely compares.
type Rewrites struct {
	entries        []entry
	first          map[uint64]int // the place of each id's first entry, by the id's hash
	lowestID       string
	marksFallbacks bool
}

// Given is a rewrite that was made elsewhere.
type Given struct {
	Rewrite  string
	Fallback schemas.Fallback // as reask rewrite marks it
}

// entry is a rewrite, with the question and the passage that it was made for. An empty rewrite is never used, but its
// id shows how the file numbers the turns.
type entry struct {
	Given
	question, passage uint64 // hashes, or 0 where the source names none
	next              int    // the place of the id's next entry, or 0
}

var textSeed = maphash.MakeSeed()

func hashOf(text string) uint64 {
	if text == "" {
		return 0
	}
	return maphash.String(textSeed, text)
}

func newEntry(given Given, question, passage string) entry {
	e := entry{Given: given, passage: hashOf(passage)}
	if question != "" {
		e.question = metrics.CopyHash(question)
	}
	return e
}

// entriesOf yields an id's entries in the order in which they were added.
func (r *Rewrites) entriesOf(plainID string) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		place, more := r.first[hashOf(plainID)]
		for more && yield(&r.entries[place]) {
			place = r.entries[place].next
			more = place != 0
		}
	}
}

// add passes over an entry that the id has already.
func (r *Rewrites) add(plainID string, added entry) {
	var last *entry
	for last = range r.entriesOf(plainID) {
		if last.Given == added.Given && last.question == added.question && last.passage == added.passage {
			return
		}
	}
	if r.first == nil {
		r.first = map[uint64]int{}
	}
	if last == nil {
		r.first[hashOf(plainID)] = len(r.entries)
	} else {
		last.next = len(r.entries)
	}
	added.Rewrite = strings.Clone(added.Rewrite) // so that its dialogue can be freed
	r.entries = append(r.entries, added)
	r.marksFallbacks = r.marksFallbacks || added.Fallback != ""
	if added.Rewrite != "" && (r.lowestID == "" || plainID < r.lowestID) {
		r.lowestID = plainID
	}
}

// Add takes in the rewrites that a dialogue carries.
func (r *Rewrites) Add(dialogue schemas.Dialogue) {
	for _, turn := range dialogue {
		if strings.TrimSpace(turn.Rewrite) != "" {
			r.add(records.PlainID(turn.ID), newEntry(Given{Rewrite: turn.Rewrite}, turn.Question, turn.Passage))
		}
	}
}

// Of returns a turn's rewrite, and whether it has one. A rewrite that has the turn's id does not count if it was made
// for another question or passage.
func (r *Rewrites) Of(turn schemas.Turn) (Given, bool) {
	e := r.entryOf(turn)
	if e == nil {
		return Given{}, false
	}
	return e.Given, true
}

// GoesByID reports whether a turn has a rewrite that does not say which question it is for.
func (r *Rewrites) GoesByID(turn schemas.Turn) bool {
	e := r.entryOf(turn)
	return e != nil && e.question == 0
}

func (r *Rewrites) entryOf(turn schemas.Turn) *entry {
	for _, id := range turn.IDs() {
		for e := range r.entriesOf(records.PlainID(id)) {
			if e.Rewrite != "" && e.fits(turn) {
				return e
			}
		}
	}
	return nil
}

func (e *entry) fits(turn schemas.Turn) bool {
	sameQuestion := e.question == 0 || e.question == metrics.CopyHash(turn.Question)
	return sameQuestion && (e.passage == 0 || turn.Passage == "" || e.passage == hashOf(turn.Passage))
}

func (e *entry) contradicts(other entry) bool {
	sameQuestion := e.question == 0 || other.question == 0 || e.question == other.question
	return sameQuestion && e.Rewrite != "" && other.Rewrite != "" && e.Rewrite != other.Rewrite
}

// FirstID returns the lowest id that has a rewrite. It is empty if there are no rewrites.
func (r *Rewrites) FirstID() string { return r.lowestID }

// CheckNumbering refuses rewrites that may count the turns otherwise than these dialogues do.
func (r *Rewrites) CheckNumbering(dialogues iter.Seq[schemas.Dialogue]) error {
	return checkNumbering(dialogues, func(id string, turn schemas.Turn) bool {
		for e := range r.entriesOf(records.PlainID(id)) {
			if e.fits(turn) {
				return true
			}
		}
		return false
	})
}

// MarksFallbacks reports whether any rewrite is marked as a fallback, which shows that a model was asked for every
// rewrite.
func (r *Rewrites) MarksFallbacks() bool { return r.marksFallbacks }
