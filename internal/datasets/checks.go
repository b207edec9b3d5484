package datasets

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"reask/internal/metrics"
	"reask/internal/records"
	"reask/schemas"
)

// Passages and answers are optional in a file, and checked by what needs them.

// NeedPassages returns an error if a dialogue lacks the passage that a reader needs. The error follows the data's name
// in a message.
func NeedPassages(dialogues iter.Seq[schemas.Dialogue]) error {
	for dialogue := range dialogues {
		if err := needPassage(dialogue); err != nil {
			return err
		}
	}
	return nil
}

func needPassage(dialogue schemas.Dialogue) error {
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
	return nil
}

// NeedAnswers returns an error if the dialogues have no answers to score against. Logs often end with a question, so
// one reply in a log is enough. The error follows the data's name in a message.
func NeedAnswers(dialogues iter.Seq[schemas.Dialogue]) error {
	var noReply error
	for dialogue := range dialogues {
		switch format := dialogue[0].Format; {
		case format.IsLog() && hasReply(dialogue):
			return nil
		case format.IsLog():
			noReply = errors.New("has no reply of the assistant's to score against: give logs that have them")
			continue
		case !format.HasPassages():
			return needPassage(dialogue)
		}
		for _, turn := range dialogue {
			if len(turn.References) == 0 {
				return fmt.Errorf("has no answers for turn %d of dialogue %.40q: "+
					"add them, or an empty one if the passage has none", turn.Number, turn.DialogueID)
			}
		}
	}
	return noReply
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
func Unquoted(dialogues iter.Seq[schemas.Dialogue]) (count int) {
	for dialogue := range dialogues {
		var passage, lowered string // a passage may have 1 MB and 1,000 turns, so it is lower-cased once
		for _, turn := range dialogue {
			if !isUnquotedInItsCase(turn) {
				continue
			}
			if turn.Passage != passage {
				passage = turn.Passage
				lowered = strings.ToLower(passage)
			}
			if !strings.Contains(lowered, strings.ToLower(strings.TrimSpace(turn.Answer))) {
				count++
			}
		}
	}
	return count
}

// isUnquotedInItsCase reports whether a turn's answer should be in its passage, and is not there letter for letter.
func isUnquotedInItsCase(turn schemas.Turn) bool {
	if turn.Passage == "" || turn.Format == schemas.CoQA || turn.Start >= 0 || turn.Unanswered {
		return false
	}
	normal := metrics.Normalize(turn.Answer)
	return normal != "yes" && normal != "no" && !strings.Contains(turn.Passage, strings.TrimSpace(turn.Answer))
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
