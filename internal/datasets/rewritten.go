package datasets

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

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
	b := NewBuilder(NewReader(f))
	var kept [][]byte
	notEditable := errors.New("its records cannot be edited")
	err := b.Each(func(rec records.Record) error {
		dialogues, err := b.parseRecord(rec)
		switch {
		case err != nil || len(dialogues) == 0:
			return err
		case b.byTurn || len(b.Mapped) > 0 || dialogues[0][0].Format.IsLog():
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
