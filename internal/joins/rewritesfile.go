package joins

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/schemas"
)

// AddFile takes in a data set in any format, or else records of a turn's "id" and
// "rewrite", as reask rewrite writes them, or BEIR's queries.
func (r *Rewrites) AddFile(f records.File) (records.Findings, error) {
	file := newReader(f, datasets.RewriteColumn)
	data := datasets.NewBuilder(file, func(dialogue schemas.Dialogue) error {
		r.Add(dialogue)
		return nil
	})
	var add records.Visitor
	err := file.Each(func(rec records.Record) error {
		if add == nil {
			add = r.chooseFormat(file, data, rec)
		}
		return add(rec)
	})
	if err == nil && !data.IsEmpty() {
		err = data.Complete()
	}
	return file.Findings(), err
}

// chooseFormat returns the function that takes in a file's records, given the first of them.
func (r *Rewrites) chooseFormat(file *records.Reader, data *datasets.Builder, first records.Record) records.Visitor {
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
func (r *Rewrites) addRecord(file *records.Reader, rec records.Record, from records.Column) error {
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

	added := newEntry(Given{Rewrite: rewrite}, question, "")
	cause := schemas.Fallback(fallback)
	if slices.Contains(schemas.FallbackCauses, cause) {
		added.Fallback = cause
	}
	for e := range r.entriesOf(id) {
		if e.contradicts(added) {
			return fmt.Errorf("the turn %q has two rewrites; keep one", id)
		}
	}
	r.add(id, added)
	return nil
}

// speakerMark begins each line of MTRAG's queries. Left in, it would be searched for.
var speakerMark = regexp.MustCompile(`(?m)^\|(user|agent)\|: ?`)
