package datasets

import (
	"cmp"
	"fmt"
	"strings"

	"reask/schemas"
)

// CANARD and QReCC hold rewrites and no passages. Each record is one turn, with
// its own history.

// canardNoAnswer is how CANARD's histories spell QuAC's CANNOTANSWER.
const canardNoAnswer = "I don't know."

type canardRow struct {
	DialogueID scalar   `json:"QuAC_dialog_id"`
	Number     int      `json:"Question_no"`
	History    []string `json:"History"`
	Question   *string  `json:"Question"`
	Rewrite    *string  `json:"Rewrite"`
}

func parseCANARD(r record) ([]schemas.Dialogue, error) {
	var row canardRow
	switch err := r.decode(&row); {
	case err != nil:
		return nil, err
	case row.DialogueID == "":
		return nil, missing("QuAC_dialog_id")
	case row.Number < 1:
		return nil, notNumbered("Question_no")
	case row.Question == nil:
		return nil, missing("Question")
	case row.Rewrite == nil:
		return nil, missing("Rewrite")
	case len(row.History) < 2 || len(row.History)%2 != 0:
		return nil, fmt.Errorf(`"History" has %d entries; it needs the title, the section, then each question with its answer`, len(row.History))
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

// qreccRow has Apple's keys, and those of the SCAI shared task's copy.
type qreccRow struct {
	DialogueID   scalar   `json:"Conversation_no"`
	Number       int      `json:"Turn_no"`
	Context      []string `json:"Context"`
	NewContext   []string `json:"NewContext"`
	Question     *string  `json:"Question"`
	Rewrite      *string  `json:"Rewrite"`
	TruthRewrite *string  `json:"Truth_rewrite"`
	Answer       string   `json:"Answer"`
	TruthAnswer  string   `json:"Truth_answer"`
}

func parseQReCC(r record) ([]schemas.Dialogue, error) {
	var row qreccRow
	if err := r.decode(&row); err != nil {
		return nil, err
	}
	rewrite, answer, context := cmp.Or(row.Rewrite, row.TruthRewrite), cmp.Or(row.Answer, row.TruthAnswer), row.Context
	if context == nil {
		context = row.NewContext
	}
	switch {
	case row.DialogueID == "":
		return nil, missing("Conversation_no")
	case row.Number < 1:
		return nil, notNumbered("Turn_no")
	case row.Question == nil:
		return nil, missing("Question")
	case rewrite == nil:
		return nil, missing("Rewrite")
	case context == nil && row.Number > 1:
		return nil, missing("Context")
	}
	return []schemas.Dialogue{{{
		ID:         turnID(string(row.DialogueID), row.Number),
		DialogueID: string(row.DialogueID),
		Number:     row.Number,
		Format:     schemas.QReCC,
		Question:   *row.Question,
		Rewrite:    *rewrite,
		Answer:     answer,
		Unanswered: strings.TrimSpace(answer) == "",
		Start:      -1,
		End:        -1,
		Context:    exchanges(context, ""),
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
