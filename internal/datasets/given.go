package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"reask/internal/metrics"
	"reask/schemas"
)

// Rewrites holds rewrites that were made elsewhere, by turn id. Two files may
// both number from 1, so an id can have several.
type Rewrites map[string][]Given

// Given is a rewrite, with what its source says of the turn. That may be nothing.
// An empty rewrite is none, but shows how its file numbers the turns.
type Given struct {
	Rewrite, Question, Passage string
	Fallback                   schemas.Fallback // as reask rewrite marks it
}

// Add takes in the rewrites that dialogues carry.
func (r Rewrites) Add(dialogues []schemas.Dialogue) {
	for _, dialogue := range dialogues {
		for _, turn := range dialogue {
			if strings.TrimSpace(turn.Rewrite) != "" {
				id := plainID(turn.ID)
				r[id] = append(r[id], Given{Rewrite: turn.Rewrite, Question: turn.Question, Passage: turn.Passage})
			}
		}
	}
}

// Of finds a turn's rewrite. One that has its id, but was made for another
// question or passage, is not its rewrite.
func (r Rewrites) Of(turn schemas.Turn) (Given, bool) {
	for _, id := range turn.IDs() {
		for _, given := range r[plainID(id)] {
			if given.Rewrite != "" && given.fits(turn) {
				return given, true
			}
		}
	}
	return Given{}, false
}

func (g Given) fits(turn schemas.Turn) bool {
	sameQuestion := g.Question == "" || metrics.Copied(g.Question, turn.Question)
	return sameQuestion && (g.Passage == "" || turn.Passage == "" || g.Passage == turn.Passage)
}

// FirstID is the lowest id that has a rewrite, or empty if none has.
func (r Rewrites) FirstID() string {
	for _, id := range slices.Sorted(maps.Keys(r)) {
		if slices.ContainsFunc(r[id], func(g Given) bool { return g.Rewrite != "" }) {
			return id
		}
	}
	return ""
}

// CheckNumbering refuses rewrites that may count the turns otherwise than these dialogues do.
func (r Rewrites) CheckNumbering(dialogues []schemas.Dialogue) error {
	return checkNumbering(dialogues, func(id string, turn schemas.Turn) bool {
		return slices.ContainsFunc(r[plainID(id)], func(g Given) bool { return g.fits(turn) })
	})
}

// MarksFallbacks reports whether any rewrite is marked as one, and so whether a model was asked for them all.
func (r Rewrites) MarksFallbacks() bool {
	for _, all := range r {
		if slices.ContainsFunc(all, func(g Given) bool { return g.Fallback != "" }) {
			return true
		}
	}
	return false
}

// AddFile takes in a data set in any format, or else records of a turn's "id" and
// "rewrite", as reask rewrite writes them, or BEIR's queries.
func (r Rewrites) AddFile(f File) (Findings, error) {
	data := newBuilder(newReading(f))
	data.joined = rewriteColumn
	var add visitor
	err := data.eachRecord(func(rec record) error {
		if add == nil {
			data.hasQueries = data.isQuery(rec)
			add = func(rec record) error { return r.addRecord(data.reading, rec) }
			if data.holdsDialogues(rec) {
				add = data.addRecord
			}
		}
		return add(rec)
	})
	if err == nil && (data.dialogues != nil || data.log != nil) {
		var dialogues []schemas.Dialogue
		dialogues, err = data.complete()
		r.Add(dialogues)
	}
	return data.findings(), err
}

// holdsDialogues tells a data set from a list of rewrites, by its first record.
func (r *reading) holdsDialogues(first record) bool {
	format, err := newReading(r.File).recognise(first) // it may adopt names that a list of rewrites must not have
	if err != nil {
		return false
	}
	row, _ := r.decodeRow(first) // recognise has decoded it
	listsRewrites := format.keys == nil && row.has(rewriteColumn) && row.has(idColumn) && row.byName["passage"] == nil
	return !listsRewrites
}

func (r Rewrites) addRecord(file *reading, rec record) error {
	row, err := file.decodeRow(rec)
	if err != nil {
		return err
	}
	id, idErr := file.joinedID(row)
	question, questionErr := row.text(questionColumn)
	from := rewriteColumn
	if file.hasQueries {
		from = textColumn
	}
	rewrite, rewriteErr := row.text(from)
	if file.hasQueries && speakerMark.MatchString(rewrite) {
		rewrite = speakerMark.ReplaceAllString(rewrite, "")
		file.count(`queries have marks such as "|user|:", which are removed`)
	}
	fallback, fallbackErr := row.text(fallbackColumn)
	err = cmp.Or(idErr, questionErr, rewriteErr, fallbackErr)
	switch {
	case err != nil:
		return err
	case id == "" || !row.has(from):
		return errors.New(`not a rewrite; write a line a turn, as {"id": "d1#2", "question": "...", "rewrite": "..."}`)
	case len(rewrite) > maxTextBytes:
		return fmt.Errorf("the rewrite of %.40q is over 100 kB; shorten it", id)
	case !isFilled(rewrite):
		rewrite = "" // the question stands, and is counted with those that have no line
	case rewrite != question:
		rewrite = file.unmarked(rewrite, rewriteColumn)
	}
	row.finish("")

	given := Given{Rewrite: rewrite, Question: question}
	cause := schemas.Fallback(fallback)
	if slices.Contains(schemas.FallbackCauses, cause) {
		given.Fallback = cause
	}
	if slices.Contains(r[id], given) {
		return nil
	}
	if slices.ContainsFunc(r[id], given.contradicts) {
		return fmt.Errorf("the turn %q has two rewrites; keep one", id)
	}
	r[id] = append(r[id], given)
	return nil
}

// isQuery is true of a record of BEIR's queries, whose text is what is searched with.
func (r *reading) isQuery(rec record) bool {
	row, err := r.decodeRow(rec)
	return err == nil && !row.has(rewriteColumn) && row.nameOf(textColumn) == "text"
}

// speakerMark begins each line of MTRAG's queries. Left in, it would be searched for.
var speakerMark = regexp.MustCompile(`(?m)^\|(user|agent)\|: ?`)

func (g Given) contradicts(other Given) bool {
	sameQuestion := g.Question == "" || other.Question == "" || metrics.Copied(g.Question, other.Question)
	return sameQuestion && g.Rewrite != "" && other.Rewrite != "" && g.Rewrite != other.Rewrite
}
