package datasets

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const separators = ",;\t|"

// eachInTable reads CSV or TSV. The header shows the separator.
func (r *reading) eachInTable(text *cursor, visit visitor) error {
	ahead, err := text.after("\r\n")
	if err != nil {
		return err
	}
	header, separator, start, end := r.findHeader(ahead)
	if header == nil {
		first, _, _ := bytes.Cut(bytes.TrimLeft(ahead, jsonSpace), []byte("\n"))
		header, separator = r.impliedHeader(first)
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
		cells := splitLine(line, separator)
		if len(cells) != len(header) { // two quotes that were text took in a tab
			cells = strings.Split(string(line), "\t")
		}
		return t.add(cells)
	})
}

// findHeader also gives the offsets of the header's line. The header is nil if there is none.
func (r *reading) findHeader(text []byte) (header []string, separator rune, start, end int) {
	lines := 0
	for line := range bytes.Lines(text) {
		lines++
		if lines > titleRows || len(line) > maxTextBytes {
			break
		}
		for _, separator := range separators {
			cells := splitLine(line, separator)
			if r.isHeader(cells) {
				return cells, separator, start, start + len(line)
			}
		}
		start += len(line)
	}
	return nil, 0, 0, 0
}

// headerlessPassage is an id with a digit, which a column's name seldom has, then a tab and a text.
var headerlessPassage = regexp.MustCompile(`^\S*\d\S*\t[^\t]*$`)

// impliedHeader is that of a file of rewrites or predictions whose first line is an id,
// perhaps a turn's number, and a text; of a corpus such as MS MARCO's; or of a bare log. It is nil for any other.
func (r *reading) impliedHeader(first []byte) (header []string, separator rune) {
	if r.isCorpus && headerlessPassage.Match(first) && len(r.Columns) == 0 {
		r.remarks = append(r.remarks, "there is no header, so the two columns are read as id and text")
		return []string{string(idColumn), string(textColumn)}, '\t'
	}
	if r.isCorpus || len(first) > maxTextBytes {
		return nil, 0
	}
	if r.joined == "" {
		return r.headerOfMessages(first)
	}
	for _, separator := range "\t,;|" { // a text may hold any but the first
		cells := splitLine(first, separator)
		if len(cells) == 2 && !strings.Contains(strings.TrimSpace(cells[0]), " ") {
			return []string{string(idColumn), string(r.joined)}, separator
		}
		if len(cells) != 3 {
			continue
		}
		_, err := strconv.Atoi(cells[1])
		if err == nil {
			return []string{string(dialogueColumn), string(turnColumn), string(r.joined)}, separator
		}
	}
	return nil, 0
}

// headerOfMessages accepts a first line whose only known column is that of a log's messages.
func (r *reading) headerOfMessages(first []byte) (header []string, separator rune) {
	for _, separator := range separators {
		cells := splitLine(first, separator)
		if slices.ContainsFunc(cells, func(name string) bool { return r.columnOf(name) == messagesColumn }) {
			return cells, separator
		}
	}
	return nil, 0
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

// splitLine reads a row that is one line. If its quotes are not CSV's, they are text.
func splitLine(line []byte, separator rune) []string {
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
