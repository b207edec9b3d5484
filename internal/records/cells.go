package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file undoes what spreadsheets and data frames do to a value on its way into a file.

// Scalar is text that may also be written as a number, as ids and years are.
type Scalar string

// UnmarshalJSON reads 7, 7.0 and "7" alike: data frames turn whole numbers into floats.
func (s *Scalar) UnmarshalJSON(value []byte) error {
	if value[0] == '-' || '0' <= value[0] && value[0] <= '9' {
		*s = Scalar(bytes.TrimSuffix(value, []byte(".0")))
		return nil
	}
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 { // as most passages are, and they are most of a file
		*s = Scalar(value[1 : len(value)-1])
		return nil
	}
	return json.Unmarshal(value, (*string)(s))
}

// TextOf returns the text of a valid JSON string, number or boolean. The text is empty for null and for no value. A
// list or an object is no text.
func TextOf(value json.RawMessage) (text string, isText bool) {
	if value == nil {
		return "", true
	}
	if value[0] == 't' || value[0] == 'f' {
		return string(value), true
	}
	var read Scalar
	err := read.UnmarshalJSON(value)
	return string(read), err == nil
}

var (
	wholeFloat = regexp.MustCompile(`^(-?\d+)\.0+$`)
	roundedID  = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)
)

// WholeNumber makes "7.0" into "7", and leaves any other text.
func WholeNumber(text string) string {
	if !strings.HasSuffix(text, "0") {
		return text
	}
	return wholeFloat.ReplaceAllString(text, "$1")
}

// PlainID applies WholeNumber to each part of an id, so that "7.0#1" becomes "7#1".
func PlainID(id string) string {
	parts := strings.Split(id, "#")
	for i, part := range parts {
		parts[i] = WholeNumber(part)
	}
	return strings.Join(parts, "#")
}

// missingMarks is what R, pandas, databases and Excel write for a value that is not there.
var missingMarks = []string{
	"NA", "<NA>", "N/A", "#N/A", "NaN", "nan", "NULL", "null", `\N`,
	"#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!",
}

// IsFilled reports whether a text holds anything but white space.
func IsFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// CheckID refuses an id that a spreadsheet has rounded, such as 1.23457E+17.
func CheckID(id string) error {
	if !roundedID.MatchString(id) {
		return nil
	}
	return fmt.Errorf("a spreadsheet has rounded the id to %s; export it again, with the ids formatted as text", id)
}

// ParseID reads the id of a dialogue or a turn. It spells the id as PlainID does, and refuses a rounded id.
func ParseID(text string) (string, error) { return PlainID(text), CheckID(text) }

// IsMark reports whether a text is some program's mark for a missing value, such as NA.
// Python's "None" does not count, since it may be an answer.
func IsMark(text string) bool { return slices.Contains(missingMarks, text) }

// IsMissing reports whether a text is empty, "None", or another mark for a missing value.
func IsMissing(text string) bool { return text == "" || text == "None" || IsMark(text) }

// Unmarked returns a cell's text, or nothing if the cell holds "None" or another mark for a missing value.
// It counts such cells.
func (r *Reader) Unmarked(text string, c Column) string {
	mark := strings.TrimSpace(text)
	if mark == "" || !IsMissing(mark) {
		return text
	}
	r.Count(fmt.Sprintf("cells of %s hold %s, and are read as empty", c, mark))
	return ""
}
