package datasets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
)

// jsonSpace is the white space that JSON allows between values.
const jsonSpace = " \t\r\n"

// record is the next value in a file. A visitor decodes it exactly once.
type record struct {
	decoder *json.Decoder
	text    []byte // from the record's start on
	number  int    // from 1
}

func (r record) decode(into any) error { return r.decoder.Decode(into) }

// peek gives the record's values, and leaves it to be decoded.
func (r record) peek() (row, error) {
	return decodeRow(record{decoder: json.NewDecoder(&metered{text: r.text})})
}

// visitValue shows a visitor a record of a file that is not JSON.
func visitValue(visit func(record) error, value any, number int) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return visit(record{json.NewDecoder(&metered{text: text}), text, number})
}

// jsonFile starts as a JSON object or list does. Its records are the items of a list,
// those of an object's "data" list, or else a series of objects, as in JSON Lines.
type jsonFile struct{ textFile }

func (f jsonFile) eachRecord(visit func(record) error) error {
	in := &metered{text: f.text}
	decoder, inList := f.openList(in)
	for number := 1; decoder.More(); number++ {
		text := bytes.TrimLeft(f.text[decoder.InputOffset():], jsonSpace+",")
		in.from = len(f.text) - len(text)
		err := visit(record{decoder, text, number})
		if in.from = int(decoder.InputOffset()); err == nil {
			continue
		}
		line := f.line(len(f.text) - len(text))
		switch {
		case !inList:
			return fmt.Errorf("%s: line %d: %w", f.name, line, explain(err))
		case isSyntaxError(err):
			return f.syntaxError()
		}
		return fmt.Errorf("%s: line %d, record %d: %w", f.name, line, number, explain(err))
	}

	rest := bytes.TrimLeft(f.text[decoder.InputOffset():], jsonSpace)
	switch {
	case inList && !closesFile(f.text, rest):
		return f.syntaxError()
	case !inList && len(rest) > 0:
		return fmt.Errorf("%s: line %d: broken JSON: %q closes nothing", f.name, f.line(len(f.text)-len(rest)), rest[0])
	}
	return nil
}

// openList returns a decoder at the first record, and whether that is in a list.
// Broken JSON counts as no list, and is reported when the record is decoded.
func (f jsonFile) openList(in *metered) (*json.Decoder, bool) {
	decoder := json.NewDecoder(in)
	token, err := decoder.Token()
	if token == json.Delim('[') {
		return decoder, true
	}
	for err == nil && decoder.More() {
		token, err = decoder.Token()
		key, _ := token.(string)
		if strings.EqualFold(key, "passage") || strings.EqualFold(key, "turns") {
			break // a user's dialogue, whose other keys are the user's affair
		}
		if strings.EqualFold(key, "data") {
			if token, _ = decoder.Token(); token == json.Delim('[') {
				return decoder, true
			}
			break
		}
		if err == nil {
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	in.read = 0
	return json.NewDecoder(in), false
}

// closesFile reports whether what follows the last record ends the file
// properly. It checks that text behind a stand-in for what was already read.
func closesFile(text, rest []byte) bool {
	opening := `{"data":[`
	if bytes.TrimLeft(text, jsonSpace)[0] == '[' {
		opening = "["
	}
	return json.Valid(append([]byte(opening), rest...))
}

// syntaxError locates the fault in a file that should be one JSON value. The
// offsets in a Decoder's own errors leave out the tokens that it was asked for.
func (f jsonFile) syntaxError() error {
	err, offset := io.ErrUnexpectedEOF, len(f.text)
	// The added space tells a fault in the last byte from a file that ends too soon.
	whole := json.Unmarshal(append(f.text[:offset:offset], ' '), new(json.RawMessage))
	if syntax, found := errors.AsType[*json.SyntaxError](whole); found && int(syntax.Offset) <= offset {
		err, offset = syntax, int(syntax.Offset)
	}
	return f.errorAt(max(0, offset-1), err)
}

func isSyntaxError(err error) bool {
	_, found := errors.AsType[*json.SyntaxError](err)
	return found || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// explain puts the errors of encoding/json in terms of the file, not of Go.
func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON breaks off; if the file was cut short, fetch or write it again")
	}
	if isSyntaxError(err) {
		return fmt.Errorf("broken JSON: %w", err)
	}
	wrong, found := errors.AsType[*json.UnmarshalTypeError](err)
	if !found {
		return err
	}
	subject := "a record"
	if wrong.Field != "" {
		subject = fmt.Sprintf("%q", wrong.Field)
	}
	wanted := "an object"
	switch wrong.Type.Kind() {
	case reflect.String:
		wanted = "text"
	case reflect.Int:
		wanted = "a whole number"
	case reflect.Slice:
		wanted = "a list"
	}
	return fmt.Errorf("%s has a JSON %s where %s belongs", subject, wrong.Value, wanted)
}

// scalar is text that may also be written as a number, as ids and years are.
type scalar string

// UnmarshalJSON reads 7, 7.0 and "7" alike: data frames turn whole numbers into floats.
func (s *scalar) UnmarshalJSON(value []byte) error {
	if value[0] == '-' || '0' <= value[0] && value[0] <= '9' {
		*s = scalar(bytes.TrimSuffix(value, []byte(".0")))
		return nil
	}
	return json.Unmarshal(value, (*string)(s))
}
