package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Row is a JSON object, whose values are found by what their keys mean.
type Row struct {
	ByName map[string]json.RawMessage // the values, by the plain names of their keys

	reader *Reader
	values map[string]json.RawMessage // by key
	taken  map[string]bool            // the plain names that were read
}

// DecodeRow returns a record as a row. It refuses a record that is no JSON object.
func (r *Reader) DecodeRow(rec Record) (Row, error) {
	decoded := Row{reader: r, ByName: map[string]json.RawMessage{}, taken: map[string]bool{}}
	if !bytes.HasPrefix(bytes.TrimLeft(rec.Text, jsonSpace), []byte("{")) {
		return decoded, rec.Decode(&decoded.values) // which explains what the record is instead
	}
	// A record is valid JSON already, so gjson need not check it again as encoding/json would.
	decoded.values = map[string]json.RawMessage{}
	for key, value := range gjson.ParseBytes(rec.Text).ForEach {
		decoded.values[key.Str] = json.RawMessage(value.Raw)
	}
	for _, key := range slices.Sorted(maps.Keys(decoded.values)) {
		decoded.ByName[r.PlainOf(key)] = decoded.values[key]
	}
	return decoded, nil
}

// PlainOf returns the PlainName of a key. It remembers the result, since every row repeats its keys.
func (r *Reader) PlainOf(key string) string {
	plain, known := r.plain[key]
	if !known {
		key = strings.Clone(key) // or it would keep its whole record in memory
		plain = PlainName(key)
		r.plain[key] = plain
	}
	return plain
}

// NameOf returns the plain name under which the row has a column. It is empty if the row lacks the column.
func (r Row) NameOf(c Column) string {
	for _, name := range r.reader.Names[c] {
		if r.ByName[name] != nil {
			return name
		}
	}
	return ""
}

// Has reports whether the row has a column, even an empty one.
func (r Row) Has(c Column) bool { return r.NameOf(c) != "" }

// Holds reports whether the JSON of a column's value starts with this byte, such as a bracket.
func (r Row) Holds(c Column, bracket byte) bool {
	return r.Has(c) && r.ByName[r.NameOf(c)][0] == bracket
}

// IsMapped reports whether the row has a key that the user has named in File.Columns.
func (r Row) IsMapped() bool {
	for name := range r.ByName {
		if r.reader.Columns.Has(name) {
			return true
		}
	}
	return false
}

// Take gives a column's value, which then counts as used. It is nil if the row has no such column.
func (r Row) Take(c Column) json.RawMessage {
	name := r.NameOf(c)
	if name == "" {
		return nil
	}
	r.taken[name] = true
	switch {
	case r.reader.Columns.Has(name):
		r.reader.Mapped[name] = true
	case slices.Contains(r.reader.Guesses[c], name):
		r.reader.guessed[c] = name
	}
	return r.ByName[name]
}

// TakeIfNamed keeps a column that the user has named, and that is not needed, from being reported as missing.
func (r Row) TakeIfNamed(c Column) {
	if r.reader.Columns.Has(r.NameOf(c)) {
		r.Take(c)
	}
}

// Text reads a column that holds text, a number or nothing.
func (r Row) Text(c Column) (string, error) {
	text, isText := TextOf(r.Take(c))
	if !isText {
		return "", NotText(string(c))
	}
	return text, nil
}

// NotText returns the error for a column that holds something other than text.
func NotText(name string) error {
	return fmt.Errorf("%q holds a list, an object or bytes that are not UTF-8 where text belongs", name)
}

// TakeKey gives the value of the first of these plain names that is not null, which then counts as used.
func (r Row) TakeKey(names ...string) json.RawMessage {
	for _, name := range names {
		value := r.ByName[name]
		if value != nil && string(value) != "null" {
			r.taken[name] = true
			return value
		}
	}
	return nil
}

// KeyText returns the first text that is not empty under these plain names, and counts its key as used. A list or an
// object stays unused.
func (r Row) KeyText(names ...string) string {
	for _, name := range names {
		text, isText := TextOf(r.ByName[name])
		if isText && IsFilled(text) {
			r.taken[name] = true
			return strings.TrimSpace(text)
		}
	}
	return ""
}

// Ignore keeps these keys, which are separated by spaces, from being reported as unused.
func (r Row) Ignore(keys string) {
	for key := range strings.FieldsSeq(keys) {
		r.taken[r.reader.PlainOf(key)] = true
	}
}

// Finish reports the keys that hold something and were not taken as unused, each after the prefix.
func (r Row) Finish(prefix string) {
	for key, value := range r.values {
		if !r.taken[r.reader.PlainOf(key)] && !isEmpty(value) {
			r.reader.LeaveUnused(prefix + key)
		}
	}
}

// At returns the value at a path, or nil. A path begins with the plain name of a key, and goes on as a path of gjson's.
// It may lead into an object that a table's cell holds as text.
func (r Row) At(path string) json.RawMessage {
	name, rest, nested := strings.Cut(path, ".")
	value := r.ByName[name]
	if value == nil || !nested {
		return value
	}
	if bytes.HasPrefix(value, []byte(`"{`)) && name != "content" { // what a user typed stays text
		text, _ := TextOf(value)
		value = JSONInCell(text)
	}
	if len(value) == 0 || value[0] != '{' && value[0] != '[' {
		return nil
	}
	found := gjson.GetBytes(value, rest)
	if !found.Exists() {
		return nil
	}
	return json.RawMessage(found.Raw)
}

// TakePath counts the column in which a path begins as used.
func (r Row) TakePath(path string) {
	name, _, _ := strings.Cut(path, ".")
	r.taken[name] = true
}

// Keys lists the row's keys as the file spells them, in sorted order.
func (r Row) Keys() []string { return slices.Sorted(maps.Keys(r.values)) }

// Cell tells Row.Texts where to put a column's text.
type Cell struct {
	from Column
	to   *string
}

// Into returns the cell that puts this column's text into a variable.
func (c Column) Into(text *string) Cell { return Cell{c, text} }

// Texts reads several columns, without the space around them.
func (r Row) Texts(cells ...Cell) error {
	for _, cell := range cells {
		text, err := r.Text(cell.from)
		if err != nil {
			return err
		}
		*cell.to = strings.TrimSpace(text)
	}
	return nil
}

// HasUnused reports whether the row holds something under a key that was not taken.
func (r Row) HasUnused() bool {
	for name, value := range r.ByName {
		if !r.taken[name] && !isEmpty(value) {
			return true
		}
	}
	return false
}

func isEmpty(value json.RawMessage) bool { return string(value) == `""` || string(value) == "null" }
