package records

import (
	"archive/zip"
	"errors"
	"io"
	"path"
)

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
