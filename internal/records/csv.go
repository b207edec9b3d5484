package records

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
)

// Separators has the characters that may separate the cells of a table.
const Separators = ",;\t|"

// eachInTable reads CSV or TSV. The header shows the separator.
func (r *Reader) eachInTable(text *cursor, visit Visitor) error {
	ahead, err := text.after("\r\n")
	if err != nil {
		return err
	}
	header, separator, start, end := r.findHeader(ahead)
	if header == nil {
		first, _, _ := bytes.Cut(bytes.TrimLeft(ahead, jsonSpace), []byte("\n"))
		if r.ImpliedHeader != nil {
			header, separator = r.ImpliedHeader(first)
		}
		if header == nil {
			return text.errorAt(0, r.noHeader(string(bytes.TrimSpace(first))))
		}
	}
	t, err := r.newTable(header, visit)
	if err != nil {
		return text.errorAt(start, err)
	}
	isPlain := separator == '\t' && hasRowOnEachLine(ahead[end:], len(header), len(ahead) > maxRecordBytes)
	text.skip(end)
	if !isPlain {
		return eachQuotedRow(text, separator, t.add)
	}
	return text.eachLine(func(line []byte) error {
		cells := SplitLine(line, separator)
		if len(cells) != len(header) { // two quotes that were text took in a tab
			cells = strings.Split(string(line), "\t")
		}
		return t.add(cells)
	})
}

// findHeader returns a table's header, its separator and the offsets of its line. The header is nil if there is none.
func (r *Reader) findHeader(text []byte) (header []string, separator rune, start, end int) {
	lines := 0
	for line := range bytes.Lines(text) {
		lines++
		if lines > titleRows || len(line) > MaxTextBytes {
			break
		}
		for _, separator := range Separators {
			cells := SplitLine(line, separator)
			if r.isHeader(cells) {
				return cells, separator, start, start + len(line)
			}
		}
		start += len(line)
	}
	return nil, 0, 0, 0
}

// buffers saves each row the buffer that package csv would make for it.
var buffers = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

// readRow reads the row that a text starts with, and gives its length.
func readRow(text []byte, separator rune, lazyQuotes bool) (cells []string, length int, err error) {
	buffer := buffers.Get().(*bufio.Reader)
	defer buffers.Put(buffer)
	buffer.Reset(bytes.NewReader(text))
	reader := csv.NewReader(buffer)
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	reader.LazyQuotes = lazyQuotes
	cells, err = reader.Read()
	return cells, int(reader.InputOffset()), err
}

// SplitLine returns the cells of a row that is one line. Quotes that do not follow CSV's rules are kept as text.
func SplitLine(line []byte, separator rune) []string {
	cells, _, err := readRow(line, separator, false)
	if err != nil {
		return strings.Split(strings.TrimRight(string(line), "\r\n"), string(separator))
	}
	return cells
}

func eachQuotedRow(text *cursor, separator rune, visit func(cells []string) error) error {
	for {
		ahead, err := text.after("\r\n")
		if err != nil || len(ahead) == 0 {
			return err
		}
		cells, length, err := quotedRow(ahead, separator)
		if err == nil {
			err = visit(cells)
		}
		if err != nil {
			return text.errorAt(0, err)
		}
		text.skip(length)
	}
}

func quotedRow(text []byte, separator rune) (cells []string, length int, err error) {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	if err := checkRecord(line, byte(separator)); err != nil {
		return nil, 0, err
	}
	cells, length, err = readRow(text, separator, false)
	if errors.Is(err, csv.ErrBareQuote) { // as in: a 5" disk
		cells, length, err = readRow(text, separator, true)
		if slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
			err = csv.ErrQuote // it may have swallowed rows
		}
	}
	switch {
	case length > maxRecordBytes:
		return nil, 0, errLargeRecord
	case errors.Is(err, io.EOF):
		return nil, length, nil
	case errors.Is(err, csv.ErrQuote):
		return nil, 0, errors.New(`a cell's quotes do not pair up; ` +
			`put it between quotes, and write each quote inside it twice, as ""`)
	}
	return cells, length, err
}

// hasRowOnEachLine is true of TSV as most programs write it, in which a quote means nothing.
func hasRowOnEachLine(text []byte, columns int, isCut bool) bool {
	if isCut {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	for line := range bytes.Lines(text) {
		if bytes.Count(line, []byte("\t")) != columns-1 && len(bytes.TrimSpace(line)) > 0 {
			return false
		}
	}
	return true
}
