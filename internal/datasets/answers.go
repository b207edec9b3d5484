package datasets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"reask/internal/metrics"
	"reask/internal/records"
	"reask/schemas"
)

// This file reads the answers of a turn, in whatever form a spreadsheet or a data frame has left them.

// hasWord reports whether a passage has this text between spaces or punctuation.
func hasWord(passage, word string) bool {
	for field := range strings.FieldsSeq(passage) {
		if field == word || strings.TrimFunc(field, unicode.IsPunct) == word {
			return true
		}
	}
	return false
}

// answer reads one reference answer, without any thought that comes before it.
func (r *reading) answer(text, passage string) string {
	if mayHoldThought(text) && !strings.Contains(passage, text) {
		text = r.withoutThought(text)
	}
	return RepairAnswer(r.Reader, text, passage, AnswerColumn)
}

// RepairAnswer undoes what a spreadsheet did to an answer in a column of the reader's file, and counts the repair.
// The passage tells an "NA" or a "1962.0" that is meant from one that a program wrote.
func RepairAnswer(r *records.Reader, text, passage string, c records.Column) string {
	whole := records.WholeNumber(text)
	switch {
	case records.IsMark(text) && !hasWord(passage, text):
		return r.Unmarked(text, c)
	case whole != text && !strings.Contains(passage, text) && strings.Contains(passage, whole):
		r.Count("answers such as 7.0 are read as the whole numbers that their passages have")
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

	text, _ := records.TextOf(value) // it is neither a list nor an object
	trimmed := strings.TrimSpace(text)
	list, isList := records.ParseList(trimmed)
	isObject := objectText.MatchString(trimmed)
	switch {
	case !isList && !isObject, strings.Contains(passage, trimmed):
		return []string{r.answer(trimmed, passage)}, nil
	case isObject:
		return nil, errors.New(`"answer" holds an object written as text; ` +
			"give the answer alone, or save the table as Parquet")
	}
	r.Count("answers are lists written as text, and are read as lists")
	return list, nil
}

var objectText = regexp.MustCompile(`^\[?\{['"]\w+['"]:`)

func (r *reading) answerList(value json.RawMessage, passage string) ([]string, error) {
	var items []json.RawMessage
	if err := json.Unmarshal(value, &items); err != nil {
		return nil, err
	}
	answers := []string{}
	for _, item := range items {
		var answer struct{ Text *records.Scalar } // as in SQuAD
		target := any(&answer.Text)
		if item[0] == '{' {
			target = &answer
		}
		err := json.Unmarshal(item, target)
		switch {
		case item[0] == 'n':
			r.Count("entries in lists of answers are null, and are left out")
		case err != nil || answer.Text == nil:
			oneLine := bytes.Join(bytes.Fields(item), []byte(" "))
			return nil, fmt.Errorf(`"answer" has the entry %.40s; give a list of texts`, oneLine)
		default:
			answers = append(answers, r.answer(string(*answer.Text), passage))
		}
	}
	return answers, nil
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
