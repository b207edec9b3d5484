package datasets

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// These names mean other things in other tables, so they count only where the first row shows a log.
var (
	otherRoleNames = []string{
		"sendertype", "senderrole", "authortype", "authorrole", "messagetype", "author", "from", "type",
	}
	otherTextNames = []string{"message", "messagetext", "body", "utterance"}
)

// adoptNames lets the first row of a log decide which of its columns have the roles and the texts.
func (r row) adoptNames() {
	if r.holdsMessages() || r.Has(turnsColumn) {
		return
	}
	input, _ := records.TextOf(r.ByName["input"])
	if r.ByName["input"] != nil && records.JSONInCell(input) == nil && !r.Has(QuestionColumn) && r.Has(DialogueColumn) {
		r.Adopt(QuestionColumn, "input")
	}
	hasOutput := r.ByName["output"] != nil && !r.Columns.Has("output")
	if r.NameOf(QuestionColumn) == "input" && hasOutput && !r.Has(AnswerColumn) {
		r.Adopt(AnswerColumn, "output")
	}

	roleName := r.NameOf(roleColumn)
	if !r.Columns.Has(roleName) && !r.holdsRole(roleName) { // a sender may be a person's name
		names := slices.Concat(r.Names[roleColumn], otherRoleNames)
		if at := slices.IndexFunc(names, r.holdsRole); at >= 0 && !r.asksPlainly() {
			r.Adopt(roleColumn, names[at])
		}
	}
	if !r.Has(roleColumn) || r.asksPlainly() {
		return
	}
	if r.Has(QuestionColumn) { // the user has named the column of both sides' messages as the question
		r.Names[TextColumn] = slices.Insert(r.Names[TextColumn], 0, r.NameOf(QuestionColumn))
	}
	at := slices.IndexFunc(otherTextNames, func(name string) bool { return r.ByName[name] != nil })
	if at >= 0 && !r.Has(TextColumn) {
		r.Adopt(TextColumn, otherTextNames[at])
	}
}

func (r row) holdsRole(plain string) bool {
	text, _ := records.TextOf(r.ByName[plain])
	return text != "" && roleOf(text) != unknownRole
}

// asksPlainly is true of a row whose question is surely the user's, whatever else it says of a role.
func (r row) asksPlainly() bool {
	name := r.NameOf(QuestionColumn)
	hasOwnAnswer := r.Has(AnswerColumn) && r.NameOf(AnswerColumn) != name
	return name != "" && (hasOwnAnswer || !r.Columns.Has(name))
}

// isMessage is true of a row that is one message, of either side.
func (r row) isMessage() bool {
	if !r.Has(roleColumn) || !r.Has(TextColumn) || r.asksPlainly() || r.Has(turnsColumn) {
		return false
	}
	if r.Has(labelColumn) { // labelled texts may name their speakers
		return r.Has(DialogueColumn) && r.holdsRole(r.NameOf(roleColumn)) && !r.Columns.Has(r.NameOf(labelColumn))
	}
	return !r.Has(QuestionColumn) || r.holdsRole(r.NameOf(roleColumn)) || r.Columns.Has(r.NameOf(roleColumn))
}

// messageRows reads a log with a row for each message.
type messageRows struct {
	*reading
	clock         clock
	conversations []*conversationRows // in the file's order
	byID          map[string]*conversationRows
	above         *conversationRows
}

// conversationRows is the rows of one conversation, in the file's order.
type conversationRows struct {
	shared   schemas.Turn
	messages []message
	moments  []moment
}

func newMessageRows(r *reading) *messageRows {
	return &messageRows{reading: r, clock: clock{reading: r}, byID: map[string]*conversationRows{}}
}

func (l *messageRows) add(row row) error {
	conversation, err := l.conversationOf(row)
	if err != nil {
		return err
	}
	l.above = conversation
	m, err := l.messageOf(row)
	if err != nil {
		return err
	}
	if m.role == unknownRole {
		l.Count("rows have neither a role nor a text, and are left out")
		return nil
	}
	at, err := l.placeOf(row)
	conversation.messages = append(conversation.messages, m)
	conversation.moments = append(conversation.moments, at)
	row.Finish("")
	return err
}

func (l *messageRows) conversationOf(row row) (*conversationRows, error) {
	var id string
	if err := row.Texts(DialogueColumn.Into(&id)); err != nil {
		return nil, err
	}
	id, err := records.ParseID(l.Unmarked(id, DialogueColumn))
	switch {
	case err != nil:
		return nil, err
	case !row.Has(DialogueColumn):
		return nil, row.lacks(DialogueColumn)
	case id == "" && l.above == nil:
		return nil, records.NotFilled(DialogueColumn)
	case id == "": // a merged cell is saved in its first row alone
		l.Count(continuedNote)
		return l.above, nil
	}
	shared, err := l.sharedByLog(row, schemas.Chat)
	if l.byID[id] == nil {
		shared.DialogueID = id
		l.byID[id] = &conversationRows{shared: shared}
		l.conversations = append(l.conversations, l.byID[id])
	}
	return l.byID[id], err
}

// messageOf leaves the role unknown for a row that says nothing, such as an event.
func (l *messageRows) messageOf(row row) (message, error) {
	var m message
	var name string
	if err := row.Texts(roleColumn.Into(&name), RewriteColumn.Into(&m.rewrite)); err != nil {
		return m, err
	}
	m.role, m.rewrite = roleOf(name), l.Unmarked(m.rewrite, RewriteColumn)
	content := row.Take(TextColumn)
	if m.role != unknownRole && m.role != userRole && m.role != assistantRole {
		return m, nil
	}
	if err := l.fillMessage(&m, content); err != nil {
		return m, err
	}
	if m.role != userRole && m.text != "None" { // a user may well type "NA", and an answer may be "None"
		m.text = l.Unmarked(m.text, AnswerColumn)
	}
	switch {
	case m.role != unknownRole || m.text == "":
		return m, nil
	case name == "":
		return m, records.NotFilled(roleColumn)
	}
	return m, fmt.Errorf("%w, or name the column that says so with --columns role=NAME", errUnknownRole(name))
}

// placeOf gives what orders a row: its number if the table has such a column, and else its time.
func (l *messageRows) placeOf(row row) (moment, error) {
	text, _ := records.TextOf(row.ByName[row.NameOf(TurnColumn)])
	number, err := strconv.Atoi(records.WholeNumber(strings.TrimSpace(text)))
	if l.clock.name == "" && err == nil {
		row.Take(TurnColumn)
		row.TakeIfNamed(timeColumn)
		return l.clock.number(number), nil
	}
	if l.clock.numbered {
		return moment{}, nil
	}
	return l.clock.read(row)
}

func (l *messageRows) dialogues() ([]schemas.Dialogue, error) {
	timelines := make([]timeline, len(l.conversations))
	for i, c := range l.conversations {
		timelines[i] = timeline{dialogueID: c.shared.DialogueID, moments: c.moments, messages: c.messages}
	}
	orders, err := l.clock.order(timelines)
	if err != nil {
		return nil, err
	}
	var dialogues []schemas.Dialogue
	for i, c := range l.conversations {
		turns := l.pairMessages(inOrder(c.messages, orders[i]))
		if len(turns) == 0 {
			l.Count(noQuestionNote)
			continue
		}
		dialogues = append(dialogues, l.dialogueOf(c.shared, turns))
	}
	return dialogues, nil
}
