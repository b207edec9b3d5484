// Package datasets reads the files of conversational QA data sets and their
// predictions, and divides dialogues into splits.
package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"reask/internal/metrics"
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

// Read is File.Dialogues, for a caller that needs nothing but the dialogues.
func Read(path string, split Split) ([]schemas.Dialogue, error) {
	dialogues, _, err := File{Path: path, Split: split}.Dialogues()
	return dialogues, err
}

// Dialogues reads a data file in any format, which it recognises from the content.
// An error is one line that names the file and the place.
func (f File) Dialogues() ([]schemas.Dialogue, Findings, error) {
	b := newBuilder(newReading(f))
	if err := b.eachRecord(b.addRecord); err != nil {
		return nil, Findings{}, err
	}
	dialogues, err := b.complete()
	return dialogues, b.findings(), err
}

// builder gathers dialogues in file order and rejects repeated ids.
type builder struct {
	*reading
	layout
	dialogues []schemas.Dialogue
	position  map[string]int // in dialogues, by dialogue id
	turns     map[string]bool
}

func newBuilder(r *reading) *builder {
	return &builder{reading: r, position: map[string]int{}, turns: map[string]bool{}}
}

func (b *builder) addRecord(rec record) error {
	dialogues, err := b.parseRecord(rec)
	if err != nil || b.log != nil {
		return err
	}
	return b.addAll(dialogues)
}

func (b *builder) addAll(dialogues []schemas.Dialogue) error {
	for _, dialogue := range dialogues {
		if err := b.add(dialogue); err != nil {
			return err
		}
	}
	return nil
}

// parseRecord takes the layout from the first record that it is given. A log has no dialogues
// until all its records are read, so for a log's record the result only shows the format.
func (b *builder) parseRecord(rec record) (_ []schemas.Dialogue, err error) {
	if b.parse == nil && b.log == nil {
		b.layout, err = b.recognise(rec)
		if err != nil {
			return nil, err
		}
	}
	if b.log != nil {
		return []schemas.Dialogue{{{Format: schemas.Chat}}}, b.log.add(rec)
	}
	if b.keys != nil {
		b.findOtherKeys(rec, b.keys)
	}
	return b.parse(rec)
}

func (b *builder) add(dialogue schemas.Dialogue) error {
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
		if err := checkTurn(turn, len(b.dialogues[at])); err != nil {
			return err
		}
		if b.turns[turn.ID] {
			return fmt.Errorf("the turn %q comes twice; remove or renumber one", turn.ID)
		}
		b.turns[turn.ID] = true
	}
	return nil
}

// gather does what needs all the records: it puts a log's conversations together, or orders a table's rows.
func (b *builder) gather() error {
	if b.order != nil {
		return b.order(b.dialogues)
	}
	if b.log == nil {
		return nil
	}
	dialogues, err := b.log.dialogues()
	if err != nil {
		return err
	}
	return b.addAll(dialogues)
}

func (b *builder) complete() ([]schemas.Dialogue, error) {
	if err := b.gather(); err != nil {
		return nil, fmt.Errorf("%s: %w", b.name, err)
	}
	if len(b.dialogues) == 0 {
		return nil, errors.New(b.name + ": holds no dialogues")
	}
	for _, dialogue := range b.dialogues {
		slices.SortStableFunc(dialogue, func(a, b schemas.Turn) int { return cmp.Compare(a.Number, b.Number) })
		if b.finish != nil {
			if err := b.finish(dialogue); err != nil {
				return nil, fmt.Errorf("%s: %w", b.name, err)
			}
		}
		if b.revision == 0 && metrics.DependsOnScript(dialogue) {
			b.revise()
		}
	}
	return b.dialogues, nil
}

// turnID names a turn in the formats that give it only a number.
func turnID(dialogueID string, number int) string {
	return dialogueID + "#" + strconv.Itoa(number)
}

// ownNumber undoes turnID. It is the number that the file gives a turn, which need not be its place.
func ownNumber(turn schemas.Turn) int {
	number, err := strconv.Atoi(strings.TrimPrefix(turn.ID, turn.DialogueID+"#"))
	if err != nil { // the format names its turns
		return turn.Number
	}
	return number
}

func missing(key string) error { return fmt.Errorf("%q is missing or empty", key) }

// checkSpan checks offsets against a passage's length in code points.
func checkSpan(start, end, length int) error {
	if start < 0 || start > end || end > length {
		return fmt.Errorf("the span from %d to %d is not within the passage of %d characters; "+
			"offsets count code points, not bytes", start, end, length)
	}
	return nil
}

func notNumbered(key string) error {
	return fmt.Errorf("%q is missing or below 1; number the turns from 1", key)
}
