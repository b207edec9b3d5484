package records

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

const workbookPart = "xl/workbook.xml"

// midnight is how a date shows when pandas has written it.
var midnight = regexp.MustCompile(`^(\d{4}-\d\d-\d\d) 0?0:00:00$`)

// eachInWorkbook reads the sheet that was asked for, the only one with a header, or the one that serves the split.
func (r *Reader) eachInWorkbook(file *io.SectionReader, archive *zip.Reader, sheet string, visit Visitor) (err error) {
	if err := checkWorkbook(archive); err != nil {
		return err
	}
	defer recoverAs(&err, damagedWorkbook)
	book, err := excelize.OpenReader(file, excelize.Options{
		UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes, ShortDatePattern: "yyyy-mm-dd",
	})
	if err != nil {
		return damagedWorkbook(err)
	}
	defer book.Close()
	sheet, err = r.chooseSheet(book, sheet)
	if err != nil {
		return err
	}
	r.Name += "#" + sheet
	merged, err := mergedCells(book, archive, sheet)
	if err != nil {
		return damagedWorkbook(err)
	}

	var t *table
	var above []string
	var times sheetTimes
	times.rows, err = book.Rows(sheet)
	if err != nil {
		return damagedWorkbook(err)
	}
	defer times.rows.Close()
	return eachSheetRow(book, sheet, func(number int, cells []string) (err error) {
		if t == nil {
			if r.isHeader(cells) {
				t, err = r.newTable(cells, visit)
				times.findColumns(r, cells)
			}
			return err
		}
		if len(cells) > len(t.header) {
			r.Count("rows have cells to the right of the header, which are unused")
		}
		row := make([]string, len(t.header)) // a sheet leaves out a row's empty last cells
		for i := range min(len(row), len(cells)) {
			row[i] = midnight.ReplaceAllString(cells[i], "$1")
		}
		if err := times.restore(row, number); err != nil {
			return damagedWorkbook(err)
		}
		if slices.ContainsFunc(row, IsFilled) {
			for i := range above {
				if merged.continues(i+1, number) {
					row[i] = above[i]
				}
			}
			above = row
		}
		return t.add(row)
	})
}

// sheetTimes reads the stored numbers of a sheet's times. What a cell shows may lack
// the seconds, and may not say which is the day and which the month.
type sheetTimes struct {
	rows    *excelize.Rows
	number  int // of the row that rows is at
	columns []int
}

func (s *sheetTimes) findColumns(r *Reader, header []string) {
	for i, name := range header {
		if r.ColumnOf(name) == TimeColumn {
			s.columns = append(s.columns, i)
		}
	}
}

// restore puts the stored times into the row with this number. A time of day without a date stays as it is shown.
func (s *sheetTimes) restore(row []string, number int) error {
	if len(s.columns) == 0 {
		return nil
	}
	for s.number < number && s.rows.Next() {
		s.number++
	}
	stored, err := s.rows.Columns(excelize.Options{RawCellValue: true})
	for _, i := range s.columns {
		if i >= len(stored) {
			break
		}
		days, notNumber := strconv.ParseFloat(stored[i], 64)
		if notNumber == nil && days >= 1 {
			row[i] = stored[i]
		}
	}
	return err
}

func damagedWorkbook(cause any) error {
	return fmt.Errorf("cannot read this workbook (%v); open it and save it again", cause)
}

// recoverAs makes an error of a panic, which is how libraries meet some damage. It must be deferred.
func recoverAs(err *error, damaged func(cause any) error) {
	cause := recover()
	if cause != nil {
		*err = damaged(cause)
	}
}

func (r *Reader) chooseSheet(book *excelize.File, named string) (string, error) {
	all := book.GetSheetList()
	if named != "" && !slices.Contains(all, named) {
		return "", fmt.Errorf("has no sheet %q; name one of %q", named, all)
	}
	var tables []string
	var first string
	for _, sheet := range all {
		visible, _ := book.GetSheetVisible(sheet)
		if sheet != named && (named != "" || !visible) {
			continue
		}
		top := topRows(book, sheet)
		if slices.ContainsFunc(top, r.isHeader) {
			tables = append(tables, sheet)
		} else if first == "" && len(top) > 0 {
			first = strings.Join(top[0], ",")
		}
	}
	switch {
	case len(tables) == 0:
		return "", r.noHeader(first)
	case named != "":
		return named, nil
	}
	return chooseMember(r.Name, tables, r.Split)
}

// topRows returns the rows near the top of a sheet that may be its header, without the empty rows.
func topRows(book *excelize.File, sheet string) (rows [][]string) {
	_ = eachSheetRow(book, sheet, func(number int, cells []string) error { // a sheet that cannot be read has none
		if number > titleRows {
			return io.EOF
		}
		if len(cells) > 0 {
			rows = append(rows, cells)
		}
		return nil
	})
	return rows
}

// eachSheetRow gives the cells as the sheet shows them.
func eachSheetRow(book *excelize.File, sheet string, visit func(number int, cells []string) error) error {
	rows, err := book.Rows(sheet)
	if err != nil {
		return damagedWorkbook(err)
	}
	defer rows.Close()
	for number := 1; rows.Next(); number++ {
		cells, err := rows.Columns()
		if err == nil {
			err = visit(number, cells)
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", number, err)
		}
	}
	return rows.Error()
}

// merges has the first and the last row of each merged range, in order, by its first column. All count from 1.
type merges map[int][][2]int

// continues reports whether a cell is merged with the one above it.
func (m merges) continues(column, row int) bool {
	ranges := m[column]
	after, _ := slices.BinarySearchFunc(ranges, row, func(rows [2]int, row int) int { return rows[0] - row })
	return after > 0 && row <= ranges[after-1][1]
}

// mergedCells reads the sheet's XML itself, since GetMergeCells would hold every cell in memory,
// the empty ones too. That also finds broken XML, at which the library's rows end in silence.
func mergedCells(book *excelize.File, archive *zip.Reader, sheet string) (merges, error) {
	var relationships struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := decodePart(archive, "xl/_rels/workbook.xml.rels", &relationships); err != nil {
		return nil, err
	}
	id := book.WorkBook.Sheets.Sheet[slices.Index(book.GetSheetList(), sheet)].ID
	var part string
	for _, relationship := range relationships.All {
		if relationship.ID == id {
			part = path.Join("xl", strings.TrimPrefix(relationship.Target, "/xl/"))
		}
	}
	var content struct {
		Merged []struct {
			Range string `xml:"ref,attr"`
		} `xml:"mergeCells>mergeCell"`
	}
	if err := decodePart(archive, part, &content); err != nil {
		return nil, err
	}

	merged := merges{}
	for _, cells := range content.Merged {
		from, to, _ := strings.Cut(cells.Range, ":")
		column, first, fromErr := excelize.CellNameToCoordinates(from)
		_, last, toErr := excelize.CellNameToCoordinates(to)
		if fromErr == nil && toErr == nil { // one cell is no range
			merged[column] = append(merged[column], [2]int{first, last})
		}
	}
	for _, ranges := range merged {
		slices.SortFunc(ranges, func(a, b [2]int) int { return a[0] - b[0] })
	}
	return merged, nil
}

func decodePart(archive *zip.Reader, name string, into any) error {
	in, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	return xml.NewDecoder(in).Decode(into)
}

// maxWorkbookElements bounds the memory, since an empty element of XML takes
// a few bytes in the file and two hundred once it is read. A cell has two to four.
const maxWorkbookElements = 3_000_000

var errLargeWorkbook = errors.New("the workbook is over 100 MB unpacked, or has about a million cells or more; " +
	"save the sheet as CSV")

// checkWorkbook measures a workbook before the library takes all of it into memory.
func checkWorkbook(archive *zip.Reader) error {
	var size uint64
	for _, part := range archive.File {
		size += min(part.UncompressedSize64, maxWorkbookBytes+1)
	}
	if size > maxWorkbookBytes {
		return errLargeWorkbook
	}
	var measured xmlMeasure
	for _, part := range archive.File {
		if path.Ext(part.Name) != ".xml" {
			continue
		}
		in, err := part.Open()
		if err == nil {
			_, err = io.Copy(&measured, in)
		}
		if err != nil {
			return cannotUnpack(err)
		}
	}
	switch {
	case measured.elements > maxWorkbookElements:
		return errLargeWorkbook
	case measured.longestText > 2*MaxPassageBytes: // XML escapes some characters
		return errors.New("a cell is over 1 MB; shorten it")
	}
	return nil
}

// xmlMeasure measures the XML that is written to it.
type xmlMeasure struct {
	elements, longestText int
	sinceTag              int // bytes since the last "<"
}

func (m *xmlMeasure) Write(text []byte) (int, error) {
	for _, b := range text {
		m.sinceTag++
		if m.sinceTag == 1 && b != '/' {
			m.elements++
		}
		m.longestText = max(m.longestText, m.sinceTag)
		if b == '<' {
			m.sinceTag = 0
		}
	}
	return len(text), nil
}
