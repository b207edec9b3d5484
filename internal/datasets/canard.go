package datasets

import (
	"fmt"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// CANARD holds rewrites and no passages. Each record is one turn, with its own history.

const canardKeys = "QuAC_dialog_id Question_no History Question Rewrite"

// canardNoAnswer is how CANARD's histories spell QuAC's CANNOTANSWER.
const canardNoAnswer = "I don't know."

type canardRow struct {
	DialogueID records.Scalar `json:"QuAC_dialog_id"`
	Number     int            `json:"Question_no"`
	History    []string       `json:"History"`
	Question   *string        `json:"Question"`
	Rewrite    *string        `json:"Rewrite"`
}

func parseCANARD(row canardRow) ([]schemas.Dialogue, error) {
	switch {
	case row.DialogueID == "":
		return nil, missing("QuAC_dialog_id")
	case row.Number < 1:
		return nil, notNumbered("Question_no")
	case row.Question == nil:
		return nil, missing("Question")
	case row.Rewrite == nil:
		return nil, missing("Rewrite")
	case len(row.History) < 2 || len(row.History)%2 != 0:
		return nil, fmt.Errorf(`"History" has %d entries; `+
			"it needs the title, the section, then each question with its answer", len(row.History))
	}
	return []schemas.Dialogue{{{
		ID:         fmt.Sprintf("%s_q#%d", row.DialogueID, row.Number-1), // QuAC's id for the turn
		DialogueID: string(row.DialogueID),
		Number:     row.Number,
		Format:     schemas.CANARD,
		Title:      row.History[0],
		Section:    row.History[1],
		Question:   *row.Question,
		Rewrite:    *row.Rewrite,
		Start:      -1,
		End:        -1,
		Context:    exchanges(row.History[2:], canardNoAnswer),
	}}}, nil
}

// exchanges pairs alternating questions and answers. A last question without
// an answer is unanswered.
func exchanges(utterances []string, noAnswer string) []schemas.Exchange {
	var history []schemas.Exchange
	for i := 0; i < len(utterances); i += 2 {
		answer := noAnswer
		if i+1 < len(utterances) {
			answer = utterances[i+1]
		}
		history = append(history, schemas.Exchange{
			Question:   utterances[i],
			Answer:     answer,
			Unanswered: strings.TrimSpace(answer) == noAnswer,
		})
	}
	return history
}
