package datasets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"reask/internal/metrics"
	"reask/schemas"
)

// This file undoes what spreadsheets and data frames do to a value on its way into a file.

// scalar is text that may also be written as a number, as ids and years are.
type scalar string

// UnmarshalJSON reads 7, 7.0 and "7" alike: data frames turn whole numbers into floats.
func (s *scalar) UnmarshalJSON(value []byte) error {
	if value[0] == '-' || '0' <= value[0] && value[0] <= '9' {
		*s = scalar(bytes.TrimSuffix(value, []byte(".0")))
		return nil
	}
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 { // as most passages are, and they are most of a file
		*s = scalar(value[1 : len(value)-1])
		return nil
	}
	return json.Unmarshal(value, (*string)(s))
}

// textOf reads valid JSON that is text, a number, true or false. It is empty for null and for no value.
func textOf(value json.RawMessage) (text string, isText bool) {
	if value == nil {
		return "", true
	}
	if value[0] == 't' || value[0] == 'f' {
		return string(value), true
	}
	var read scalar
	err := read.UnmarshalJSON(value)
	return string(read), err == nil
}

var (
	wholeFloat = regexp.MustCompile(`^(-?\d+)\.0+$`)
	roundedID  = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)
)

// wholeNumber makes "7.0" into "7", and leaves any other text.
func wholeNumber(text string) string {
	if !strings.HasSuffix(text, "0") {
		return text
	}
	return wholeFloat.ReplaceAllString(text, "$1")
}

// plainID is wholeNumber for each part of an id, such as "7.0#1".
func plainID(id string) string {
	parts := strings.Split(id, "#")
	for i, part := range parts {
		parts[i] = wholeNumber(part)
	}
	return strings.Join(parts, "#")
}

// id reads the id of a dialogue or a turn.
func (r *reading) id(text string) (string, error) {
	if roundedID.MatchString(text) {
		return "", isRounded(text)
	}
	id := plainID(text)
	if id != text {
		r.revise()
	}
	return id, nil
}

func isRounded(id string) error {
	return fmt.Errorf("a spreadsheet has rounded the id to %s; export it again, with the ids formatted as text", id)
}

// missingMarks is what R, pandas, databases and Excel write for a value that is not there.
var missingMarks = []string{
	"NA", "<NA>", "N/A", "#N/A", "NaN", "nan", "NULL", "null", `\N`,
	"#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!",
}

func isMissing(text string) bool {
	return text == "" || text == "None" || slices.Contains(missingMarks, text)
}

// unmarked is empty for a mark of a missing value. Python's "None" is one wherever it is no answer.
func (r *reading) unmarked(text string, c column) string {
	mark := strings.TrimSpace(text)
	if !slices.Contains(missingMarks, mark) && (mark != "None" || c == answerColumn || c == predictionColumn) {
		return text
	}
	r.count(fmt.Sprintf("cells of %s hold %s, and are read as empty", c, mark))
	r.revise()
	return ""
}

// hasWord reports whether a passage has this text between spaces or punctuation.
func hasWord(passage, word string) bool {
	for field := range strings.FieldsSeq(passage) {
		if field == word || strings.TrimFunc(field, unicode.IsPunct) == word {
			return true
		}
	}
	return false
}

// answer reads one answer. The passage tells "NA" and "1962.0" that are meant from those that a program wrote.
func (r *reading) answer(text, passage string, c column) string {
	if c == answerColumn && mayHoldThought(text) && !strings.Contains(passage, text) {
		text = r.withoutThought(text)
	}
	whole := wholeNumber(text)
	switch {
	case slices.Contains(missingMarks, text) && !hasWord(passage, text):
		return r.unmarked(text, c)
	case whole != text && !strings.Contains(passage, text) && strings.Contains(passage, whole):
		r.count("answers such as 7.0 are read as the whole numbers that their passages have")
		r.revise()
		return whole
	}
	return text
}

// answers reads a turn's answers from a list, SQuAD's object of lists, one answer, or a list written as text.
func (r *reading) answers(value json.RawMessage, passage string) ([]string, error) {
	switch value[0] {
	case '{':
		var object struct{ Text json.RawMessage }
		if json.Unmarshal(value, &object) != nil || object.Text == nil || object.Text[0] == '{' {
			return nil, errors.New(`"answer" holds an object without "text", or bytes that are not UTF-8; ` +
				"give text, or a list of texts")
		}
		return r.answers(object.Text, passage)
	case '[':
		return r.answerList(value, passage)
	}

	text, _ := textOf(value) // it is neither a list nor an object
	trimmed := strings.TrimSpace(text)
	list, isList, err := parseList(trimmed)
	if (isList || err != nil) && !strings.Contains(passage, trimmed) {
		r.count("answers are lists written as text, and are read as lists")
		r.revise()
		return list, err
	}
	return []string{r.answer(trimmed, passage, answerColumn)}, nil
}

func (r *reading) answerList(value json.RawMessage, passage string) ([]string, error) {
	var items []json.RawMessage
	if err := json.Unmarshal(value, &items); err != nil {
		return nil, err
	}
	answers := []string{}
	for _, item := range items {
		var answer struct{ Text *scalar } // as in SQuAD
		target := any(&answer.Text)
		if item[0] == '{' {
			target = &answer
		}
		err := json.Unmarshal(item, target)
		switch {
		case item[0] == 'n':
			r.count("entries in lists of answers are null, and are left out")
			r.revise()
		case err != nil || answer.Text == nil:
			oneLine := bytes.Join(bytes.Fields(item), []byte(" "))
			return nil, fmt.Errorf(`"answer" has the entry %.40s; give a list of texts`, oneLine)
		default:
			answers = append(answers, r.answer(string(*answer.Text), passage, answerColumn))
		}
	}
	return answers, nil
}

var (
	listText   = regexp.MustCompile(`(?s)^(?:\[(.*)\]|c\((.*)\))$`)
	listItem   = regexp.MustCompile(`(?s)^(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|None|null|nan|NA)[\s,]*`)
	objectText = regexp.MustCompile(`^\[?\{['"]\w+['"]:`)
)

// parseList reads a list of texts as JSON, Python, NumPy or R prints it.
func parseList(text string) (list []string, isList bool, err error) {
	if objectText.MatchString(text) {
		return nil, false, errors.New(`"answer" holds an object written as text; ` +
			"give the answer alone, or save the table as Parquet")
	}
	parts := listText.FindStringSubmatch(text)
	if parts == nil {
		return nil, false, nil
	}
	if json.Unmarshal([]byte(text), &list) == nil && !slices.Contains(list, "") {
		return list, true, nil
	}
	list = []string{}
	for rest := strings.TrimSpace(parts[1] + parts[2]); rest != ""; {
		item := listItem.FindStringSubmatch(rest)
		if item == nil {
			return nil, false, nil
		}
		if rest[0] == '\'' || rest[0] == '"' {
			list = append(list, unescape(item[1]+item[2], rest[0]))
		}
		rest = rest[len(item[0]):]
	}
	return list, true, nil
}

// unescape keeps a backslash that starts no escape, as Python does.
func unescape(text string, quote byte) string {
	var out strings.Builder
	for text != "" {
		r, _, rest, err := strconv.UnquoteChar(text, quote)
		if err != nil {
			r, rest = rune(text[0]), text[1:]
		}
		out.WriteRune(r)
		text = rest
	}
	return out.String()
}

// label gives a turn its answers, with one spelling for every way of saying "no answer".
func label(turn *schemas.Turn, answers []string) {
	noAnswer := turn.Format.NoAnswer()
	if len(answers) == 0 {
		answers = []string{noAnswer}
	}
	for i, answer := range answers {
		if metrics.IsNoAnswer(answer) {
			answers[i] = noAnswer
		}
	}
	turn.References, turn.Answer, turn.Unanswered = answers, answers[0], answers[0] == noAnswer
}
