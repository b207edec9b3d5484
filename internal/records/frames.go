package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// A data frame is one JSON object that stands for a whole table.

// Entry is a member of a JSON object, or an item of a JSON list. An item's key is its index.
type Entry struct {
	Key   string
	Value json.RawMessage
}

// EntriesOf returns the entries of a valid object or list in their order. It returns nil for any other value.
func EntriesOf(value json.RawMessage) (entries []Entry) {
	parsed := gjson.ParseBytes(value)
	if parsed.Type != gjson.JSON {
		return nil
	}
	for key, inner := range parsed.ForEach { // the key of a list's item is its index
		entries = append(entries, Entry{key.String(), json.RawMessage(inner.Raw)})
	}
	return entries
}

// KeysOf lists the keys of some entries.
func KeysOf(entries []Entry) []string {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.Key
	}
	return keys
}

// AllStartWith reports whether every value starts with one of these characters.
func AllStartWith(entries []Entry, characters string) bool {
	isOther := func(e Entry) bool { return !bytes.ContainsAny(e.Value[:1], characters) }
	return len(entries) > 0 && !slices.ContainsFunc(entries, isOther)
}

// eachInObject visits the rows of a file's only value if that is a table, and else the value itself.
func (r *Reader) eachInObject(value json.RawMessage, visit Visitor) error {
	entries := EntriesOf(value)
	keys := KeysOf(entries)
	var rows []Entry
	switch {
	case AllStartWith(entries, "{[") && r.isHeader(keys):
		rows = rowsOfColumns(entries)
	case r.countColumns(keys) > 0:
	case AllStartWith(entries, "{") && r.isHeader(KeysOf(EntriesOf(entries[0].Value))):
		rows = entries
	case r.RowsInObject != nil:
		rows = r.RowsInObject(entries)
	}
	if rows == nil {
		return visit(Record{Text: value})
	}
	for _, row := range rows {
		if err := visit(Record{Text: row.Value}); err != nil {
			return fmt.Errorf("entry %.40q: %w", row.Key, explain(err))
		}
	}
	return nil
}

// rowsOfColumns reads pandas' default layout, and an object of lists. It is nil unless all columns have the same rows.
func rowsOfColumns(columns []Entry) []Entry {
	rows := EntriesOf(columns[0].Value)
	values := make([]map[string]json.RawMessage, len(rows))
	for i := range values {
		values[i] = map[string]json.RawMessage{}
	}
	for _, c := range columns {
		cells := EntriesOf(c.Value)
		if !slices.Equal(KeysOf(cells), KeysOf(rows)) {
			return nil
		}
		for i, cell := range cells {
			values[i][c.Key] = cell.Value
		}
	}
	for i := range rows {
		rows[i].Value, _ = json.Marshal(values[i]) // its parts are valid
	}
	return rows
}

// withHeader reads the rows of pandas' "split" layout, which are lists.
func withHeader(header []string, visit Visitor) Visitor {
	return func(rec Record) error {
		var cells []json.RawMessage
		if rec.Decode(&cells) != nil || len(cells) != len(header) {
			return visit(rec)
		}
		row := map[string]json.RawMessage{}
		for i, name := range header {
			row[name] = cells[i]
		}
		return visit.value(row, false)
	}
}

// RowsByKey makes a row of each entry, with the entry's key in one column and its value in another.
func RowsByKey(entries []Entry, key, value Column) []Entry {
	rows := make([]Entry, len(entries))
	for i, e := range entries {
		row, _ := json.Marshal(map[Column]any{key: e.Key, value: e.Value}) // its parts are valid
		rows[i] = Entry{e.Key, row}
	}
	return rows
}
