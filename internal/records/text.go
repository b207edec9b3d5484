package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"reask/internal/store"
)

// cursor moves through a text and holds at most two records' worth of it, so
// that a fault is found without the whole file in memory.
type cursor struct {
	in     io.Reader
	buffer bytes.Buffer // from the cursor on
	line   int          // that the cursor is on, from 1
	ended  bool         // the buffer has all the rest

	started     bool
	bareReturns bool // lines end in a carriage return alone
}

func newCursor(in io.Reader) *cursor {
	// Nop leaves bad bytes for the validator; a UTF-8 decoder would replace them.
	decoded := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	return &cursor{in: transform.NewReader(decoded, encoding.UTF8Validator), line: 1}
}

// ahead returns the text from the cursor on. The text is longer than maxRecordBytes unless the file ends sooner.
func (c *cursor) ahead() ([]byte, error) {
	if !c.ended && c.buffer.Len() <= maxRecordBytes {
		if err := c.fill(); err != nil {
			return nil, err
		}
	}
	text := c.buffer.Bytes()
	return text[:min(len(text), maxRecordBytes+1)], nil
}

func (c *cursor) fill() error {
	_, err := io.CopyN(&c.buffer, c.in, int64(2*maxRecordBytes-c.buffer.Len()))
	text := c.buffer.Bytes()
	if !c.started {
		c.started, c.bareReturns = true, hasBareReturns(text)
		if bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0 { // UTF-16 without its mark
			text, err = nil, encoding.ErrInvalidUTF8
		}
	}
	if c.bareReturns {
		copy(text, bytes.ReplaceAll(text, []byte("\r"), []byte("\n")))
	}
	switch {
	case errors.Is(err, io.EOF):
		c.ended = true
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return c.errorAt(len(text), errors.New("not valid UTF-8; save the file as UTF-8"))
	case err != nil:
		return cannotUnpack(err)
	}
	return nil
}

// hasBareReturns goes by the end of the first line, since Excel for the Mac breaks lines within a cell by a line feed.
func hasBareReturns(text []byte) bool {
	first, _, found := bytes.Cut(text, []byte("\n"))
	return !found || bytes.Contains(bytes.Trim(first, "\r"), []byte("\r"))
}

func (c *cursor) skip(count int) { c.line += bytes.Count(c.buffer.Next(count), []byte("\n")) }

// after skips these characters, and gives what is then ahead.
func (c *cursor) after(characters string) ([]byte, error) {
	text, err := c.ahead()
	if err != nil {
		return nil, err
	}
	skipped := len(text) - len(bytes.TrimLeft(text, characters))
	if skipped > maxRecordBytes {
		return nil, c.errorAt(0, errLargeRecord)
	}
	c.skip(skipped)
	return c.ahead()
}

// eachLine visits the lines that are not empty, without their endings.
func (c *cursor) eachLine(visit func(line []byte) error) error {
	for {
		text, err := c.after("\r\n")
		if err != nil || len(text) == 0 {
			return err
		}
		line, _, _ := bytes.Cut(text, []byte("\n"))
		err = checkRecord(line, '\t')
		if err == nil {
			err = visit(bytes.TrimRight(line, "\r"))
		}
		if err != nil {
			return c.errorAt(0, err)
		}
		c.skip(len(line))
	}
}

// errorAt names the line of a byte that lies this far ahead.
func (c *cursor) errorAt(offset int, err error) error {
	return fmt.Errorf("line %d: %w", c.line+bytes.Count(c.buffer.Bytes()[:offset], []byte("\n")), explain(err))
}

// ReadText reads a plain text file.
func ReadText(path string) (string, error) {
	in, err := store.Open(path)
	if err != nil {
		return "", err
	}
	defer in.Close()
	text, err := newCursor(in).ahead()
	if err == nil && len(text) > maxRecordBytes {
		err = errors.New("the file is over 32 MB; shorten it")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return string(text), nil
}
