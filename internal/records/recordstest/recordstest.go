// Package recordstest makes files in the binary formats, for tests.
package recordstest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

// Parquet returns the content of a Parquet file with these rows.
func Parquet[Row any](t testing.TB, rows ...Row) string {
	var out bytes.Buffer
	if err := parquet.Write(&out, rows); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Gzip returns a text packed with gzip.
func Gzip(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Workbook saves a workbook with these rows on each sheet, and returns its path. All sheets have the merged ranges.
func Workbook(t *testing.T, sheets map[string][][]any, merged ...string) string {
	book := excelize.NewFile()
	day, err := book.NewStyle(&excelize.Style{NumFmt: 14})
	for sheet, rows := range sheets {
		_, sheetErr := book.NewSheet(sheet)
		err = cmp.Or(err, sheetErr)
		for i, row := range rows {
			err = cmp.Or(err, book.SetSheetRow(sheet, fmt.Sprint("A", i+1), &row))
			if len(row) == 0 {
				continue
			}
			_, isDay := row[len(row)-1].(time.Time)
			if isDay {
				name, _ := excelize.CoordinatesToCellName(len(row), i+1)
				err = cmp.Or(err, book.SetCellStyle(sheet, name, name, day))
			}
		}
		for _, cells := range merged {
			from, to, _ := strings.Cut(cells, ":")
			err = cmp.Or(err, book.MergeCell(sheet, from, to))
		}
	}
	path := filepath.Join(t.TempDir(), "book.xlsx")
	if err := cmp.Or(err, book.SaveAs(path)); err != nil {
		t.Fatal(err)
	}
	return path
}
