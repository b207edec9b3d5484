package datasets

import (
	"errors"
	"fmt"
	"io"

	"reask/schemas"
)

// The limits that docs/data.md states.
const (
	maxFileBytes    = 2_000_000_000 // unpacked
	maxRecordBytes  = 32_000_000
	maxPassageBytes = 1_000_000
	maxTextBytes    = 100_000 // of a question, an answer or a rewrite
	maxTurns        = 1000
)

var (
	errLargeFile   = errors.New("the data is over 2 GB; give a part of it")
	errLargeRecord = errors.New("the record is over 32 MB; look for a quote that is never closed, or divide it")
)

// checkSize refuses a turn that is past a limit, given how many its dialogue has.
func checkSize(turn schemas.Turn, turns int) error {
	longest := max(len(turn.Question), len(turn.Answer), len(turn.Rewrite), len(turn.Title), len(turn.Section))
	for _, reference := range turn.References {
		longest = max(longest, len(reference))
	}
	switch {
	case turns > maxTurns, len(turn.Context) > maxTurns:
		return fmt.Errorf("the dialogue %.40q has over %d turns; divide it, or give each dialogue its own id", turn.DialogueID, maxTurns)
	case len(turn.Passage) > maxPassageBytes:
		return errors.New("the passage is over 1 MB; give the part that the dialogue is about")
	case longest > maxTextBytes:
		return fmt.Errorf("a text of the turn %.40q is over 100 kB; shorten it", turn.ID)
	}
	return nil
}

// metered reads a text, but no further than one record may reach.
type metered struct {
	text       []byte
	read, from int // from is where the record began
}

func (m *metered) Read(into []byte) (int, error) {
	end := min(len(m.text), m.from+maxRecordBytes)
	switch {
	case m.read == len(m.text):
		return 0, io.EOF
	case m.read >= end:
		return 0, errLargeRecord
	}
	n := copy(into, m.text[m.read:end])
	m.read += n
	return n, nil
}
