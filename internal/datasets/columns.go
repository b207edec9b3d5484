package datasets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// column is what a column of a table, or a key of a user's own JSON, means.
type column string

const (
	dialogueColumn   column = "dialogue_id"
	turnColumn       column = "turn"
	turnsColumn      column = "turns"
	messagesColumn   column = "messages"
	titleColumn      column = "title"
	passageColumn    column = "passage"
	questionColumn   column = "question"
	answerColumn     column = "answer"
	rewriteColumn    column = "rewrite"
	textColumn       column = "text"
	labelColumn      column = "label"
	idColumn         column = "id"
	predictionColumn column = "prediction"
	fallbackColumn   column = "fallback"
	roleColumn       column = "role"
	timeColumn       column = "time"
)

// usualNames has the names that a column goes by, the preferred one first, as plainName spells them.
var usualNames = map[column][]string{
	dialogueColumn:   {"dialogueid", "dialogid", "conversationid"},
	turnColumn:       {"turn", "turnid", "turnno", "turnnumber"},
	turnsColumn:      {"turns"},
	messagesColumn:   {"messages", "conversations", "conversation"},
	titleColumn:      {"title"},
	passageColumn:    {"passage", "context"},
	questionColumn:   {"question"},
	answerColumn:     {"answer", "answers"},
	rewriteColumn:    {"rewrite"},
	textColumn:       {"text", "sentence", "review", "content"},
	labelColumn:      {"label", "sentiment"},
	idColumn:         {"id"},
	predictionColumn: {"prediction", "predictiontext", "predictedanswer"},
	fallbackColumn:   {"fallback"},
	roleColumn:       {"role", "sender", "speaker"},
	timeColumn: {
		"timestamp", "sentat", "createdat", "createtime", "datetime", "ts", "time", "created", "starttime", "date",
	},
}

// otherNames serve where a file has none of a column's usual ones.
var otherNames = map[column][]string{
	dialogueColumn: {"convid", "chatid", "sessionid", "threadid"},
	turnColumn:     {"turnindex", "turnidx"},
	questionColumn: {"query"},
	answerColumn:   {"response"},
	rewriteColumn:  {"rewrittenquestion", "rewrittenquery", "standalonequestion"},
	idColumn:       {"questionid", "queryid"},
}

const (
	tableColumns = "a table needs the columns dialogue_id and question, and for scores passage and answer"
	mapColumns   = `other names go in "columns", as in --columns question=NAME`
	// mapRows is the advice where a row may as well be one message. To name its text as the question
	// would make questions of the assistant's messages.
	mapRows = `other names go in "columns": --columns role=NAME,text=NAME if a row is one message of either side, ` +
		"or --columns question=NAME,answer=NAME if it is a question with its answer"
)

// Columns gives a user's own names for columns, by reask's: {"question": "Frage"}.
type Columns map[string]string

var mappable = []column{
	dialogueColumn, turnColumn, turnsColumn, titleColumn, passageColumn, questionColumn, answerColumn, rewriteColumn,
	textColumn, labelColumn, messagesColumn, roleColumn, timeColumn,
}

// meaning is the column that one of reask's names stands for, or empty.
func meaning(name string) column {
	if plainName(name) == "id" { // as JSON Lines call a dialogue's
		return dialogueColumn
	}
	for _, c := range mappable {
		if slices.Contains(usualNames[c], plainName(name)) {
			return c
		}
	}
	return ""
}

// Check refuses a mapping that no file could fit.
func (c Columns) Check() error {
	given := map[column]bool{}
	for _, ours := range slices.Sorted(maps.Keys(c)) {
		meant := meaning(ours)
		switch {
		case meant == "":
			return fmt.Errorf("reask has no column %q; "+
				"put its name first and yours second, and use one of %s", ours, mappable)
		case strings.TrimSpace(c[ours]) == "":
			return fmt.Errorf("%s has no name; give the one that the file uses", ours)
		case given[meant]:
			return fmt.Errorf("%s is given twice; remove one", meant)
		default:
			given[meant] = true
		}
	}
	return nil
}

// CheckFound refuses a mapping with a name that none of the files has.
func (c Columns) CheckFound(files ...Findings) error {
	for _, ours := range slices.Sorted(maps.Keys(c)) {
		if !slices.ContainsFunc(files, func(f Findings) bool { return slices.Contains(f.Mapped, plainName(c[ours])) }) {
			return fmt.Errorf("the data has no column %q to read as %s; correct the name", c[ours], ours)
		}
	}
	return nil
}

// names lists each column's names. One that the user has given a meaning has no other.
func (c Columns) names() map[column][]string {
	names := map[column][]string{}
	for meant, usual := range usualNames {
		names[meant] = slices.DeleteFunc(slices.Concat(usual, otherNames[meant]), c.has)
	}
	for ours, theirs := range c {
		names[meaning(ours)] = slices.Insert(names[meaning(ours)], 0, plainName(theirs))
	}
	return names
}

// has reports whether a plain name is one of the user's.
func (c Columns) has(plain string) bool {
	for _, theirs := range c {
		if plainName(theirs) == plain {
			return true
		}
	}
	return false
}

// plainName makes "Dialogue ID" and "dialogue_id" one name. One such as "#" stays as it is.
func plainName(name string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	if plain == "" {
		return strings.TrimSpace(name)
	}
	return plain
}

// columnOf is what a name means in this file, or empty.
func (r *reading) columnOf(name string) column {
	plain := plainName(name)
	for meant, names := range r.names {
		if slices.Contains(names, plain) {
			return meant
		}
	}
	return ""
}

// countColumns counts the names that mean something.
func (r *reading) countColumns(names []string) (count int) {
	for _, name := range names {
		if r.columnOf(name) != "" {
			count++
		}
	}
	return count
}

// row is a JSON object, whose values are found by what their keys mean.
type row struct {
	*reading
	values map[string]json.RawMessage // by key
	byName map[string]json.RawMessage // by plain name
	taken  map[string]bool            // the plain names that were read
}

func (r *reading) decodeRow(rec record) (row, error) {
	decoded := row{reading: r, byName: map[string]json.RawMessage{}, taken: map[string]bool{}}
	if !bytes.HasPrefix(bytes.TrimLeft(rec.text, jsonSpace), []byte("{")) {
		return decoded, rec.decode(&decoded.values) // which explains what the record is instead
	}
	// A record is valid JSON already, so gjson need not check it again as encoding/json would.
	decoded.values = map[string]json.RawMessage{}
	for key, value := range gjson.ParseBytes(rec.text).ForEach {
		decoded.values[key.Str] = json.RawMessage(value.Raw)
	}
	for _, key := range slices.Sorted(maps.Keys(decoded.values)) {
		decoded.byName[r.plainOf(key)] = decoded.values[key]
	}
	return decoded, nil
}

// plainOf is plainName, remembered, since every row repeats its keys.
func (r *reading) plainOf(key string) string {
	plain, known := r.plain[key]
	if !known {
		key = strings.Clone(key) // or it would keep its whole record in memory
		plain = plainName(key)
		r.plain[key] = plain
	}
	return plain
}

// nameOf is the plain name under which the row has a column, or empty.
func (r row) nameOf(c column) string {
	for _, name := range r.names[c] {
		if r.byName[name] != nil {
			return name
		}
	}
	return ""
}

func (r row) has(c column) bool { return r.nameOf(c) != "" }

// holds reports whether a column's value starts with this bracket.
func (r row) holds(c column, bracket byte) bool {
	return r.has(c) && r.byName[r.nameOf(c)][0] == bracket
}

func (r row) isMapped() bool {
	for name := range r.byName {
		if r.Columns.has(name) {
			return true
		}
	}
	return false
}

// take gives a column's value, which then counts as used. It is nil if the row has no such column.
func (r row) take(c column) json.RawMessage {
	name := r.nameOf(c)
	if name == "" {
		return nil
	}
	r.taken[name] = true
	switch {
	case r.Columns.has(name):
		r.mapped[name] = true
	case slices.Contains(otherNames[c], name):
		r.guessed[c] = name
		r.revise()
	}
	return r.byName[name]
}

// takeIfNamed keeps a column that the user has named, and that is not needed, from being reported as missing.
func (r row) takeIfNamed(c column) {
	if r.Columns.has(r.nameOf(c)) {
		r.take(c)
	}
}

// text reads a column that holds text, a number or nothing.
func (r row) text(c column) (string, error) {
	text, isText := textOf(r.take(c))
	if !isText {
		return "", notText(string(c))
	}
	return text, nil
}

func notText(name string) error {
	return fmt.Errorf("%q holds a list, an object or bytes that are not UTF-8 where text belongs", name)
}

// takeKey gives the value of the first of these plain names that is not null, which then counts as used.
func (r row) takeKey(names ...string) json.RawMessage {
	for _, name := range names {
		value := r.byName[name]
		if value != nil && string(value) != "null" {
			r.taken[name] = true
			return value
		}
	}
	return nil
}

// keyText is takeKey for a text. It is empty for a list or an object, which stays unused.
func (r row) keyText(names ...string) string {
	for _, name := range names {
		text, isText := textOf(r.byName[name])
		if isText && isFilled(text) {
			r.taken[name] = true
			return strings.TrimSpace(text)
		}
	}
	return ""
}

// ignore keeps a publisher's own keys from being reported as unused.
func (r row) ignore(keys string) {
	for key := range strings.FieldsSeq(keys) {
		r.taken[r.plainOf(key)] = true
	}
}

// cell is where to put a column's text.
type cell struct {
	column column
	text   *string
}

// texts reads several columns, without the space around them.
func (r row) texts(cells ...cell) error {
	for _, cell := range cells {
		text, err := r.text(cell.column)
		if err != nil {
			return err
		}
		*cell.text = strings.TrimSpace(text)
	}
	return nil
}

// finish notes the keys that hold something and were not taken.
func (r row) finish(prefix string) {
	for key, value := range r.values {
		isEmpty := bytes.Equal(value, []byte(`""`)) || bytes.Equal(value, []byte("null"))
		if !r.taken[r.plainOf(key)] && !isEmpty {
			r.leaveUnused(prefix + key)
		}
	}
}

// lacks names the first of these columns that the row does not have.
func (r row) lacks(needed ...column) error {
	for _, c := range needed {
		if !r.has(c) {
			keys := slices.Sorted(maps.Keys(r.values))
			return fmt.Errorf("there is no column %q among %s; %s", c, quoted(keys), r.adviceFor(c))
		}
	}
	return nil
}

// adviceFor says how to name a column that the row lacks.
func (r row) adviceFor(c column) string {
	if c != questionColumn {
		return fmt.Sprintf(`other names go in "columns", as in --columns %s=NAME`, c)
	}
	for _, key := range slices.Sorted(maps.Keys(r.values)) {
		if r.holdsRole(r.plainOf(key)) {
			return fmt.Sprintf(`each row seems to be one message, so name its columns in "columns", `+
				"as in --columns role=%.40s,text=NAME", strings.Join(strings.Fields(key), "_"))
		}
	}
	return mapRows
}
