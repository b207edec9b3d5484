package datasets

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"reask/schemas"
)

// WriteRewritten copies a data file that Read accepts and that has passages, with
// questions replaced by their rewrites, which are keyed by turn id. It edits the
// file's own records, so that keys that reask does not read are kept. A dialogue
// without rewrites is left out.
func WriteRewritten(w io.Writer, path string, split Split, rewrites map[string]string) error {
	file, err := load(path, split)
	if err != nil {
		return err
	}
	var parse parser
	var records [][]byte
	var end int64
	err = file.eachRecord(func(r record) error {
		if parse == nil {
			if parse, err = recognise(r); err != nil {
				return err
			}
		}
		dialogues, err := parse(r)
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
	if err != nil {
		return err
	}

	pieces := records // a line each
	if opened, inList := file.openList(); inList {
		pieces = [][]byte{file.text[:opened.InputOffset()], bytes.Join(records, []byte(",\n")), bytes.TrimSpace(file.text[end:])}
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
	list := func(of any, name string) []any { return of.(object)[keyIn(of, name)].([]any) }
	edit := func(dialogue schemas.Dialogue, turns []any, name string) (kept bool) {
		for i, turn := range dialogue {
			if rewrite, found := rewrites[turn.ID]; found {
				turns[i].(object)[keyIn(turns[i], name)], kept = rewrite, true
			}
		}
		return kept
	}

	var kept bool
	switch dialogues[0][0].Format {
	case schemas.CoQA:
		kept = edit(dialogues[0], list(record, "questions"), "input_text")
	case schemas.QuAC:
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
