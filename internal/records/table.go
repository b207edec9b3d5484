package records

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// titleRows is how far down a header may stand.
const titleRows = 50

// table makes records of the rows of a CSV file or a sheet.
type table struct {
	*Reader
	header []string
	needed int // cells that a row must have; some programs leave out its empty last ones
	empty  int // rows in a row
	visit  Visitor
}

// isHeader reports whether a row names two known columns, or one beside the HeaderHint. The rows above a header are a
// title.
func (r *Reader) isHeader(cells []string) bool {
	count := r.countColumns(cells)
	isHint := func(name string) bool { return PlainName(name) == r.HeaderHint }
	return count >= 2 || count == 1 && r.HeaderHint != "" && slices.ContainsFunc(cells, isHint)
}

func (r *Reader) newTable(header []string, visit Visitor) (*table, error) {
	t := &table{Reader: r, header: header, visit: visit}
	seen := map[string]bool{}
	for i, name := range header {
		meant := r.ColumnOf(name)
		if meant == "" {
			continue
		}
		if seen[PlainName(name)] {
			return nil, fmt.Errorf("the column %q comes twice; rename one", name)
		}
		seen[PlainName(name)] = true
		if !slices.Contains(r.Optional, meant) {
			t.needed = i + 1
		}
	}
	return t, nil
}

func (t *table) add(cells []string) error {
	// Files that were joined repeat their header.
	if !slices.ContainsFunc(cells, IsFilled) || slices.EqualFunc(cells, t.header, strings.EqualFold) {
		t.empty++
		if t.empty > maxEmptyRows {
			return errors.New("over a million rows are empty; remove them")
		}
		return nil
	}
	t.empty = 0
	if len(cells) > len(t.header) && slices.ContainsFunc(cells[len(t.header):], IsFilled) {
		return fmt.Errorf("the row has %d cells and the header %d; put quotes around a cell that holds the separator",
			len(cells), len(t.header))
	}
	if len(cells) < t.needed { // it may as well have been cut short
		last := strings.TrimSpace(t.header[t.needed-1])
		return fmt.Errorf("the row ends before its %q; complete it, or remove it", last)
	}

	row := map[string]string{}
	for i, name := range t.header {
		name = strings.TrimSpace(name)
		if name == "" && i == 0 {
			continue // the row numbers of R and pandas
		}
		if name == "" {
			name = fmt.Sprint("column ", i+1)
		}
		row[name] = ""
		if i < len(cells) {
			row[name] = strings.TrimSpace(cells[i])
		}
	}
	return t.visit.value(row, true)
}

// noHeader explains a file or a sheet that starts with this row, and has no header.
func (r *Reader) noHeader(first string) error {
	return fmt.Errorf("starts with %.80q, which is neither JSON nor a header that reask knows; %s", first, r.Advice)
}

const labelPrefix = "__label__"

// eachInFastText reads a file that has a text on each line, after its label.
func eachInFastText(text *cursor, visit Visitor) error {
	return text.eachLine(func(line []byte) error {
		whole := strings.TrimSpace(string(line))
		if whole == "" {
			return nil
		}
		rest := strings.TrimLeftFunc(whole, func(r rune) bool { return !unicode.IsSpace(r) })
		label, labelled := strings.CutPrefix(strings.TrimSuffix(whole, rest), labelPrefix)
		rest = strings.TrimSpace(rest)
		if !labelled || strings.HasPrefix(rest, labelPrefix) {
			return errors.New("a line needs one label, and then its text, as in: __label__1 a dull book")
		}
		return visit.value(map[string]string{"label": label, "text": rest}, true)
	})
}
