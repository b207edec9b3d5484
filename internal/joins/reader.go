// Package joins matches what was made elsewhere to the turns of dialogues, by their ids: rewrites, predictions and
// judgements. It also writes predictions in each data set's official format.
package joins

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"reask/internal/datasets"
	"reask/internal/records"
)

// newReader returns a reader for a file that gives each turn a value in the joined column.
// Such a file may be a table without a header, or one JSON object from ids to values.
func newReader(f records.File, joined records.Column) *records.Reader {
	r := datasets.NewReader(f)
	r.Advice = fmt.Sprintf("a table needs the columns id and %s, or dialogue_id, turn and %[1]s", joined)
	r.HeaderHint = ""
	r.ImpliedHeader = func(first []byte) ([]string, rune) { return impliedHeader(first, joined) }
	conversationsIn := r.RowsInObject
	r.RowsInObject = func(object []records.Entry) []records.Entry {
		if records.AllStartWith(object, `"-0123456789n`) {
			return records.RowsByKey(object, datasets.IDColumn, joined)
		}
		return conversationsIn(object)
	}
	return r
}

// impliedHeader returns the header of a table whose first line is an id, perhaps a turn's number, and a text.
// It is nil for any other table.
func impliedHeader(first []byte, joined records.Column) (header []string, separator rune) {
	if len(first) > records.MaxTextBytes {
		return nil, 0
	}
	for _, separator := range "\t,;|" { // a text may hold any separator but the first
		cells := records.SplitLine(first, separator)
		if len(cells) == 2 && !strings.Contains(strings.TrimSpace(cells[0]), " ") {
			return []string{string(datasets.IDColumn), string(joined)}, separator
		}
		if len(cells) != 3 {
			continue
		}
		if _, err := strconv.Atoi(cells[1]); err == nil {
			return []string{string(datasets.DialogueColumn), string(datasets.TurnColumn), string(joined)}, separator
		}
	}
	return nil, 0
}

// joinedID reads which turn a row of rewrites or predictions is for. It is empty if the row does not say.
func joinedID(row records.Row) (string, error) {
	var id, dialogue, number string
	err := row.Texts(
		datasets.IDColumn.Into(&id), datasets.DialogueColumn.Into(&dialogue), datasets.TurnColumn.Into(&number),
	)
	if err != nil {
		return "", err
	}
	isWhole := strings.Contains(id, "#")
	// In CoQA's shape the id is the dialogue's, even with a #.
	isCoQA := row.NameOf(datasets.TurnColumn) == "turnid" && !row.Has(datasets.DialogueColumn)
	if number != "" && (isCoQA || !isWhole) {
		if dialogue == "" && id == "" {
			return "", nil
		}
		id = cmp.Or(dialogue, id) + "#" + number
	}
	return records.ParseID(id)
}
