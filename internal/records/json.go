package records

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonSpace is the white space that JSON allows between values.
const jsonSpace = " \t\r\n"

// Record is one value of a file, in JSON. Its text is valid only until the visitor returns.
type Record struct {
	Text []byte
	Flat bool // it is a table's row, so every value is text
}

// Visitor takes in one record. Its error ends the reading.
type Visitor func(Record) error

// Decode unmarshals the record with encoding/json.
func (r Record) Decode(into any) error { return json.Unmarshal(r.Text, into) }

// value encodes a Go value as JSON, and visits it as a record.
func (visit Visitor) value(value any, flat bool) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return visit(Record{text, flat})
}

// eachInJSON visits the items of a list, those of an object's "data" list, or
// else a series of objects, as in JSON Lines.
func (r *Reader) eachInJSON(text *cursor, visit Visitor) error {
	ahead, err := text.ahead()
	if err != nil {
		return err
	}
	start, header := findList(ahead)
	if start == 0 {
		return r.eachInSeries(text, visit)
	}
	r.BeforeList = slices.Clone(ahead[:start])
	text.skip(start)
	if header != nil {
		visit = withHeader(header, visit)
	}
	return r.eachInList(text, visit)
}

// findList gives the offset just inside the list of records, or 0 if there is none. Broken JSON
// has none, and is reported when it is decoded. The header is pandas' "columns", if that came first.
func findList(text []byte) (start int, header []string) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	token, err := decoder.Token()
	if token == json.Delim('[') {
		return int(decoder.InputOffset()), nil
	}
	for err == nil && decoder.More() {
		token, _ = decoder.Token()
		key, _ := token.(string)
		var value json.RawMessage
		switch strings.ToLower(key) {
		case "passage", "turns", "question": // a user's dialogue, whose other keys are the user's affair
			return 0, nil
		case "data":
			token, _ = decoder.Token()
			if token != json.Delim('[') {
				return 0, nil
			}
			return int(decoder.InputOffset()), header
		}
		err = decoder.Decode(&value)
		if key == "messages" && bytes.HasPrefix(value, []byte("[{")) { // a log, whose other keys are likewise
			return 0, nil
		}
		if key == "columns" && json.Unmarshal(value, &header) != nil {
			header = nil
		}
	}
	return 0, nil
}

// Scanner finds the parts of a JSON text without copying them, several times as fast as encoding/json.
type Scanner struct {
	jsontext.Decoder
	text bytes.Buffer
}

// Reset starts the scanner on a new text.
func (s *Scanner) Reset(text []byte) {
	s.text = *bytes.NewBuffer(text)
	s.Decoder.Reset(&s.text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// firstValue gives the JSON value that a text starts with.
func (s *Scanner) firstValue(text []byte) (json.RawMessage, error) {
	s.Reset(text)
	found, scanErr := s.ReadValue()
	if scanErr == nil {
		return json.RawMessage(found), checkRecord(found, ',')
	}

	// Faults are explained in the terms of encoding/json.
	var value json.RawMessage
	err := json.NewDecoder(bytes.NewReader(text)).Decode(&value)
	if errors.Is(err, io.ErrUnexpectedEOF) && len(text) > maxRecordBytes {
		return nil, errLargeRecord
	}
	if err != nil {
		return nil, err
	}
	return value, checkRecord(value, ',')
}

func (r *Reader) eachInSeries(text *cursor, visit Visitor) error {
	for first := true; ; first = false {
		ahead, err := text.after(jsonSpace)
		if err != nil || len(ahead) == 0 {
			return err
		}
		value, err := r.scanner.firstValue(ahead)
		switch {
		case err != nil:
		case first && len(bytes.TrimLeft(ahead[len(value):], jsonSpace)) == 0:
			err = r.eachInObject(value, visit)
		default:
			err = visit(Record{Text: value})
		}
		if err != nil {
			return text.errorAt(0, err)
		}
		text.skip(len(value))
	}
}

func (r *Reader) eachInList(text *cursor, visit Visitor) error {
	for number := 1; ; number++ {
		ahead, err := text.after(jsonSpace)
		if err != nil {
			return err
		}
		if number == 1 && bytes.HasPrefix(ahead, []byte("]")) {
			return r.closeList(text, ahead)
		}
		value, err := r.scanner.firstValue(ahead)
		if isSyntaxError(err) {
			return text.errorAt(syntaxOffset(err, len(ahead)), err)
		}
		if err == nil {
			err = visit(Record{Text: value})
		}
		if err != nil {
			return fmt.Errorf("line %d, record %d: %w", text.line, number, explain(err))
		}

		text.skip(len(value))
		ahead, err = text.after(jsonSpace)
		if err != nil {
			return err
		}
		if !bytes.HasPrefix(ahead, []byte(",")) {
			return r.closeList(text, ahead)
		}
		text.skip(1)
	}
}

// closeList checks that what follows the last record ends the file properly. It
// parses that text behind a stand-in for what was already read.
func (r *Reader) closeList(text *cursor, rest []byte) error {
	r.AfterList = slices.Clone(rest)
	opening := `{"data":[{}`
	if bytes.TrimLeft(r.BeforeList, jsonSpace)[0] == '[' {
		opening = "[{}"
	}
	// The added space tells a fault in the last byte from a file that ends too soon.
	err := json.Unmarshal(slices.Concat([]byte(opening), rest, []byte(" ")), new(json.RawMessage))
	offset := syntaxOffset(err, 0) - len(opening)
	switch {
	case err == nil && len(rest) <= maxRecordBytes:
		return nil
	case err != nil && offset < len(rest):
		return text.errorAt(offset, err)
	case len(rest) > maxRecordBytes:
		return text.errorAt(0, errLargeRecord)
	}
	return text.errorAt(len(rest), io.ErrUnexpectedEOF)
}

// syntaxOffset returns the offset of the byte that a syntax error is about. For any other error it returns end.
func syntaxOffset(err error, end int) int {
	syntax, found := errors.AsType[*json.SyntaxError](err)
	if found {
		return max(0, int(syntax.Offset)-1)
	}
	return end
}

func isSyntaxError(err error) bool {
	_, found := errors.AsType[*json.SyntaxError](err)
	return found || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// explain puts the errors of encoding/json in terms of the file, not of Go.
func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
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

// EachMember visits the keys of the object that a decoder is at. The visitor must read each key's value.
func EachMember(decoder *jsontext.Decoder, visit func(key string) error) error {
	opening, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if opening.Kind() != '{' {
		return errors.New("another value stands where a JSON object belongs")
	}
	for {
		key, err := decoder.ReadToken()
		if err != nil || key.Kind() == '}' {
			return err
		}
		if err := visit(key.String()); err != nil {
			return err
		}
	}
}
