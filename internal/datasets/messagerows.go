package datasets

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	if r.holdsMessages() || r.has(turnsColumn) {
		return
	}
	adopt := func(c column, name string) {
		r.names[c] = slices.Insert(r.names[c], 0, name)
		r.guessed[c] = name
	}
	input, _ := textOf(r.byName["input"])
	if r.byName["input"] != nil && jsonInCell(input) == nil && !r.has(questionColumn) && r.has(dialogueColumn) {
		adopt(questionColumn, "input")
	}
	hasOutput := r.byName["output"] != nil && !r.Columns.has("output")
	if r.nameOf(questionColumn) == "input" && hasOutput && !r.has(answerColumn) {
		adopt(answerColumn, "output")
		r.reviseLog()
	}

	roleName := r.nameOf(roleColumn)
	if !r.Columns.has(roleName) && !r.holdsRole(roleName) { // a sender may be a person's name
		names := slices.Concat(r.names[roleColumn], otherRoleNames)
		if at := slices.IndexFunc(names, r.holdsRole); at >= 0 && !r.asksPlainly() {
			adopt(roleColumn, names[at])
		}
	}
	if !r.has(roleColumn) || r.asksPlainly() {
		return
	}
	if r.has(questionColumn) { // the user has named the column of both sides' messages as the question
		r.names[textColumn] = slices.Insert(r.names[textColumn], 0, r.nameOf(questionColumn))
	}
	at := slices.IndexFunc(otherTextNames, func(name string) bool { return r.byName[name] != nil })
	if at >= 0 && !r.has(textColumn) {
		adopt(textColumn, otherTextNames[at])
	}
}

func (r row) holdsRole(plain string) bool {
	text, _ := textOf(r.byName[plain])
	return text != "" && roleOf(text) != unknownRole
}

// asksPlainly is true of a row whose question is surely the user's, whatever else it says of a role.
func (r row) asksPlainly() bool {
	name := r.nameOf(questionColumn)
	hasOwnAnswer := r.has(answerColumn) && r.nameOf(answerColumn) != name
	return name != "" && (hasOwnAnswer || !r.Columns.has(name))
}

// isMessage is true of a row that is one message, of either side.
func (r row) isMessage() bool {
	if !r.has(roleColumn) || !r.has(textColumn) || r.asksPlainly() || r.has(turnsColumn) {
		return false
	}
	if r.has(labelColumn) { // labelled texts may name their speakers
		return r.has(dialogueColumn) && r.holdsRole(r.nameOf(roleColumn)) && !r.Columns.has(r.nameOf(labelColumn))
	}
	return !r.has(questionColumn) || r.holdsRole(r.nameOf(roleColumn)) || r.Columns.has(r.nameOf(roleColumn))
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
	r.reviseLog()
	return &messageRows{reading: r, clock: clock{reading: r}, byID: map[string]*conversationRows{}}
}

func (l *messageRows) add(rec record) error {
	row, err := l.decodeRow(rec)
	if err != nil {
		return err
	}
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
		l.count("rows have neither a role nor a text, and are left out")
		return nil
	}
	at, err := l.placeOf(row)
	conversation.messages = append(conversation.messages, m)
	conversation.moments = append(conversation.moments, at)
	row.finish("")
	return err
}

func (l *messageRows) conversationOf(row row) (*conversationRows, error) {
	var id string
	if err := row.texts(cell{dialogueColumn, &id}); err != nil {
		return nil, err
	}
	id, err := l.id(l.unmarked(id, dialogueColumn))
	switch {
	case err != nil:
		return nil, err
	case !row.has(dialogueColumn):
		return nil, row.lacks(dialogueColumn)
	case id == "" && l.above == nil:
		return nil, isEmpty(dialogueColumn)
	case id == "": // a merged cell is saved in its first row alone
		l.count(continuedNote)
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
	if err := row.texts(cell{roleColumn, &name}, cell{rewriteColumn, &m.rewrite}); err != nil {
		return m, err
	}
	m.role, m.rewrite = roleOf(name), l.unmarked(m.rewrite, rewriteColumn)
	content := row.take(textColumn)
	if m.role != unknownRole && m.role != userRole && m.role != assistantRole {
		return m, nil
	}
	if err := l.fillMessage(&m, content); err != nil {
		return m, err
	}
	if m.role != userRole { // a user may well type "NA"
		m.text = l.unmarked(m.text, answerColumn)
	}
	switch {
	case m.role != unknownRole || m.text == "":
		return m, nil
	case name == "":
		return m, isEmpty(roleColumn)
	}
	return m, fmt.Errorf("%w, or name the column that says so with --columns role=NAME", errUnknownRole(name))
}

// placeOf gives what orders a row: its number if the table has such a column, and else its time.
func (l *messageRows) placeOf(row row) (moment, error) {
	text, _ := textOf(row.byName[row.nameOf(turnColumn)])
	number, err := strconv.Atoi(wholeNumber(strings.TrimSpace(text)))
	if l.clock.name == "" && err == nil {
		row.take(turnColumn)
		row.takeIfNamed(timeColumn)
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
			l.count(noQuestionNote)
			continue
		}
		dialogues = append(dialogues, l.dialogueOf(c.shared, turns))
	}
	return dialogues, nil
}
