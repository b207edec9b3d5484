package ranking

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	gzipMagic     = "\x1f\x8b"
	byteOrderMark = "\ufeff"
	maxLineBytes  = 1 << 20
)

// place is where a row was read.
type place struct {
	path     string
	line     int  // from 1
	isRecord bool // line counts the records of a form that has no lines
}

func (p place) String() string { return p.path + ": " + p.within() }

func (p place) within() string {
	if p.isRecord {
		return fmt.Sprint("record ", p.line)
	}
	return fmt.Sprint("line ", p.line)
}

// eachLine visits the lines of a file's text.
func eachLine(path string, text io.Reader, visit func(line string, at place) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(scanLines)
	at := place{path: path, line: 1}
	for ; lines.Scan() && lines.Err() == nil; at.line++ { // after an error, Scan still gives half a line
		line := strings.TrimPrefix(lines.Text(), byteOrderMark) // joined files keep their marks
		if !isText(line) {
			return fmt.Errorf("%s: this is not UTF-8 text; save the file as TSV in UTF-8", at)
		}
		if err := visit(line, at); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s: the line is over 1 MB; put each row on a line of its own", at)
	}
	if lines.Err() != nil {
		return cannotRead(path, lines.Err())
	}
	return nil
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

func cannotRead(path string, err error) error {
	return fmt.Errorf("%s: cannot read it: %w; if the file was cut short, fetch it again", path, err)
}

// unpack gives the content of a file, which may be in gzip, and its start. Text with a byte order mark becomes UTF-8.
func unpack(file io.Reader) (content io.Reader, start []byte, err error) {
	unpacked, err := gunzip(file)
	if err != nil {
		return nil, nil, err
	}
	// Nop leaves bad bytes to be found; a UTF-8 decoder would replace them.
	in := bufio.NewReaderSize(transform.NewReader(unpacked, unicode.BOMOverride(transform.Nop)), startBytes)
	start, err = in.Peek(startBytes)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return in, start, err
}

func gunzip(file io.Reader) (io.Reader, error) {
	in := bufio.NewReader(file)
	start, err := in.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) == gzipMagic {
		return gzip.NewReader(in)
	}
	return in, nil
}

// scanLines is bufio.ScanLines that also ends a line at a carriage return alone.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	if end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}
