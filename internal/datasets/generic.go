package datasets

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

// writeGeneric is WriteRewritten for a file whose own records cannot be edited.
func writeGeneric(w io.Writer, f records.File, rewrites map[string]string) error {
	dialogues, _, err := Dialogues(f)
	if err != nil {
		return err
	}
	// All the records of a file need the same shape.
	asRows := slices.ContainsFunc(dialogues, func(dialogue schemas.Dialogue) bool { return !HasOnePassage(dialogue) })
	isRewritten := func(turn schemas.Turn) bool { return rewrites[turn.ID] != "" }
	var lines []object
	for _, dialogue := range dialogues {
		format := dialogue[0].Format
		switch {
		case !slices.ContainsFunc(dialogue, isRewritten):
		case format.IsLog() || !format.HasPassages():
			lines = append(lines, logRecords(dialogue, rewrites)...)
		case asRows:
			lines = append(lines, rowRecords(dialogue, rewrites)...)
		default:
			lines = append(lines, ownRecord(dialogue, rewrites))
		}
	}
	return store.EncodeLines(w, lines)
}

func turnFields(turn schemas.Turn, rewrites map[string]string) object {
	question := cmp.Or(rewrites[turn.ID], turn.Question)
	return object{"question": question, "answers": turn.References, "rewrite": turn.Rewrite}
}

func ownRecord(dialogue schemas.Dialogue, rewrites map[string]string) object {
	first := dialogue[0]
	hasOwnNumbers := first.Format == schemas.Dialogues && !isNumberedFromOne(dialogue)
	var turns []object
	for _, turn := range dialogue {
		fields := turnFields(turn, rewrites)
		if hasOwnNumbers {
			fields["turn"] = OwnNumber(turn)
		}
		turns = append(turns, fields)
	}
	return object{"id": first.DialogueID, "title": first.Title, "passage": first.Passage, "turns": turns}
}

func isNumberedFromOne(dialogue schemas.Dialogue) bool {
	return !slices.ContainsFunc(dialogue, func(turn schemas.Turn) bool {
		return turn.ID != TurnID(turn.DialogueID, turn.Number)
	})
}

// rowRecords is a table, which alone has a place for each turn's passage.
func rowRecords(dialogue schemas.Dialogue, rewrites map[string]string) (rows []object) {
	for _, turn := range dialogue {
		fields := turnFields(turn, rewrites)
		fields["dialogue_id"] = turn.DialogueID
		fields["turn"] = OwnNumber(turn)
		fields["title"] = turn.Title
		fields["passage"] = turn.Passage
		rows = append(rows, fields)
	}
	return rows
}

// logRecords gives a chat log for each branch of a dialogue. Only CAsT's trees have more than one.
func logRecords(dialogue schemas.Dialogue, rewrites map[string]string) (lines []object) {
	first := dialogue[0]
	questions := schemas.Questions(dialogue)
	for _, last := range questions {
		if slices.ContainsFunc(questions, func(later schemas.Question) bool { return leadsTo(last, later) }) {
			continue
		}
		said := append(slices.Clone(last.History), schemas.Exchange{Question: last.Question, Answer: last.Answer})
		for _, q := range questions {
			if q.ID == last.ID || leadsTo(q, last) {
				said[len(q.History)].Question = cmp.Or(rewrites[q.ID], q.Question)
			}
		}
		record := object{
			"id":       first.DialogueID,
			"domain":   first.Domain,
			"title":    first.Title,
			"passage":  first.Passage,
			"messages": messagesOf(said),
		}
		if len(lines) > 0 {
			record["id"] = fmt.Sprintf("%s/%d", first.DialogueID, len(lines)+1)
		}
		maps.DeleteFunc(record, func(_ string, value any) bool { return value == "" })
		lines = append(lines, record)
	}
	return lines
}

// leadsTo reports whether a question is in the history of a later one.
func leadsTo(q, later schemas.Question) bool {
	place := len(q.History)
	if place >= len(later.History) || later.History[place].Question != q.Question {
		return false
	}
	return slices.Equal(later.History[:place], q.History)
}

func messagesOf(said []schemas.Exchange) (messages []object) {
	for _, exchange := range said {
		messages = append(messages, object{"role": "user", "content": exchange.Question})
		if exchange.Answer != "" {
			messages = append(messages, object{"role": "assistant", "content": exchange.Answer})
		}
	}
	return messages
}
