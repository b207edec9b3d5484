package datasets

import (
	"fmt"
	"path"

	"reask/internal/records"
	"reask/schemas"
)

// Each record of TopiOCQA is one turn, with its own history.

// topiocqaLabels say where the answer is, so no model may see them.
const topiocqaLabels = "Topic Topic_section Rationale Gold_passage is_nq"

const topiocqaKeys = "Conversation_no Turn_no Context Question Answer Additional_answers"

type topiocqaRow struct {
	Conversation records.Scalar `json:"Conversation_no"`
	Number       int            `json:"Turn_no"`
	Context      []string       `json:"Context"`
	Question     string         `json:"Question"`
	Answer       records.Scalar `json:"Answer"`
	Additional   []struct {
		Answer records.Scalar `json:"Answer"`
	} `json:"Additional_answers"`
}

func (r *reading) parseTopiOCQA(rec records.Record) ([]schemas.Dialogue, error) {
	var given topiocqaRow
	err := rec.Decode(&given)
	switch {
	case err != nil:
		return nil, err
	case given.Conversation == "":
		return nil, missing("Conversation_no")
	case given.Number < 1:
		return nil, notNumbered("Turn_no")
	case !records.IsFilled(given.Question):
		return nil, missing("Question")
	case given.Number > 1 && len(given.Context) == 0:
		return nil, missing("Context")
	}
	row, _ := r.decodeRow(rec) // it has been decoded
	row.Ignore(topiocqaKeys + " " + topiocqaLabels)
	row.Finish("")

	if r.IDPrefix == "" {
		r.IDPrefix = r.topiocqaSplit()
	}
	noAnswer := schemas.TopiOCQA.NoAnswer()
	dialogueID := fmt.Sprintf("%s_%s", r.IDPrefix, given.Conversation)
	turn := schemas.Turn{
		ID:         fmt.Sprintf("%s_%d", dialogueID, given.Number),
		DialogueID: dialogueID,
		Number:     given.Number,
		Format:     schemas.TopiOCQA,
		Question:   given.Question,
		Unanswered: string(given.Answer) == noAnswer,
		Start:      -1,
		End:        -1,
		Context:    exchanges(given.Context, noAnswer),
	}
	r.setReply(&turn, string(given.Answer))
	for _, other := range given.Additional {
		turn.References = append(turn.References, string(other.Answer))
	}
	return []schemas.Dialogue{{turn}}, nil
}

// topiocqaSplit is the word that ids begin with, since each split numbers its conversations from 1.
// The file's name comes before its role, as the dev file usually serves as the test set.
func (r *reading) topiocqaSplit() string {
	_, member := records.SplitMember(r.Name)
	named := records.SplitsNamed(path.Base(member))
	if len(named) == 0 {
		named = records.SplitsNamed(path.Base(r.Name))
	}
	switch {
	case len(named) != 1:
	case named[records.Train]:
		return "train"
	case named[records.Validation]:
		return "dev"
	case named[records.Test]:
		return "test"
	}
	split := "dev"
	if r.Split == records.Train {
		split = "train"
	}
	r.Remarks = append(r.Remarks, fmt.Sprintf("the file's name does not say which split of TopiOCQA it is, "+
		"so its ids begin with %s_; for other ids, put train, dev or test in its name", split))
	return split
}
