package datasets

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"reask/schemas"
)

// columns has the names that a column may go by, the preferred one first, as plainName spells them.
var columns = map[string][]string{
	"dialogue_id": {"dialogueid", "dialogid", "conversationid"},
	"passage":     {"passage", "context"},
	"question":    {"question"},
	"answer":      {"answer", "answers"},
	"title":       {"title"},
	"turn":        {"turn", "turnid", "turnno", "turnnumber"},
	"rewrite":     {"rewrite"},
	"text":        {"text", "sentence", "review", "content"},
	"label":       {"label", "sentiment"},
	"id":          {"id"}, // of predictions and rewrites
}

// plainName makes "Dialogue ID" and "dialogue_id" one name.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

var columnNames = slices.Concat(slices.Collect(maps.Values(columns))...)

func isColumn(name string) bool { return slices.Contains(columnNames, plainName(name)) }

// row is a flat record, by the plain names of its keys.
type row map[string]json.RawMessage

func newRow(values map[string]json.RawMessage) row {
	r := row{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		r[plainName(key)] = values[key]
	}
	return r
}

// raw is nil if the row has no such column.
func (r row) raw(column string) json.RawMessage {
	for _, name := range columns[column] {
		if value, found := r[name]; found {
			return value
		}
	}
	return nil
}

func (r row) has(column string) bool { return r.raw(column) != nil }

// texts reads columns that hold text, a number or nothing.
func (r row) texts(into map[string]*string) error {
	for _, column := range slices.Sorted(maps.Keys(into)) {
		var text scalar
		switch value := r.raw(column); {
		case value == nil:
		case value[0] == 't' || value[0] == 'f':
			text = scalar(value)
		case json.Unmarshal(value, &text) != nil:
			return fmt.Errorf("%q holds a list or an object where text belongs", column)
		}
		*into[column] = strings.TrimSpace(string(text))
	}
	return nil
}

func decodeRow(r record) (row, error) {
	var values map[string]json.RawMessage
	err := r.decode(&values)
	return newRow(values), err
}

// turnRows reads users' own dialogues from a table with a row a turn.
type turnRows struct {
	first    map[string]schemas.Turn // by dialogue id
	count    map[string]int
	answered bool // some row has an answer
}

const tableColumns = "a table needs the columns dialogue_id, passage, question and answer"

func (t *turnRows) parse(rec record) ([]schemas.Dialogue, error) {
	r, err := decodeRow(rec)
	turn, number := schemas.Turn{Format: schemas.Dialogues, Start: -1, End: -1}, ""
	if err := cmp.Or(err, r.texts(map[string]*string{
		"dialogue_id": &turn.DialogueID, "passage": &turn.Passage, "question": &turn.Question,
		"title": &turn.Title, "rewrite": &turn.Rewrite, "turn": &number,
	})); err != nil {
		return nil, err
	}
	id := turn.DialogueID
	first, continued := t.first[id]
	for _, cell := range [][2]string{{"dialogue_id", id}, {"passage", turn.Passage + first.Passage}, {"question", turn.Question}} {
		if !r.has(cell[0]) && cell[1] == "" {
			return nil, fmt.Errorf("there is no column %q; %s", cell[0], tableColumns)
		} else if cell[1] == "" {
			return nil, fmt.Errorf("%q is empty; fill it in", cell[0])
		}
	}
	switch {
	case !continued:
		t.first[id], first = turn, turn
	case turn.Passage != "" && turn.Passage != first.Passage && passageKey(turn) != passageKey(first):
		return nil, fmt.Errorf("the dialogue id %.40q is used with two passages; give each dialogue its own", id)
	}
	turn.Passage, turn.Title = first.Passage, first.Title

	t.count[id]++
	if turn.Number = t.count[id]; r.has("turn") {
		if turn.Number, err = strconv.Atoi(strings.TrimSuffix(number, ".0")); err != nil {
			return nil, fmt.Errorf(`"turn" is %.40q; number the turns, or remove the column`, number)
		}
	}
	turn.ID = turnID(id, turn.Number)
	answers, err := r.answers()
	label(&turn, answers)
	t.answered = t.answered || slices.ContainsFunc(answers, func(answer scalar) bool { return answer != "" })
	return []schemas.Dialogue{{turn}}, err
}

// answers is nil without such a column. Only JSON and Parquet can hold several.
func (r row) answers() (answers []scalar, err error) {
	value := r.raw("answer")
	if value == nil || value[0] == '[' && json.Unmarshal(value, &answers) == nil {
		return answers, nil
	}
	var text string
	if err := r.texts(map[string]*string{"answer": &text}); err != nil {
		return nil, err
	}
	if _, single := r["answer"]; !single && strings.HasPrefix(text, "[") {
		return nil, errors.New(`"answers" holds a list written as text; give one answer in a column "answer", or save the table as Parquet`)
	}
	return []scalar{scalar(text)}, nil
}

// finish numbers the turns from 1, as in JSON Lines. A column of answers that is all empty labels nothing.
func (t *turnRows) finish(dialogue schemas.Dialogue) {
	for i := range dialogue {
		turn := &dialogue[i]
		if turn.Number, turn.ID = i+1, turnID(turn.DialogueID, i+1); !t.answered {
			turn.Answer, turn.References, turn.Unanswered = "", nil, false
		}
	}
}

// parseLabelled reads a text for a classifier, as a dialogue of one turn.
func parseLabelled(rec record) ([]schemas.Dialogue, error) {
	r, err := decodeRow(rec)
	id := strconv.Itoa(rec.number)
	turn := schemas.Turn{ID: turnID(id, 1), DialogueID: id, Number: 1, Format: schemas.Labelled, Start: -1, End: -1}
	switch err := cmp.Or(err, r.texts(map[string]*string{"text": &turn.Question, "label": &turn.Answer})); {
	case err != nil:
		return nil, err
	case turn.Question == "":
		return nil, missing("text")
	case turn.Answer == "":
		return nil, missing("label")
	}
	turn.Answer = strings.ToLower(strings.TrimSuffix(turn.Answer, ".0"))
	turn.References = []string{turn.Answer}
	return []schemas.Dialogue{{turn}}, nil
}
