package datasets

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/records"
)

// The columns that files of rewrites and of predictions have too.
const (
	DialogueColumn   records.Column = "dialogue_id"
	TurnColumn       records.Column = "turn"
	QuestionColumn   records.Column = "question"
	AnswerColumn     records.Column = "answer"
	RewriteColumn    records.Column = "rewrite"
	TextColumn       records.Column = "text"
	IDColumn         records.Column = "id"
	PredictionColumn records.Column = "prediction"
	FallbackColumn   records.Column = "fallback"
)

// The columns that only data has.
const (
	turnsColumn    records.Column = "turns"
	messagesColumn records.Column = "messages"
	titleColumn    records.Column = "title"
	passageColumn  records.Column = "passage"
	labelColumn    records.Column = "label"
	roleColumn     records.Column = "role"
	timeColumn                    = records.TimeColumn
)

// usualNames has the names that a column goes by, the preferred one first, as PlainName spells them.
var usualNames = map[records.Column][]string{
	DialogueColumn:   {"dialogueid", "dialogid", "conversationid"},
	TurnColumn:       {"turn", "turnid", "turnno", "turnnumber"},
	turnsColumn:      {"turns"},
	messagesColumn:   {"messages", "conversations", "conversation"},
	titleColumn:      {"title"},
	passageColumn:    {"passage", "context"},
	QuestionColumn:   {"question"},
	AnswerColumn:     {"answer", "answers"},
	RewriteColumn:    {"rewrite"},
	TextColumn:       {"text", "sentence", "review", "content"},
	labelColumn:      {"label", "sentiment"},
	IDColumn:         {"id"},
	PredictionColumn: {"prediction", "predictiontext", "predictedanswer"},
	FallbackColumn:   {"fallback"},
	roleColumn:       {"role", "sender", "speaker"},
	timeColumn: {
		"timestamp", "sentat", "createdat", "createtime", "datetime", "ts", "time", "created", "starttime", "date",
	},
}

// otherNames serve where a file has none of a column's usual ones.
var otherNames = map[records.Column][]string{
	DialogueColumn: {"convid", "chatid", "sessionid", "threadid"},
	TurnColumn:     {"turnindex", "turnidx"},
	QuestionColumn: {"query"},
	AnswerColumn:   {"response"},
	RewriteColumn:  {"rewrittenquestion", "rewrittenquery", "standalonequestion"},
	IDColumn:       {"questionid", "queryid"},
}

const (
	tableColumns = "a table needs the columns dialogue_id and question, and for scores passage and answer"
	mapColumns   = `other names go in "columns", as in --columns question=NAME`
	// mapRows is the advice where a row may as well be one message. To name its text as the question
	// would make questions of the assistant's messages.
	mapRows = `other names go in "columns": --columns role=NAME,text=NAME if a row is one message of either side, ` +
		"or --columns question=NAME,answer=NAME if it is a question with its answer"
)

var mappable = []records.Column{
	DialogueColumn, TurnColumn, turnsColumn, titleColumn, passageColumn, QuestionColumn, AnswerColumn, RewriteColumn,
	TextColumn, labelColumn, messagesColumn, roleColumn, timeColumn,
}

// meaning returns the column that one of reask's names stands for. It is empty for an unknown name.
func meaning(name string) records.Column {
	if records.PlainName(name) == "id" { // as JSON Lines call a dialogue's
		return DialogueColumn
	}
	for _, c := range mappable {
		if slices.Contains(usualNames[c], records.PlainName(name)) {
			return c
		}
	}
	return ""
}

// CheckColumns refuses a user's names for columns that no file of dialogues could fit.
func CheckColumns(c records.Columns) error {
	given := map[records.Column]bool{}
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

// namesOf lists each column's names. A name to which the user has given a meaning has no other meaning.
func namesOf(c records.Columns) map[records.Column][]string {
	names := map[records.Column][]string{}
	for meant, usual := range usualNames {
		names[meant] = slices.DeleteFunc(slices.Concat(usual, otherNames[meant]), c.Has)
	}
	for ours, theirs := range c {
		names[meaning(ours)] = slices.Insert(names[meaning(ours)], 0, records.PlainName(theirs))
	}
	return names
}

// row is a record whose values are found by what their keys mean.
type row struct {
	*reading
	records.Row
}

func (r *reading) decodeRow(rec records.Record) (row, error) {
	decoded, err := r.DecodeRow(rec)
	return row{r, decoded}, err
}

// lacks names the first of these columns that the row does not have.
func (r row) lacks(needed ...records.Column) error {
	for _, c := range needed {
		if !r.Has(c) {
			return fmt.Errorf("there is no column %q among %s; %s", c, records.Quoted(r.Keys()), r.adviceFor(c))
		}
	}
	return nil
}

// adviceFor says how to name a column that the row lacks.
func (r row) adviceFor(c records.Column) string {
	if c != QuestionColumn {
		return fmt.Sprintf(`other names go in "columns", as in --columns %s=NAME`, c)
	}
	for _, key := range r.Keys() {
		if r.holdsRole(r.PlainOf(key)) {
			return fmt.Sprintf(`each row seems to be one message, so name its columns in "columns", `+
				"as in --columns role=%.40s,text=NAME", strings.Join(strings.Fields(key), "_"))
		}
	}
	return mapRows
}
