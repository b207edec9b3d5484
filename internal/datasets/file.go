package datasets

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"reask/internal/store"
)

// jsonSpace is the white space that JSON allows between values.
const jsonSpace = " \t\r\n"

// jsonFile is the text of a file that starts as a JSON object or list does.
type jsonFile struct {
	name string // for messages; with the member, if it came from an archive
	text []byte // valid UTF-8
}

// load reads a file, or a member of a zip archive.
func load(path string, split Split) (jsonFile, error) {
	name, member := SplitMember(path)
	content, err := store.Read(name)
	if err != nil {
		return jsonFile{}, err
	}
	if member != "" || isZip(content) {
		if member, content, err = unzip(name, content, member, split); err != nil {
			return jsonFile{}, fmt.Errorf("%s: %w", name, err)
		}
		name += "#" + member
	}

	// Nop leaves bad bytes for the check below; a UTF-8 decoder would replace them.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return jsonFile{}, fmt.Errorf("%s: %w; save the file as UTF-8", name, err)
	}
	file := jsonFile{name, text}
	switch start := bytes.TrimLeft(text, jsonSpace); {
	case len(start) == 0:
		return jsonFile{}, fmt.Errorf("%s: the file is empty", name)
	case start[0] != '{' && start[0] != '[':
		return jsonFile{}, fmt.Errorf("%s: line %d: starts with %.20q, which is not JSON; give JSON, JSON Lines or a zip archive of them",
			name, file.line(len(text)-len(start)), start)
	case !utf8.Valid(text):
		return jsonFile{}, fmt.Errorf("%s: line %d: not valid UTF-8; save the file as UTF-8", name, file.line(validPrefix(text)))
	}
	return file, nil
}

// line is the number, from 1, of the line that holds a byte.
func (f jsonFile) line(offset int) int {
	return 1 + bytes.Count(f.text[:offset], []byte("\n"))
}

// validPrefix is the number of bytes before the first that is not UTF-8.
func validPrefix(text []byte) int {
	for offset := 0; ; {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size <= 1 {
			return offset
		}
		offset += size
	}
}
