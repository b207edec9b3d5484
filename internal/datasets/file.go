package datasets

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"reask/internal/store"
)

// source is a file of records. Whatever its kind, each record is seen as a JSON object.
type source interface {
	// eachRecord visits them in one pass, and adds the file and the place to the visitor's error.
	eachRecord(visit func(record) error) error
}

// textFile is a file with valid UTF-8.
type textFile struct {
	name string // for messages; with the member, if it came from an archive
	text []byte
}

// load reads a file, or a member of a zip archive. It also gives its name for messages.
func load(path string, split Split) (_ source, name string, err error) {
	name, member := SplitMember(path)
	if info, err := store.Stat(name); err == nil && info.Size > maxFileBytes {
		return nil, name, fmt.Errorf("%s: %w", name, errLargeFile)
	}
	content, err := store.Read(name)
	if err != nil {
		return nil, name, err
	}
	if member != "" || isZip(content) {
		if member, content, err = unzip(name, content, member, split); err != nil {
			return nil, name, fmt.Errorf("%s: %w", name, err)
		}
		name += "#" + member
	}
	if bytes.HasPrefix(content, []byte("\x1f\x8b")) {
		if content, err = unpack(gzip.NewReader(bytes.NewReader(content))); err != nil {
			return nil, name, fmt.Errorf("%s: %w", name, err)
		}
	}
	if bytes.HasPrefix(content, []byte("PAR1")) {
		return parquetFile{name, content}, name, nil
	}
	file, err := decode(name, content)
	if err != nil {
		return nil, name, err
	}
	switch start := bytes.TrimLeft(file.text, jsonSpace); {
	case len(start) == 0:
		return nil, name, fmt.Errorf("%s: the file is empty", name)
	case start[0] == '{' || start[0] == '[':
		return jsonFile{file}, name, nil
	case bytes.HasPrefix(start, []byte(labelPrefix)):
		return fastTextFile{file.withNewlines()}, name, nil
	}
	return tableFile{file.withNewlines()}, name, nil
}

// ReadText reads a plain text file.
func ReadText(path string) (string, error) {
	content, err := store.Read(path)
	if err != nil {
		return "", err
	}
	file, err := decode(path, content)
	return string(file.withNewlines().text), err
}

// unpack reads a compressed stream that has just been opened.
func unpack[Stream io.ReadCloser](stream Stream, err error) (content []byte, _ error) {
	if err == nil {
		defer func() { _ = stream.Close() }() // reading has checked it
		content, err = io.ReadAll(io.LimitReader(stream, maxFileBytes+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot unpack it: %w; if the file was cut short, fetch it again", err)
	case len(content) > maxFileBytes:
		return nil, errLargeFile
	}
	return content, nil
}

func decode(name string, content []byte) (textFile, error) {
	// Nop leaves bad bytes for the check below; a UTF-8 decoder would replace them.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return textFile{}, fmt.Errorf("%s: %w; save the file as UTF-8", name, err)
	}
	file := textFile{name, text}
	if !utf8.Valid(text) || bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0 {
		return file, fmt.Errorf("%s: line %d: not valid UTF-8; save the file as UTF-8", name, file.line(validPrefix(text)))
	}
	return file, nil
}

// withNewlines is for a file whose lines may end in a carriage return alone.
func (f textFile) withNewlines() textFile {
	if bytes.IndexByte(f.text, '\n') < 0 {
		f.text = bytes.ReplaceAll(f.text, []byte("\r"), []byte("\n"))
	}
	return f
}

// line is the number, from 1, of the line that holds a byte.
func (f textFile) line(offset int) int {
	return 1 + bytes.Count(f.text[:offset], []byte("\n"))
}

// errorAt names the line that holds a byte.
func (f textFile) errorAt(offset int, err error) error {
	return fmt.Errorf("%s: line %d: %w", f.name, f.line(offset), explain(err))
}

// validPrefix is the number of bytes before the first that is not text in UTF-8.
func validPrefix(text []byte) int {
	for offset := 0; ; {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size <= 1 || r == 0 {
			return offset
		}
		offset += size
	}
}
