// Package spool keeps the dialogues of a large file on disk, so that planning and splitting need memory only for
// a small reference to each. The dialogues of a small file stay in memory.
package spool

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"reask/schemas"
)

// Dialogue refers to a dialogue that is in memory or in a spool's file.
type Dialogue struct {
	ID     string
	Format schemas.Format
	Turns  int

	held   schemas.Dialogue // nil if it is in the file
	file   *os.File
	offset int64
	size   int
}

// Hold refers to a dialogue that stays in memory.
func Hold(dialogue schemas.Dialogue) Dialogue {
	return Dialogue{ID: dialogue[0].DialogueID, Format: dialogue[0].Format, Turns: len(dialogue), held: dialogue}
}

// Read returns the dialogue's turns, which the caller must not change. The texts of a dialogue share their memory,
// so a caller that keeps one text of many dialogues should clone it.
//
// No other process can reach the file, so only a broken disk can fail the read. That panics, as with swapped memory.
func (d Dialogue) Read() schemas.Dialogue {
	if d.held != nil {
		return d.held
	}
	packed := make([]byte, d.size)
	if _, err := d.file.ReadAt(packed, d.offset); err != nil {
		panic(fmt.Errorf("reading a temporary file back: %w; check the disk of TMPDIR", err))
	}
	return unpack(packed, d.Turns)
}

// Dialogues is a list of references.
type Dialogues []Dialogue

// HoldAll refers to dialogues that stay in memory.
func HoldAll(dialogues []schemas.Dialogue) (references Dialogues) {
	for _, dialogue := range dialogues {
		references = append(references, Hold(dialogue))
	}
	return references
}

// Each reads one dialogue at a time.
func (ds Dialogues) Each() iter.Seq[schemas.Dialogue] {
	return func(yield func(schemas.Dialogue) bool) {
		for _, d := range ds {
			if !yield(d.Read()) {
				return
			}
		}
	}
}

// EachTurn is Each, turn by turn.
func (ds Dialogues) EachTurn() iter.Seq[schemas.Turn] {
	return func(yield func(schemas.Turn) bool) {
		for dialogue := range ds.Each() {
			for _, turn := range dialogue {
				if !yield(turn) {
					return
				}
			}
		}
	}
}

// Read returns all the dialogues at once.
func (ds Dialogues) Read() []schemas.Dialogue { return slices.Collect(ds.Each()) }

// Any reports whether some turn passes the test.
func (ds Dialogues) Any(test func(schemas.Turn) bool) bool {
	return slices.ContainsFunc(ds, func(d Dialogue) bool { return slices.ContainsFunc(d.Read(), test) })
}

// Turns counts the turns without reading any.
func (ds Dialogues) Turns() (count int) {
	for _, d := range ds {
		count += d.Turns
	}
	return count
}

// Spool takes in the dialogues of one file.
type Spool struct {
	room      int // how many more bytes may stay in memory
	dialogues Dialogues
	packed    []byte // is used again for each dialogue

	file    *os.File // nil until there is no room. It is closed once nothing refers to it.
	out     *bufio.Writer
	written int64
}

// New returns a spool that keeps about so many bytes of dialogues in memory.
func New(room int) *Spool { return &Spool{room: room} }

// Add takes in the next dialogue.
func (s *Spool) Add(dialogue schemas.Dialogue) error {
	s.packed = pack(s.packed[:0], dialogue)
	s.room -= len(s.packed) + turnBytes*len(dialogue)
	if s.room >= 0 {
		s.dialogues = append(s.dialogues, Hold(dialogue))
		return nil
	}
	if s.file == nil {
		if err := s.create(); err != nil {
			return cannotWrite(err)
		}
	}
	if _, err := s.out.Write(s.packed); err != nil {
		return cannotWrite(err)
	}
	s.dialogues = append(s.dialogues, Dialogue{
		ID: strings.Clone(dialogue[0].DialogueID), Format: dialogue[0].Format, Turns: len(dialogue),
		file: s.file, offset: s.written, size: len(s.packed),
	})
	s.written += int64(len(s.packed))
	return nil
}

// create makes a file without a name, which is gone even if the process is killed.
func (s *Spool) create() error {
	file, err := os.CreateTemp("", "reask-")
	if err != nil {
		return err
	}
	if err := os.Remove(file.Name()); err != nil {
		return errors.Join(err, file.Close())
	}
	s.file = file
	s.out = bufio.NewWriterSize(file, 1<<20)
	return nil
}

// Finish returns the dialogues in the order in which they were added.
func (s *Spool) Finish() (Dialogues, error) {
	if s.out != nil {
		if err := s.out.Flush(); err != nil {
			return nil, cannotWrite(err)
		}
	}
	return s.dialogues, nil
}

func cannotWrite(err error) error {
	return fmt.Errorf("a file this large needs a temporary copy: %w; set TMPDIR to a folder with room for it", err)
}
