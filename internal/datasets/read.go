// Package datasets reads the files of conversational QA data sets and their
// predictions, and divides dialogues into splits.
package datasets

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"reask/schemas"
)

// Split names the part of a data set that is wanted from an archive. It may be empty.
type Split string

// The splits of a data set.
const (
	Train      Split = "train"
	Validation Split = "validation"
	Test       Split = "test"
)

// Read reads a file of CoQA, QuAC, CANARD, QReCC, users' own dialogues or labelled
// texts, and recognises which from its content. The file may be a zip archive: the member
// is then the one that the path names after a #, the only one, or the one whose
// name fits the split. An error is one line that names the file and the place.
func Read(path string, split Split) ([]schemas.Dialogue, error) {
	file, name, err := load(path, split)
	if err != nil {
		return nil, err
	}
	b := builder{position: map[string]int{}, turns: map[string]bool{}}
	err = file.eachRecord(func(r record) error {
		if b.parse == nil {
			if b.layout, err = recognise(r); err != nil {
				return err
			}
		}
		dialogues, err := b.parse(r)
		if err != nil {
			return err
		}
		return b.add(dialogues)
	})
	if err != nil {
		return nil, err
	}
	if len(b.dialogues) == 0 {
		return nil, fmt.Errorf("%s: holds no dialogues", name)
	}
	for _, dialogue := range b.dialogues {
		if slices.SortStableFunc(dialogue, func(a, b schemas.Turn) int { return cmp.Compare(a.Number, b.Number) }); b.finish != nil {
			b.finish(dialogue)
		}
	}
	return b.dialogues, nil
}

// layout is how a format's records are read.
type layout struct {
	// parse decodes one record into dialogues, none of them empty.
	parse  func(record) ([]schemas.Dialogue, error)
	byTurn bool                   // a record is one turn, and parse gives that part of a dialogue
	finish func(schemas.Dialogue) // completes one whose turns are in order; may be nil
}

// recognise tells the format from the keys of the first record.
func recognise(first record) (layout, error) {
	r, err := first.peek()
	has := func(key string) bool { return r[plainName(key)] != nil }
	switch {
	case err != nil:
		return layout{}, err
	case has("turns"):
		return layout{parse: parseOwn}, nil
	case has("paragraphs"):
		return layout{parse: parseQuAC}, nil
	case has("story") && bytes.HasPrefix(r["answers"], []byte("{")):
		return layout{parse: parseHubCoQA}, nil
	case has("story"):
		return layout{parse: parseCoQA}, nil
	case has("orig_answers"):
		return layout{parse: parseHubQuAC}, nil
	case has("quac_dialog_id"), has("question_no"):
		return layout{parse: parseCANARD, byTurn: true}, nil
	case has("conversation_no"), has("turn_no") && !r.has("dialogue_id"):
		return layout{parse: parseQReCC, byTurn: true}, nil
	case r.has("question") && (r.has("dialogue_id") || r.has("passage")), r.has("dialogue_id") && r.has("passage"):
		rows := &turnRows{first: map[string]schemas.Turn{}, count: map[string]int{}}
		return layout{rows.parse, true, rows.finish}, nil
	case has("passage"):
		return layout{parse: parseOwn}, nil // which says what the record lacks
	case r.has("text") && r.has("label"):
		return layout{parse: parseLabelled}, nil
	case has("best_span_str"), has("turn_id") && has("answer"):
		return layout{}, errors.New("these are predictions, not dialogues; give the data file that they answer")
	}
	return layout{}, errors.New("not CoQA, QuAC, CANARD or QReCC; " + tableColumns + ", and JSON Lines a dialogue a line, as " + ownExample)
}

// builder gathers dialogues in file order and rejects repeated ids.
type builder struct {
	layout
	dialogues []schemas.Dialogue
	position  map[string]int // in dialogues, by dialogue id
	turns     map[string]bool
}

func (b *builder) add(dialogues []schemas.Dialogue) error {
	for _, dialogue := range dialogues {
		id := dialogue[0].DialogueID
		at, seen := b.position[id]
		switch {
		case !seen:
			at, b.position[id] = len(b.dialogues), len(b.dialogues)
			b.dialogues = append(b.dialogues, dialogue)
		case !b.byTurn:
			return fmt.Errorf("the dialogue id %q is used twice; give each dialogue its own", id)
		default:
			b.dialogues[at] = append(b.dialogues[at], dialogue...)
		}
		for _, turn := range dialogue {
			if b.turns[turn.ID] {
				return fmt.Errorf("the turn %q comes twice; remove or renumber one", turn.ID)
			}
			if err := checkSize(turn, len(b.dialogues[at])); err != nil {
				return err
			}
			b.turns[turn.ID] = true
		}
	}
	return nil
}

// turnID names a turn in the formats that give it only a number.
func turnID(dialogueID string, number int) string {
	return dialogueID + "#" + strconv.Itoa(number)
}

func missing(key string) error { return fmt.Errorf("%q is missing or empty", key) }

// checkSpan checks offsets against a passage's length in code points.
func checkSpan(start, end, length int) error {
	if start < 0 || start > end || end > length {
		return fmt.Errorf("the span from %d to %d is not within the passage of %d characters; offsets count code points, not bytes",
			start, end, length)
	}
	return nil
}

func notNumbered(key string) error {
	return fmt.Errorf("%q is missing or below 1; number the turns from 1", key)
}
