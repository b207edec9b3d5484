package datasets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// QReCC holds rewrites and no passages. Each record is one turn, with its own history.

const qreccKeys = `Conversation_no Turn_no Context NewContext Question Rewrite Truth_rewrite Answer Truth_answer
	Answer_URL Conversation_source Truth_passages`

// qreccRow has Apple's keys, and those of the SCAI shared task's copy.
type qreccRow struct {
	DialogueID   records.Scalar `json:"Conversation_no"`
	Number       int            `json:"Turn_no"`
	Context      []string       `json:"Context"`
	NewContext   []string       `json:"NewContext"`
	Question     *string        `json:"Question"`
	Rewrite      *string        `json:"Rewrite"`
	TruthRewrite *string        `json:"Truth_rewrite"`
	Answer       string         `json:"Answer"`
	TruthAnswer  string         `json:"Truth_answer"`
}

func parseQReCC(row qreccRow) ([]schemas.Dialogue, error) {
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
	}
	return []schemas.Dialogue{{{
		ID:         TurnID(string(row.DialogueID), row.Number),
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

// restoreHistories puts what was really asked and answered into each turn's history, as far as
// the file has those rows. In Apple's files "Context" holds the earlier rewrites, which have
// resolved the references that a rewriter is meant to resolve.
func (r *reading) restoreHistories(dialogue schemas.Dialogue) error {
	said := make([]schemas.Exchange, len(dialogue))
	for i := range dialogue {
		turn := &dialogue[i]
		said[i] = schemas.Exchange{Question: turn.Question, Answer: turn.Answer, Unanswered: turn.Unanswered}
		history := slices.Clone(turn.Context)
		earlier := turn.Number - 1
		switch {
		case i == earlier:
			history = said[:i:i]
		case len(history) == 0:
			return fmt.Errorf("the turn %q: %w, and the file lacks some of the earlier turns",
				turn.ID, missing("Context"))
		case len(history) == earlier:
			for j, before := range dialogue[:i] {
				history[before.Number-1] = said[j]
			}
			fallthrough
		default:
			r.Count(`turns follow some that the file lacks, ` +
				`and take those from their "Context", which may hold rewrites`)
		}
		turn.Context = history
	}
	return nil
}
