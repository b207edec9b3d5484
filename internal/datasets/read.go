// Package datasets reads dialogues from published data sets, users' own tables and chat logs, and writes them again
// with their questions rewritten. It recognises each format from the content of the file.
package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// Read is Dialogues for a caller that needs no findings, and has no names of its own for columns.
func Read(path string, split records.Split) ([]schemas.Dialogue, error) {
	dialogues, _, err := Dialogues(records.File{Path: path, Split: split})
	return dialogues, err
}

// Dialogues reads a data file in any format. An error is one line that names the file and the place.
func Dialogues(f records.File) ([]schemas.Dialogue, records.Findings, error) {
	b := NewBuilder(NewReader(f))
	if err := b.Each(b.Add); err != nil {
		return nil, records.Findings{}, err
	}
	dialogues, err := b.Complete()
	return dialogues, b.Findings(), err
}

// NewReader returns a reader of records that knows the columns of dialogues and logs.
func NewReader(f records.File) *records.Reader { return newReading(f).Reader }

// reading is one pass over a file of dialogues. The parsers of the formats are its methods.
type reading struct{ *records.Reader }

func newReading(f records.File) *reading {
	r := &reading{}
	r.Reader = records.NewReader(f, records.Contents{
		Names:         namesOf(f.Columns),
		Guesses:       otherNames,
		Optional:      []records.Column{titleColumn, RewriteColumn, messagesColumn, roleColumn, timeColumn},
		Advice:        tableColumns + ", or else text and label; " + mapRows,
		HeaderHint:    "input",
		ImpliedHeader: r.headerOfMessages,
		RowsInObject:  r.conversationsInStore,
	})
	return r
}

// headerOfMessages accepts a first line whose only known column is that of a log's messages.
func (r *reading) headerOfMessages(first []byte) (header []string, separator rune) {
	if len(first) > records.MaxTextBytes {
		return nil, 0
	}
	for _, separator := range records.Separators {
		cells := records.SplitLine(first, separator)
		if slices.ContainsFunc(cells, func(name string) bool { return r.ColumnOf(name) == messagesColumn }) {
			return cells, separator
		}
	}
	return nil, 0
}

// Builder gathers the dialogues of a file's records in their order, and refuses repeated ids.
type Builder struct {
	*reading
	layout
	dialogues []schemas.Dialogue
	position  map[string]int // in dialogues, by dialogue id
	turns     map[string]bool
}

// NewBuilder returns a builder for the records of a reader that NewReader made.
func NewBuilder(r *records.Reader) *Builder {
	return &Builder{reading: &reading{r}, position: map[string]int{}, turns: map[string]bool{}}
}

// IsEmpty reports whether the builder has been given neither a dialogue nor a record of a log.
func (b *Builder) IsEmpty() bool { return b.dialogues == nil && b.log == nil }

// Add takes in the next record. The first record decides the format.
func (b *Builder) Add(rec records.Record) error {
	dialogues, err := b.parseRecord(rec)
	if err != nil {
		return err
	}
	return b.addAll(dialogues)
}

func (b *Builder) addAll(dialogues []schemas.Dialogue) error {
	for _, dialogue := range dialogues {
		if err := b.addDialogue(dialogue); err != nil {
			return err
		}
	}
	return nil
}

// parseRecord takes the layout from the first record that it is given. A log has no dialogues
// until all its records are read, so a log's record gives none.
func (b *Builder) parseRecord(rec records.Record) (_ []schemas.Dialogue, err error) {
	if b.parse == nil && b.parseRow == nil && b.log == nil {
		b.layout, err = b.recognise(rec)
		if err != nil {
			return nil, err
		}
	}
	if b.keys != nil {
		b.findOtherKeys(rec, b.keys)
	}
	if b.parse != nil {
		return b.parse(rec)
	}
	row, err := b.decodeRow(rec)
	switch {
	case err != nil:
		return nil, err
	case b.log != nil:
		return nil, b.log.add(row)
	}
	return b.parseRow(row)
}

func (b *Builder) addDialogue(dialogue schemas.Dialogue) error {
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
func (b *Builder) gather() error {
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

// Complete returns the dialogues, once all the records have been added.
func (b *Builder) Complete() ([]schemas.Dialogue, error) {
	if err := b.gather(); err != nil {
		return nil, fmt.Errorf("%s: %w", b.Name, err)
	}
	if len(b.dialogues) == 0 {
		return nil, errors.New(b.Name + ": holds no dialogues")
	}
	for _, dialogue := range b.dialogues {
		slices.SortStableFunc(dialogue, func(a, b schemas.Turn) int { return cmp.Compare(a.Number, b.Number) })
		if b.finish != nil {
			if err := b.finish(dialogue); err != nil {
				return nil, fmt.Errorf("%s: %w", b.Name, err)
			}
		}
	}
	return b.dialogues, nil
}

// TurnID returns the id of a turn, in the formats that give a turn only a number.
func TurnID(dialogueID string, number int) string {
	return dialogueID + "#" + strconv.Itoa(number)
}

// OwnNumber returns the number that the file gives a turn, which need not be the turn's place. It undoes TurnID.
func OwnNumber(turn schemas.Turn) int {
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
