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
	"reask/internal/spool"
	"reask/schemas"
)

// Read is Dialogues for a caller that needs no findings, and has no names of its own for columns.
func Read(path string, split records.Split) ([]schemas.Dialogue, error) {
	dialogues, _, err := Dialogues(records.File{Path: path, Split: split})
	return dialogues, err
}

// Dialogues reads a data file in any format. An error is one line that names the file and the place.
func Dialogues(f records.File) (dialogues []schemas.Dialogue, findings records.Findings, err error) {
	findings, err = each(f, func(dialogue schemas.Dialogue) error {
		dialogues = append(dialogues, dialogue)
		return nil
	})
	if err != nil {
		return nil, findings, err
	}
	return dialogues, findings, nil
}

// heldBytes is how much of a file's dialogues Spool keeps in memory.
const heldBytes = 32 << 20

// Spool is Dialogues for a file that may be large. If each of its records is a whole dialogue, the file is never
// in memory at once.
func Spool(f records.File) (spool.Dialogues, records.Findings, error) {
	s := spool.New(heldBytes)
	findings, err := each(f, s.Add)
	if err != nil {
		return nil, findings, err
	}
	dialogues, err := s.Finish()
	return dialogues, findings, err
}

func each(f records.File, keep func(schemas.Dialogue) error) (records.Findings, error) {
	b := NewBuilder(NewReader(f), keep)
	if err := b.Each(b.Add); err != nil {
		return records.Findings{}, err
	}
	err := b.Complete()
	return b.Findings(), err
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

// Builder makes dialogues of a file's records, and refuses repeated ids.
type Builder struct {
	*reading
	layout
	keep      func(schemas.Dialogue) error
	dialogues []schemas.Dialogue // those to which a later record may add
	position  map[string]int     // in dialogues, by dialogue id
	turns     map[string]bool
}

// NewBuilder returns a builder for the records of a reader that NewReader made.
// It hands the dialogues to keep in the file's order, each as soon as it is known to be whole.
func NewBuilder(r *records.Reader, keep func(schemas.Dialogue) error) *Builder {
	return &Builder{reading: &reading{r}, keep: keep, position: map[string]int{}, turns: map[string]bool{}}
}

// IsEmpty reports whether the builder has been given neither a dialogue nor a record of a log.
func (b *Builder) IsEmpty() bool { return len(b.position) == 0 && b.log == nil }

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
	if !seen {
		at = len(b.dialogues)
		b.position[id] = at
	}
	if !b.byTurn {
		if seen {
			return fmt.Errorf("the dialogue id %q is used twice; give each dialogue its own", id)
		}
		if err := b.checkTurns(dialogue, len(dialogue)); err != nil {
			return err
		}
		return b.handOver(dialogue)
	}
	if !seen {
		b.dialogues = append(b.dialogues, nil)
	}
	b.dialogues[at] = append(b.dialogues[at], dialogue...)
	return b.checkTurns(dialogue, len(b.dialogues[at]))
}

// checkTurns takes some turns, and how many their dialogue has so far.
func (b *Builder) checkTurns(turns []schemas.Turn, all int) error {
	for _, turn := range turns {
		if err := checkTurn(turn, all); err != nil {
			return err
		}
		if b.turns[turn.ID] {
			return fmt.Errorf("the turn %q comes twice; remove or renumber one", turn.ID)
		}
		b.turns[turn.ID] = true
	}
	return nil
}

// handOver takes a dialogue that has all its turns.
func (b *Builder) handOver(dialogue schemas.Dialogue) error {
	slices.SortStableFunc(dialogue, func(a, b schemas.Turn) int { return cmp.Compare(a.Number, b.Number) })
	if b.finish != nil {
		if err := b.finish(dialogue); err != nil {
			return err
		}
	}
	return b.keep(dialogue)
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

// Complete hands over the remaining dialogues, once all the records have been added.
func (b *Builder) Complete() error {
	if err := b.gather(); err != nil {
		return fmt.Errorf("%s: %w", b.Name, err)
	}
	if len(b.position) == 0 {
		return errors.New(b.Name + ": holds no dialogues")
	}
	for _, dialogue := range b.dialogues {
		if err := b.handOver(dialogue); err != nil {
			return fmt.Errorf("%s: %w", b.Name, err)
		}
	}
	return nil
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
