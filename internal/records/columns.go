package records

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Column is what a column of a table, or a key of a user's own JSON, means.
type Column string

// TimeColumn is the column of times. A workbook's cells in it are read as they are stored, and not as they are shown.
const TimeColumn Column = "time"

// Columns maps reask's names for columns to a user's own, as in {"question": "Frage"}.
type Columns map[string]string

// CheckFound returns an error if the user has named a column that none of the files has.
func (c Columns) CheckFound(files ...Findings) error {
	for _, ours := range slices.Sorted(maps.Keys(c)) {
		if !slices.ContainsFunc(files, func(f Findings) bool { return slices.Contains(f.Mapped, PlainName(c[ours])) }) {
			return fmt.Errorf("the data has no column %q to read as %s; correct the name", c[ours], ours)
		}
	}
	return nil
}

// Has reports whether the user has given this plain name to some column.
func (c Columns) Has(plain string) bool {
	for _, theirs := range c {
		if PlainName(theirs) == plain {
			return true
		}
	}
	return false
}

// PlainName returns a name in lower case and without punctuation, so that "Dialogue ID" and "dialogue_id" are one name.
// A name without letters or digits, such as "#", stays as it is.
func PlainName(name string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	if plain == "" {
		return strings.TrimSpace(name)
	}
	return plain
}

// ColumnOf returns the column that a name stands for in this file. It is empty for an unknown name.
func (r *Reader) ColumnOf(name string) Column {
	plain := PlainName(name)
	for meant, names := range r.Names {
		if slices.Contains(names, plain) {
			return meant
		}
	}
	return ""
}

// countColumns counts the names that stand for a known column.
func (r *Reader) countColumns(names []string) (count int) {
	for _, name := range names {
		if r.ColumnOf(name) != "" {
			count++
		}
	}
	return count
}

// NotFilled returns the error for a cell that must not be empty.
func NotFilled(c Column) error { return fmt.Errorf("%q is empty; fill it in", c) }
