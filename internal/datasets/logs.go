package datasets

import (
	"cmp"
	"fmt"
	"strings"

	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

const (
	logExample     = `{"id": "1", "messages": [{"role": "user", "content": "..."}]}`
	noQuestionNote = "conversations have no question, and are left out"
)

// logs reads records that each hold a list of messages: a whole conversation, or a request with its history.
type logs struct {
	*reading
	format schemas.Format
	lines  []*logLine
}

// logLine is one record of such a log.
type logLine struct {
	place        int          // in the file, from 0
	shared       schemas.Turn // its DialogueID is the record's own id, or is made from its content
	conversation string       // the id that it has for its conversation, which may be empty
	unnamed      bool         // its id is made from its content
	turns        []loggedTurn
	time         string
}

func (l *logs) add(row row) error {
	messages, err := l.messagesOf(row)
	if err != nil {
		return err
	}
	line := &logLine{place: len(l.lines)}
	line.shared, err = l.sharedByLog(row, l.format)
	if err != nil {
		return err
	}
	if err := l.identify(line, row); err != nil {
		return err
	}
	line.time, _ = records.TextOf(row.Take(timeColumn))
	row.Finish("")

	line.turns = l.pairMessages(messages)
	if len(line.turns) == 0 {
		l.Count(noQuestionNote)
		return nil
	}
	if line.unnamed {
		line.shared.DialogueID = contentID(line.shared, line.turns)
	}
	l.lines = append(l.lines, line)
	return checkDialogue(line.shared.DialogueID, line.shared.Passage, len(line.turns))
}

// messagesOf reads a record's messages, and the reply that may stand beside them.
func (l *logs) messagesOf(row row) ([]message, error) {
	ignored := ""
	if l.format == schemas.MTRAG {
		ignored = mtragKeys
	}
	row.Ignore(ignored)
	list, err := row.takeMessages()
	if err != nil {
		return nil, err
	}
	messages, err := l.readMessages(list, ignored)
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	l.oldestFirst(messages)
	if last := messages[len(messages)-1]; last.role == assistantRole && last.text != "" {
		return messages, nil
	}
	replies, err := row.takeReply()
	if err != nil {
		return nil, fmt.Errorf("the reply: %w", err)
	}
	return append(messages, replies...), nil
}

// identify reads a record's own id, and that of its conversation.
func (l *logs) identify(line *logLine, row row) error {
	own, err := row.dialogueID()
	if err != nil {
		return err
	}
	if own == "" && !row.Has(messagesColumn) {
		own = row.KeyText("uuid") // as in Claude's export
	}
	line.shared.DialogueID, err = records.ParseID(strings.TrimSpace(own))
	line.unnamed = line.shared.DialogueID == ""

	name := row.NameOf(DialogueColumn)
	conversation := row.KeyText(name)
	if !records.IsMissing(conversation) {
		line.conversation = records.PlainID(conversation)
	}
	return err
}

// contentID names a conversation that has no id. Unlike a line's number, this id
// cannot meet the judgements of another file's conversation.
func contentID(shared schemas.Turn, turns []loggedTurn) string {
	return store.DigestOf([]any{shared.Passage, exchangesOf(turns)})[:16]
}

func exchangesOf(turns []loggedTurn) []schemas.Exchange {
	said := make([]schemas.Exchange, len(turns))
	for i, turn := range turns {
		said[i] = turn.exchange()
	}
	return said
}

func (l *logs) dialogues() ([]schemas.Dialogue, error) {
	threads, err := l.threadsOf(l.lines)
	if err != nil {
		return nil, err
	}
	var dialogues []schemas.Dialogue
	unnamed := map[string]bool{}
	for _, t := range threads {
		shared := t.named.shared
		switch {
		case t.id != "":
			shared.DialogueID = t.id
		case t.named.unnamed:
			shared.DialogueID = contentID(shared, t.turns)
			if unnamed[shared.DialogueID] {
				l.Count("conversations have no id and repeat an earlier one, and are left out")
				continue
			}
			unnamed[shared.DialogueID] = true
			l.Count("conversations have no id, and are given one that is made from their content")
		}
		dialogue := l.dialogueOf(shared, t.turns)
		t.addOtherIDs(dialogue)
		dialogues = append(dialogues, dialogue)
	}
	return dialogues, nil
}

// dialogueOf makes the turns of a conversation, given what they all share.
func (r *reading) dialogueOf(shared schemas.Turn, logged []loggedTurn) schemas.Dialogue {
	said := exchangesOf(logged)
	dialogue := make(schemas.Dialogue, len(logged))
	for i := range dialogue {
		turn := shared
		turn.ID = TurnID(shared.DialogueID, logged[i].number)
		turn.Number = i + 1
		turn.Question = logged[i].question
		turn.Rewrite = logged[i].rewrite
		r.setReply(&turn, logged[i].answer)
		if shared.Format == schemas.MTRAG {
			turn.ID = mtragID(shared.DialogueID, logged[i].number)
			turn.Context = said[:i:i]
		}
		dialogue[i] = turn
	}
	return dialogue
}

// sharedByLog reads what all the turns of a conversation have in common, but for its id.
func (r *reading) sharedByLog(row row, format schemas.Format) (schemas.Turn, error) {
	shared := schemas.Turn{Format: format, Domain: row.KeyText("domain"), Start: -1, End: -1}
	if format == schemas.MTRAG {
		shared.Domain = mtragDomain(shared.Domain)
		return shared, nil
	}

	// A log's title is usually written from the whole conversation, and so tells a model what is yet
	// to be said. Its "context" may be anything. Both are read only where the user names them.
	var titleErr, passageErr error
	if r.Columns.Has(row.NameOf(titleColumn)) {
		shared.Title, titleErr = row.Text(titleColumn)
	}
	passageName := row.NameOf(passageColumn)
	if passageName == "passage" || r.Columns.Has(passageName) {
		passageErr = row.Texts(passageColumn.Into(&shared.Passage))
	}
	return shared, cmp.Or(titleErr, passageErr)
}
