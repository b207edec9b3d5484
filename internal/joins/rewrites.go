package joins

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/records"
	"reask/schemas"
)

// Rewrites holds rewrites that were made elsewhere, by turn id. Two files may both number their dialogues from 1, so an
// id can have several rewrites.
type Rewrites map[string][]Given

// Given is a rewrite, with the question and the passage that it was made for if its source names them. An empty Rewrite
// is never used, but its id shows how the file numbers the turns.
type Given struct {
	Rewrite, Question, Passage string
	Fallback                   schemas.Fallback // as reask rewrite marks it
}

// Add takes in the rewrites that dialogues carry.
func (r Rewrites) Add(dialogues []schemas.Dialogue) {
	for _, dialogue := range dialogues {
		for _, turn := range dialogue {
			if strings.TrimSpace(turn.Rewrite) != "" {
				id := records.PlainID(turn.ID)
				r[id] = append(r[id], Given{Rewrite: turn.Rewrite, Question: turn.Question, Passage: turn.Passage})
			}
		}
	}
}

// Of returns a turn's rewrite, and whether it has one. A rewrite that has the turn's id does not count if it was made
// for another question or passage.
func (r Rewrites) Of(turn schemas.Turn) (Given, bool) {
	for _, id := range turn.IDs() {
		for _, given := range r[records.PlainID(id)] {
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

// FirstID returns the lowest id that has a rewrite. It is empty if there are no rewrites.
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
		return slices.ContainsFunc(r[records.PlainID(id)], func(g Given) bool { return g.fits(turn) })
	})
}

// MarksFallbacks reports whether any rewrite is marked as a fallback, which shows that a model was asked for every
// rewrite.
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
func (r Rewrites) AddFile(f records.File) (records.Findings, error) {
	file := newReader(f, datasets.RewriteColumn)
	data := datasets.NewBuilder(file)
	var add records.Visitor
	err := file.Each(func(rec records.Record) error {
		if add == nil {
			add = r.chooseFormat(file, data, rec)
		}
		return add(rec)
	})
	if err == nil && !data.IsEmpty() {
		var dialogues []schemas.Dialogue
		dialogues, err = data.Complete()
		r.Add(dialogues)
	}
	return file.Findings(), err
}

// chooseFormat returns the function that takes in a file's records, given the first of them.
func (r Rewrites) chooseFormat(file *records.Reader, data *datasets.Builder, first records.Record) records.Visitor {
	row, _ := file.DecodeRow(first) // the chosen function reports a record that is no row
	isDataSet, hasFixedKeys := datasets.Recognises(file.File, first)
	listsRewrites := row.Has(datasets.RewriteColumn) && row.Has(datasets.IDColumn) && row.ByName["passage"] == nil
	if isDataSet && (hasFixedKeys || !listsRewrites) {
		return data.Add
	}
	from := datasets.RewriteColumn
	if !row.Has(from) && row.NameOf(datasets.TextColumn) == "text" { // as in BEIR's queries
		from = datasets.TextColumn
	}
	return func(rec records.Record) error { return r.addRecord(file, rec, from) }
}

// addRecord takes in a record that has its rewrite in the given column.
func (r Rewrites) addRecord(file *records.Reader, rec records.Record, from records.Column) error {
	row, err := file.DecodeRow(rec)
	if err != nil {
		return err
	}
	id, idErr := joinedID(row)
	question, questionErr := row.Text(datasets.QuestionColumn)
	rewrite, rewriteErr := row.Text(from)
	if from == datasets.TextColumn && speakerMark.MatchString(rewrite) {
		rewrite = speakerMark.ReplaceAllString(rewrite, "")
		file.Count(`queries have marks such as "|user|:", which are removed`)
	}
	fallback, fallbackErr := row.Text(datasets.FallbackColumn)
	err = cmp.Or(idErr, questionErr, rewriteErr, fallbackErr)
	switch {
	case err != nil:
		return err
	case id == "" || !row.Has(from):
		return errors.New(`not a rewrite; write a line a turn, as {"id": "d1#2", "question": "...", "rewrite": "..."}`)
	case len(rewrite) > records.MaxTextBytes:
		return fmt.Errorf("the rewrite of %.40q is over 100 kB; shorten it", id)
	case !records.IsFilled(rewrite):
		rewrite = "" // the question stands, and is counted with those that have no line
	case rewrite != question:
		rewrite = file.Unmarked(rewrite, datasets.RewriteColumn)
	}
	row.Finish("")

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

// speakerMark begins each line of MTRAG's queries. Left in, it would be searched for.
var speakerMark = regexp.MustCompile(`(?m)^\|(user|agent)\|: ?`)

func (g Given) contradicts(other Given) bool {
	sameQuestion := g.Question == "" || other.Question == "" || metrics.Copied(g.Question, other.Question)
	return sameQuestion && g.Rewrite != "" && other.Rewrite != "" && g.Rewrite != other.Rewrite
}
