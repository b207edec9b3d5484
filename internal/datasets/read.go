// Package datasets reads the files of conversational QA data sets and their
// predictions, and divides dialogues into splits.
package datasets

import (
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

// Read reads a file of CoQA, QuAC, CANARD, QReCC or users' own dialogues, and
// recognises which from its content. The file may be a zip archive: the member
// is then the one that the path names after a #, the only one, or the one whose
// name fits the split. An error is one line that names the file and the place.
func Read(path string, split Split) ([]schemas.Dialogue, error) {
	file, err := load(path, split)
	if err != nil {
		return nil, err
	}
	var (
		parse   parser
		builder = newBuilder()
	)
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
		return builder.add(dialogues)
	})
	if err != nil {
		return nil, err
	}
	if len(builder.dialogues) == 0 {
		return nil, fmt.Errorf("%s: holds no dialogues", file.name)
	}
	for _, dialogue := range builder.dialogues {
		slices.SortStableFunc(dialogue, func(a, b schemas.Turn) int { return a.Number - b.Number })
	}
	return builder.dialogues, nil
}

// A parser decodes one record into dialogues, none of them empty. In the
// formats with a record a turn, it returns that part of a dialogue.
type parser func(record) ([]schemas.Dialogue, error)

// recognise tells the format from the keys of the first record.
func recognise(first record) (parser, error) {
	has, err := first.keys()
	switch {
	case err != nil:
		return nil, err
	case has["turns"]:
		return parseOwn, nil
	case has["paragraphs"]:
		return parseQuAC, nil
	case has["story"]:
		return parseCoQA, nil
	case has["quac_dialog_id"], has["question_no"]:
		return parseCANARD, nil
	case has["conversation_no"], has["turn_no"]:
		return parseQReCC, nil
	case has["passage"]:
		return parseOwn, nil // which says what the record lacks
	case has["best_span_str"], has["turn_id"] && has["answer"]:
		return nil, errors.New("these are predictions, not dialogues; give the data file that they answer")
	}
	return nil, errors.New("not CoQA, QuAC, CANARD or QReCC; write your own dialogues one a line, as " + ownExample)
}

// builder gathers dialogues in file order and rejects repeated ids.
type builder struct {
	dialogues []schemas.Dialogue
	position  map[string]int // in dialogues, by dialogue id
	turns     map[string]bool
}

func newBuilder() *builder {
	return &builder{position: map[string]int{}, turns: map[string]bool{}}
}

func (b *builder) add(dialogues []schemas.Dialogue) error {
	for _, dialogue := range dialogues {
		id := dialogue[0].DialogueID
		at, seen := b.position[id]
		switch {
		case !seen:
			b.position[id] = len(b.dialogues)
			b.dialogues = append(b.dialogues, dialogue)
		case dialogue[0].Format.HasPassages():
			return fmt.Errorf("the dialogue id %q is used twice; give each dialogue its own", id)
		default:
			b.dialogues[at] = append(b.dialogues[at], dialogue...)
		}
		for _, turn := range dialogue {
			if b.turns[turn.ID] {
				return fmt.Errorf("the turn %q comes twice; remove or renumber one", turn.ID)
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
