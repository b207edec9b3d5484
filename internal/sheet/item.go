// Package sheet writes a pool as a table for people to grade, and reads their grades back.
//
// A spreadsheet turns ids into dates and numbers, and saves in any code page. So each row has one cell of plain
// ASCII, its item, that says what the row is. Only that cell and the grade are read.
package sheet

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"reask/schemas"
)

// itemMark begins every item.
const itemMark = "reask?"

// item is what a row is about.
type item struct {
	turn  string
	entry schemas.Pooled
	rows  int // that the turn has, so that a deleted row leaves it unfinished
}

func (i item) String() string {
	values := url.Values{
		"turn": {i.turn}, "passage": {i.entry.Passage}, "text": {i.entry.Content},
		"corpus": {strconv.FormatBool(i.entry.InCorpus)}, "rows": {strconv.Itoa(i.rows)},
	}
	return itemMark + values.Encode()
}

var errItem = errors.New("its item is not as reask label wrote it: undo any change to that column")

func parseItem(cell string) (i item, err error) {
	cell = strings.TrimSpace(cell)
	values, _ := url.ParseQuery(strings.TrimPrefix(cell, itemMark)) // any fault shows in the comparison below
	i.turn = values.Get("turn")
	i.entry = schemas.Pooled{Passage: values.Get("passage"), Content: values.Get("text"), Grade: schemas.Ungraded}
	i.entry.InCorpus, _ = strconv.ParseBool(values.Get("corpus"))
	i.rows, _ = strconv.Atoi(values.Get("rows"))
	if i.String() != cell || i.turn == "" || i.entry.Passage == "" || i.rows < 1 {
		return i, errItem
	}
	return i, nil
}
