package datasets

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"reask/internal/records"

	"reask/internal/metrics"
	"reask/schemas"
)

// Passages and answers are optional in a file, and checked by what needs them.

// NeedPassages returns an error if a dialogue lacks the passage that a reader needs. The error follows the data's name
// in a message.
func NeedPassages(dialogues []schemas.Dialogue) error {
	for _, dialogue := range dialogues {
		first := dialogue[0]
		switch {
		case first.Format == schemas.Labelled:
			return errors.New("has labelled texts, and no passages: give dialogues")
		case first.Format.IsLog() && first.Passage == "":
			return errors.New("has conversations but no passages, and a reader needs them: " +
				"give a corpus and a retriever, or dialogues with passages")
		case !first.Format.HasPassages():
			return errors.New("has rewrites but no passages: give CoQA, QuAC or your own dialogues")
		case first.Passage == "" && HasOnePassage(dialogue):
			return fmt.Errorf(`has no passage for dialogue %.40q, and a reader needs one: `+
				`add it, or name its column in "columns", as in --columns passage=NAME`, first.DialogueID)
		}
		for _, turn := range dialogue {
			if turn.Passage == "" {
				return fmt.Errorf("has no passage for the turn %.40q, and a reader needs one: "+
					"add it, or put the dialogue's passage in its first row", turn.ID)
			}
		}
	}
	return nil
}

// NeedAnswers returns an error if the dialogues have no answers to score against. Logs often end with a question, so
// one reply in a log is enough. The error follows the data's name in a message.
func NeedAnswers(dialogues []schemas.Dialogue) error {
	if len(dialogues) > 0 && dialogues[0][0].Format.IsLog() {
		if !slices.ContainsFunc(dialogues, hasReply) {
			return errors.New("has no reply of the assistant's to score against: give logs that have them")
		}
		return nil
	}
	for _, dialogue := range dialogues {
		if !dialogue[0].Format.HasPassages() {
			return NeedPassages(dialogues)
		}
		for _, turn := range dialogue {
			if len(turn.References) == 0 {
				return fmt.Errorf("has no answers for turn %d of dialogue %.40q: "+
					"add them, or an empty one if the passage has none", turn.Number, turn.DialogueID)
			}
		}
	}
	return nil
}

func hasReply(dialogue schemas.Dialogue) bool {
	return slices.ContainsFunc(dialogue, func(turn schemas.Turn) bool { return len(turn.References) > 0 })
}

// HasOnePassage reports whether all the turns of a dialogue have the same passage, which may be empty.
func HasOnePassage(dialogue schemas.Dialogue) bool {
	return !slices.ContainsFunc(dialogue, func(turn schemas.Turn) bool { return turn.Passage != dialogue[0].Passage })
}

// Unquoted counts the answers that a reader cannot find in their passages as they are written.
// It leaves out CoQA, whose answers are known to be free-form.
func Unquoted(dialogues []schemas.Dialogue) (count int) {
	for _, dialogue := range dialogues {
		var passage string
		for i, turn := range dialogue {
			if i == 0 || turn.Passage != dialogue[i-1].Passage {
				passage = strings.ToLower(turn.Passage)
			}
			if passage == "" || turn.Format == schemas.CoQA || turn.Start >= 0 || turn.Unanswered {
				continue
			}
			normal := metrics.Normalize(turn.Answer)
			answer := strings.ToLower(strings.TrimSpace(turn.Answer))
			if normal != "yes" && normal != "no" && !strings.Contains(passage, answer) {
				count++
			}
		}
	}
	return count
}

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
	switch err := checkDialogue(turn.DialogueID, turn.Passage, max(turns, len(turn.Context))); {
	case err != nil:
		return err
	case longest > records.MaxTextBytes, len(turn.ID) > records.MaxTextBytes:
		return fmt.Errorf("a text of the turn %.40q is over 100 kB; shorten it", turn.ID)
	case len(turn.References) > maxAnswers:
		return fmt.Errorf("the turn %.40q has over %d answers; keep fewer", turn.ID, maxAnswers)
	}
	return nil
}

// checkDialogue refuses a dialogue before its turns are made, each of which may search the passage.
func checkDialogue(id, passage string, turns int) error {
	switch {
	case turns > maxTurns:
		return tooManyTurns(id)
	case len(passage) > records.MaxPassageBytes:
		return errors.New("the passage is over 1 MB; give the part that the dialogue is about")
	}
	return nil
}

func tooManyTurns(dialogueID string) error {
	return fmt.Errorf("the dialogue %.40q has over %d turns; divide it, or give each dialogue its own id",
		dialogueID, maxTurns)
}
