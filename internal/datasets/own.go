package datasets

import (
	"fmt"
	"strings"

	"reask/internal/metrics"
	"reask/schemas"
)

const ownExample = `{"id": "1", "passage": "...", "turns": [{"question": "...", "answers": ["..."]}]}`

// ownDialogue is one line of a user's own file.
type ownDialogue struct {
	ID      scalar `json:"id"`
	Title   scalar `json:"title"`
	Passage string `json:"passage"`
	Turns   []struct {
		Question string   `json:"question"`
		Rewrite  string   `json:"rewrite"`
		Answers  []scalar `json:"answers"` // nil where unlabelled, empty where unanswered
		Answer   any      `json:"answer"`  // a likely slip, which would read as unlabelled
	} `json:"turns"`
}

func parseOwn(r record) ([]schemas.Dialogue, error) {
	var own ownDialogue
	if err := r.decode(&own); err != nil {
		return nil, err
	}
	var err error
	switch {
	case own.ID == "":
		err = missing("id")
	case strings.TrimSpace(own.Passage) == "":
		err = missing("passage")
	case len(own.Turns) == 0:
		err = missing("turns")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; a dialogue is %s", err, ownExample)
	}

	dialogue := make(schemas.Dialogue, len(own.Turns))
	for i, given := range own.Turns {
		if strings.TrimSpace(given.Question) == "" {
			return nil, fmt.Errorf("turn %d: %w", i+1, missing("question"))
		}
		if given.Answers == nil && given.Answer != nil {
			return nil, fmt.Errorf(`turn %d: has "answer"; write a list, as "answers": ["..."]`, i+1)
		}
		turn := schemas.Turn{
			ID:         turnID(string(own.ID), i+1),
			DialogueID: string(own.ID),
			Number:     i + 1,
			Format:     schemas.Dialogues,
			Title:      string(own.Title),
			Passage:    own.Passage,
			Question:   given.Question,
			Rewrite:    given.Rewrite,
			Start:      -1,
			End:        -1,
		}
		label(&turn, given.Answers)
		dialogue[i] = turn
	}
	return []schemas.Dialogue{dialogue}, nil
}

// label gives a turn its answers, which are nil if it is unlabelled.
func label(turn *schemas.Turn, answers []scalar) {
	if answers != nil {
		turn.References = ownReferences(answers)
		turn.Answer, turn.Unanswered = turn.References[0], turn.References[0] == schemas.Dialogues.NoAnswer()
	}
}

// Unquoted counts the answers that a reader cannot find in their passages as they are written.
// It leaves out CoQA, whose answers are known to be free-form.
func Unquoted(dialogues []schemas.Dialogue) (count int) {
	for _, dialogue := range dialogues {
		passage := strings.ToLower(dialogue[0].Passage)
		for _, turn := range dialogue {
			normal := metrics.Normalize(turn.Answer)
			if turn.Format.HasPassages() && turn.Format != schemas.CoQA && turn.Start < 0 && !turn.Unanswered && normal != "yes" && normal != "no" &&
				!strings.Contains(passage, strings.ToLower(strings.TrimSpace(turn.Answer))) {
				count++
			}
		}
	}
	return count
}

// ownReferences gives every way of saying "no answer" one spelling.
func ownReferences(answers []scalar) []string {
	noAnswer := schemas.Dialogues.NoAnswer()
	if len(answers) == 0 {
		return []string{noAnswer}
	}
	references := make([]string, len(answers))
	for i, answer := range answers {
		references[i] = string(answer)
		normal := metrics.Normalize(references[i])
		if strings.TrimSpace(references[i]) == "" || normal == noAnswer || strings.EqualFold(normal, schemas.QuAC.NoAnswer()) {
			references[i] = noAnswer
		}
	}
	return references
}
