package datasets

import (
	"fmt"
	"slices"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// Doc2Dial's table has a row for each turn that the agent answers. Its "question" holds
// the whole conversation, newest first, as in "user:Why? \tagent:No. \tuser:May I?".

// doc2dialLabels say which document the answer is in, so no model may see them.
const doc2dialLabels = "title context spans answers"

func isDoc2Dial(row row) bool {
	question, _ := records.TextOf(row.ByName["question"])
	hasKeys := row.ByName["id"] != nil && row.ByName["domain"] != nil
	isOwn := row.Has(DialogueColumn) || row.Has(TurnColumn) || row.Has(turnsColumn)
	return hasKeys && !isOwn && strings.HasPrefix(question, "user:")
}

func (r *reading) parseDoc2Dial(row row) ([]schemas.Dialogue, error) {
	id := row.KeyText("id")
	cut := strings.LastIndexByte(id, '_')
	if cut < 1 {
		return nil, fmt.Errorf(`"id" is %.40q; write the dialogue's id, an underscore and the turn's number`, id)
	}
	var messages []message
	for _, said := range slices.Backward(strings.Split(row.KeyText("question"), "\t")) {
		speaker, text, _ := strings.Cut(said, ":")
		if speaker != "user" && speaker != "agent" {
			return nil, fmt.Errorf(`"question" has the part %.40q; begin each with "user:" or "agent:"`, said)
		}
		messages = append(messages, message{role: roleOf(speaker), text: strings.TrimSpace(text)})
	}
	turn, err := r.lastTurn(messages)
	if err != nil {
		return nil, fmt.Errorf(`"question": %w`, err)
	}
	turn.ID = id
	turn.DialogueID = id[:cut]
	turn.Format = schemas.Doc2Dial
	turn.Domain = row.KeyText("domain")
	row.Ignore(doc2dialLabels)
	row.Finish("")
	return []schemas.Dialogue{{turn}}, nil
}

// findReplies takes each turn's reply from the history of the last turn, since no row has its own.
func (r *reading) findReplies(dialogue schemas.Dialogue) error {
	said := dialogue[len(dialogue)-1].Context
	for i := range dialogue {
		turn := &dialogue[i]
		place := len(turn.Context)
		reply := ""
		if place < len(said) && said[place].Question == turn.Question {
			reply = said[place].Answer
		}
		r.setReply(turn, reply)
	}
	return nil
}
