package datasets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// A data frame, or a map from ids to texts, is one JSON object that stands for a whole table.

// entry is a key of an object with its value, or the place of a list's item.
type entry struct {
	key   string
	value json.RawMessage
}

// entriesOf keeps the order of a valid object or list. It gives none for any other value.
func entriesOf(value json.RawMessage) (entries []entry) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	opening, _ := decoder.Token()
	_, nests := opening.(json.Delim)
	if !nests {
		return nil
	}
	for decoder.More() {
		next := entry{key: strconv.Itoa(len(entries))}
		if opening == json.Delim('{') {
			key, _ := decoder.Token()
			next.key, _ = key.(string)
		}
		if decoder.Decode(&next.value) != nil {
			return nil
		}
		entries = append(entries, next)
	}
	return entries
}

func keysOf(entries []entry) []string {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.key
	}
	return keys
}

// allStartWith reports whether every value starts with one of these characters.
func allStartWith(entries []entry, characters string) bool {
	isOther := func(e entry) bool { return !bytes.ContainsAny(e.value[:1], characters) }
	return len(entries) > 0 && !slices.ContainsFunc(entries, isOther)
}

// eachInObject visits the rows of a file's only value if that is a table, and else the value itself.
func (r *reading) eachInObject(value json.RawMessage, visit visitor) error {
	entries := entriesOf(value)
	keys := keysOf(entries)
	var rows []entry
	switch {
	case allStartWith(entries, "{[") && r.isHeader(keys):
		rows = rowsOfColumns(entries)
	case r.countColumns(keys) > 0:
	case r.isChatStore(value):
		rows = conversationsInStore(value)
	case allStartWith(entries, "{") && r.isHeader(keysOf(entriesOf(entries[0].value))):
		rows = entries
	case r.joined != "" && allStartWith(entries, `"-0123456789n`):
		for _, e := range entries {
			row, _ := json.Marshal(map[column]any{idColumn: e.key, r.joined: e.value}) // its parts are valid
			rows = append(rows, entry{e.key, row})
		}
	}
	if rows == nil {
		return visit(record{text: value})
	}
	for _, row := range rows {
		if err := visit(record{text: row.value}); err != nil {
			return fmt.Errorf("entry %.40q: %w", row.key, explain(err))
		}
	}
	return nil
}

// rowsOfColumns reads pandas' default layout, and an object of lists. It is nil unless all columns have the same rows.
func rowsOfColumns(columns []entry) []entry {
	rows := entriesOf(columns[0].value)
	values := make([]map[string]json.RawMessage, len(rows))
	for i := range values {
		values[i] = map[string]json.RawMessage{}
	}
	for _, c := range columns {
		cells := entriesOf(c.value)
		if !slices.Equal(keysOf(cells), keysOf(rows)) {
			return nil
		}
		for i, cell := range cells {
			values[i][c.key] = cell.value
		}
	}
	for i := range rows {
		rows[i].value, _ = json.Marshal(values[i]) // its parts are valid
	}
	return rows
}

// withHeader reads the rows of pandas' "split" layout, which are lists.
func withHeader(header []string, visit visitor) visitor {
	return func(rec record) error {
		var cells []json.RawMessage
		if rec.decode(&cells) != nil || len(cells) != len(header) {
			return visit(rec)
		}
		row := map[string]json.RawMessage{}
		for i, name := range header {
			row[name] = cells[i]
		}
		return visit.value(row, false)
	}
}
