package datasets

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"reask/internal/store"

	"reask/internal/records"
	"reask/schemas"
)

// WriteRewritten copies a data file with its questions replaced by their rewrites, which are keyed by turn id. A
// dialogue without rewrites is left out.
//
// It edits the file's own records where it can, so that keys that reask does not read are kept. Parquet becomes JSON
// Lines. A table of turns, or a file with mapped columns, becomes JSON Lines of users' own dialogues. Logs and the
// formats without passages become chat logs.
func WriteRewritten(w io.Writer, f records.File, rewrites map[string]string) error {
	b := NewBuilder(NewReader(f), nil) // which only parses, and so keeps nothing
	var kept [][]byte
	notEditable := errors.New("its records cannot be edited")
	err := b.Each(func(rec records.Record) error {
		dialogues, err := b.parseRecord(rec)
		switch {
		case err != nil || len(dialogues) == 0 && b.log == nil:
			return err
		case b.byTurn || len(b.Mapped) > 0 || b.log != nil:
			return notEditable
		}
		edited, err := rewriteRecord(rec.Text, dialogues, rewrites)
		if edited != nil {
			kept = append(kept, edited)
		}
		return err
	})
	if errors.Is(err, notEditable) {
		return writeGeneric(w, f, rewrites)
	} else if err != nil {
		return err
	}

	pieces := kept // a line each
	if b.BeforeList != nil {
		pieces = [][]byte{b.BeforeList, bytes.Join(kept, []byte(",\n")), bytes.TrimSpace(b.AfterList)}
	}
	_, err = w.Write(append(bytes.Join(pieces, []byte("\n")), '\n'))
	return err
}

type object = map[string]any

// rewriteRecord edits the record at the start of the text, which holds these
// dialogues. It gives nil if none of them is kept.
func rewriteRecord(text []byte, dialogues []schemas.Dialogue, rewrites map[string]string) ([]byte, error) {
	var record object
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // long ids keep their digits
	if err := decoder.Decode(&record); err != nil {
		return nil, err
	}
	edit := func(dialogue schemas.Dialogue, turns []any, name string) (kept bool) {
		for i, turn := range dialogue {
			rewrite, found := rewrites[turn.ID]
			if !found {
				continue
			}
			fields, isObject := turns[i].(object)
			if isObject {
				fields[keyIn(fields, name)] = rewrite
			} else {
				turns[i] = rewrite
			}
			kept = true
		}
		return kept
	}

	var kept bool
	format := dialogues[0][0].Format
	isHubQuAC := format == schemas.QuAC && record[keyIn(record, "paragraphs")] == nil
	switch {
	case format == schemas.CoQA, isHubQuAC:
		kept = edit(dialogues[0], list(record, "questions"), "input_text")
	case format == schemas.QuAC, format == schemas.SQuAD:
		var paragraphs []any
		hasNoQuestions := func(paragraph any) bool { return len(list(paragraph, "qas")) == 0 }
		asked := slices.DeleteFunc(list(record, "paragraphs"), hasNoQuestions)
		for i, paragraph := range asked {
			if edit(dialogues[i], list(paragraph, "qas"), "question") {
				paragraphs, kept = append(paragraphs, paragraph), true
			}
		}
		record[keyIn(record, "paragraphs")] = paragraphs
	default:
		kept = edit(dialogues[0], list(record, "turns"), "question")
	}
	if !kept {
		return nil, nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(record)
	return bytes.TrimSpace(out.Bytes()), err
}

// list gives an object's list. If CoQA's fields each have their own, it is that of the texts.
func list(of any, name string) []any {
	fields, _ := of.(object)
	value := fields[keyIn(fields, name)]
	_, hasLists := value.(object)
	if hasLists {
		return list(value, "input_text")
	}
	items, _ := value.([]any)
	return items
}

// keyIn is how an object spells a key, whose letter case does not count.
func keyIn(fields object, name string) string {
	for key := range fields {
		if records.PlainName(key) == records.PlainName(name) {
			return key
		}
	}
	return name
}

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
