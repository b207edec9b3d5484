package datasets

import (
	"errors"
	"fmt"

	"reask/internal/records"
	"reask/schemas"
)

// The limits on a dialogue that docs/data.md states.
const (
	maxTurns   = 1000
	maxAnswers = 1000
)

// checkTurn refuses a turn that is past a limit, given how many its dialogue has.
func checkTurn(turn schemas.Turn, turns int) error {
	longest := max(len(turn.Question), len(turn.Answer), len(turn.Rewrite), len(turn.Title), len(turn.Section))
	for _, reference := range turn.References {
		longest = max(longest, len(reference))
	}
	switch {
	case turns > maxTurns, len(turn.Context) > maxTurns:
		return tooManyTurns(turn.DialogueID)
	case len(turn.Passage) > records.MaxPassageBytes:
		return errLargePassage
	case longest > records.MaxTextBytes, len(turn.ID) > records.MaxTextBytes:
		return fmt.Errorf("a text of the turn %.40q is over 100 kB; shorten it", turn.ID)
	case len(turn.References) > maxAnswers:
		return fmt.Errorf("the turn %.40q has over %d answers; keep fewer", turn.ID, maxAnswers)
	}
	return nil
}

var errLargePassage = errors.New("the passage is over 1 MB; give the part that the dialogue is about")

// checkDialogue refuses a dialogue before its turns are made, each of which may search the passage.
func checkDialogue(id, passage string, turns int) error {
	switch {
	case turns > maxTurns:
		return tooManyTurns(id)
	case len(passage) > records.MaxPassageBytes:
		return errLargePassage
	}
	return nil
}

func tooManyTurns(dialogueID string) error {
	return fmt.Errorf("the dialogue %.40q has over %d turns; divide it, or give each dialogue its own id",
		dialogueID, maxTurns)
}
