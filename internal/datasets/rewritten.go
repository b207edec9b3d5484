package datasets

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"reask/internal/store"
	"reask/schemas"
)

// WriteRewritten copies a data file that Read accepts and that has passages, with
// questions replaced by their rewrites, which are keyed by turn id. It edits the
// file's own records, so that keys that reask does not read are kept. A dialogue
// without rewrites is left out. Parquet becomes JSON Lines, and so does a table of turns,
// as users' own dialogues.
func WriteRewritten(w io.Writer, path string, split Split, rewrites map[string]string) error {
	file, _, err := load(path, split)
	if err != nil {
		return err
	}
	var format layout
	var records [][]byte
	var end int64
	byTurn := errors.New("a table of turns")
	err = file.eachRecord(func(r record) error {
		if format.parse == nil {
			if format, err = recognise(r); err != nil || format.byTurn {
				return cmp.Or(err, byTurn)
			}
		}
		dialogues, err := format.parse(r)
		if err != nil {
			return err
		}
		end = r.decoder.InputOffset()
		edited, err := rewriteRecord(r.text, dialogues, rewrites)
		if edited != nil {
			records = append(records, edited)
		}
		return err
	})
	if errors.Is(err, byTurn) {
		return writeOwn(w, path, split, rewrites)
	} else if err != nil {
		return err
	}

	pieces := records // a line each
	if file, isJSON := file.(jsonFile); isJSON {
		if opened, inList := file.openList(&metered{text: file.text}); inList {
			pieces = [][]byte{file.text[:opened.InputOffset()], bytes.Join(records, []byte(",\n")), bytes.TrimSpace(file.text[end:])}
		}
	}
	_, err = w.Write(append(bytes.Join(pieces, []byte("\n")), '\n'))
	return err
}

func writeOwn(w io.Writer, path string, split Split, rewrites map[string]string) error {
	dialogues, err := Read(path, split)
	var records []object
	for _, dialogue := range dialogues {
		var turns []object
		for _, turn := range dialogue {
			turns = append(turns, object{"question": cmp.Or(rewrites[turn.ID], turn.Question), "answers": turn.References, "rewrite": turn.Rewrite})
		}
		if first := dialogue[0]; rewrites[first.ID] != "" {
			records = append(records, object{"id": first.DialogueID, "title": first.Title, "passage": first.Passage, "turns": turns})
		}
	}
	return cmp.Or(err, store.EncodeLines(w, records))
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
	list := func(of any, name string) []any { return of.(object)[keyIn(of, name)].([]any) }
	edit := func(dialogue schemas.Dialogue, turns []any, name string) (kept bool) {
		for i, turn := range dialogue {
			rewrite, found := rewrites[turn.ID]
			if fields, isObject := turns[i].(object); found && isObject {
				fields[keyIn(fields, name)] = rewrite
			} else if found {
				turns[i] = rewrite
			}
			kept = kept || found
		}
		return kept
	}

	var kept bool
	switch format := dialogues[0][0].Format; {
	case format == schemas.CoQA, format == schemas.QuAC && record[keyIn(record, "paragraphs")] == nil: // Hugging Face's QuAC
		kept = edit(dialogues[0], list(record, "questions"), "input_text")
	case format == schemas.QuAC:
		var paragraphs []any
		for i, paragraph := range list(record, "paragraphs") {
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

// keyIn is how an object spells a key, whose letter case does not count.
func keyIn(of any, name string) string {
	for key := range of.(object) {
		if strings.EqualFold(key, name) {
			return key
		}
	}
	return name
}
