package datasets

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// tableFile is CSV or TSV. Its header is the first line that names two columns that
// we know, which also shows the separator. What stands above that is a title.
type tableFile struct{ textFile }

const (
	separators = ",;\t|"
	titleLines = 50
)

func (f tableFile) eachRecord(visit func(record) error) error {
	header, separator, start, err := f.findHeader()
	if err != nil {
		return err
	}
	number := 0
	return f.eachRow(start, separator, len(header), func(cells []string) error {
		if !slices.ContainsFunc(cells, isFilled) || slices.EqualFunc(cells, header, strings.EqualFold) { // joined files repeat their header
			return nil
		}
		row, err := named(header, cells)
		if err != nil {
			return err
		}
		number++
		return visitValue(visit, row, number)
	})
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// findHeader also gives the offset of the line after it.
func (f tableFile) findHeader() (header []string, separator rune, next int, err error) {
	lines := 0
	for line := range bytes.Lines(f.text) {
		if lines, next = lines+1, next+len(line); lines > titleLines || len(line) > maxTextBytes {
			break
		}
		for _, separator := range separators {
			cells := splitLine(line, separator)
			known := slices.DeleteFunc(slices.Clone(cells), func(name string) bool { return !isColumn(name) })
			for i, name := range known {
				if slices.ContainsFunc(known[:i], func(other string) bool { return plainName(other) == plainName(name) }) {
					return nil, 0, 0, f.errorAt(next-len(line), fmt.Errorf("the column %q comes twice; rename one", name))
				}
			}
			if len(known) >= 2 {
				return cells, separator, next, nil
			}
		}
	}
	start := bytes.TrimLeft(f.text, jsonSpace)
	first, _, _ := bytes.Cut(start, []byte("\n"))
	return nil, 0, 0, f.errorAt(len(f.text)-len(start), fmt.Errorf("starts with %.40q, which is neither JSON nor a header that reask knows; "+
		"a table needs the columns dialogue_id, passage, question and answer, or else text and label", bytes.TrimSpace(first)))
}

func newCSV(in io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(in)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// splitLine reads a row that is one line. If its quotes are not CSV's, they are text.
func splitLine(line []byte, separator rune) []string {
	cells, err := newCSV(bytes.NewReader(line), separator).Read()
	if err != nil {
		return strings.Split(strings.TrimRight(string(line), "\r\n"), string(separator))
	}
	return cells
}

// eachRow visits the rows from an offset on.
func (f tableFile) eachRow(offset int, separator rune, columns int, visit func(cells []string) error) error {
	if separator == '\t' && f.hasRowOnEachLine(offset, columns) {
		for line := range bytes.Lines(f.text[offset:]) {
			cells := splitLine(line, separator)
			if len(cells) != columns { // two quotes that were text took in a tab
				cells = strings.Split(string(line), "\t")
			}
			if err := visit(cells); err != nil {
				return f.errorAt(offset, err)
			}
			offset += len(line)
		}
		return nil
	}

	for {
		offset = len(f.text) - len(bytes.TrimLeft(f.text[offset:], "\r\n"))
		reader := newCSV(&metered{text: f.text[offset:]}, separator)
		cells, err := reader.Read()
		if errors.Is(err, csv.ErrBareQuote) { // as in: a 5" disk
			reader = newCSV(&metered{text: f.text[offset:]}, separator)
			reader.LazyQuotes = true
			if cells, err = reader.Read(); err == nil && slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
				err = csv.ErrQuote // it may have swallowed rows
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, csv.ErrQuote):
			err = errors.New(`a cell's quotes do not pair up; put it between quotes, and write each quote inside it twice, as ""`)
		case err == nil:
			err = visit(cells)
		}
		if err != nil {
			return f.errorAt(offset, err)
		}
		offset += int(reader.InputOffset())
	}
}

// hasRowOnEachLine is true of TSV as most programs write it, in which a quote means nothing.
func (f tableFile) hasRowOnEachLine(offset, columns int) bool {
	for line := range bytes.Lines(f.text[offset:]) {
		if bytes.Count(line, []byte("\t")) != columns-1 && len(bytes.TrimSpace(line)) > 0 {
			return false
		}
	}
	return true
}

// named gives a row's cells by the names of their columns. Some programs leave out a row's empty
// last cells, but a row that lacks one that counts may as well have been cut short.
func named(header, cells []string) (map[string]string, error) {
	if len(cells) > len(header) && slices.ContainsFunc(cells[len(header):], isFilled) {
		return nil, fmt.Errorf("the row has %d cells and the header %d; put quotes around a cell that holds the separator", len(cells), len(header))
	}
	row := map[string]string{}
	for i, name := range header {
		switch name = strings.TrimSpace(name); {
		case !isColumn(name):
		case i < len(cells):
			row[name] = strings.TrimSpace(cells[i])
		case !slices.Contains([]string{"title", "rewrite"}, plainName(name)):
			return nil, fmt.Errorf("the row ends before its %q; complete it, or remove it", name)
		}
	}
	return row, nil
}

// fastTextFile has a text on each line, after its label.
type fastTextFile struct{ textFile }

const labelPrefix = "__label__"

func (f fastTextFile) eachRecord(visit func(record) error) error {
	offset, number := 0, 0
	for line := range bytes.Lines(f.text) {
		if words := strings.Fields(string(line)); len(words) > 0 {
			label, labelled := strings.CutPrefix(words[0], labelPrefix)
			text := strings.TrimSpace(strings.TrimSpace(string(line))[len(words[0]):])
			err := errors.New("a line needs one label, and then its text, as in: __label__1 a dull book")
			if number++; labelled && !strings.HasPrefix(text, labelPrefix) {
				err = visitValue(visit, map[string]string{"label": label, "text": text}, number)
			}
			if err != nil {
				return f.errorAt(offset, err)
			}
		}
		offset += len(line)
	}
	return nil
}
