package datasets

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"reask/schemas"
)

// predictionRecord is a record of any prediction file.
type predictionRecord struct {
	// QuAC has a record a dialogue.
	TurnIDs []scalar  `json:"qid"`
	Spans   []*scalar `json:"best_span_str"`

	// CoQA has one a turn. Without turn_id, the id is the turn's own.
	ID     scalar  `json:"id"`
	Turn   scalar  `json:"turn_id"`
	Answer *scalar `json:"answer"`
}

// ReadPredictions reads answers by turn id. It recognises CoQA's format, QuAC's,
// and records of a turn's "id" with its "answer". A turn may come twice only
// with the same answer.
func ReadPredictions(path string) (map[string]string, error) {
	file, name, err := load(path, "")
	if err != nil {
		return nil, err
	}
	predictions := map[string]string{}
	err = file.eachRecord(func(r record) error {
		ids, answers, err := parsePredictions(r)
		if err != nil {
			return err
		}
		for i, id := range ids {
			if answers[i] == nil {
				return fmt.Errorf("the answer to %q is null; write text, or leave the turn out", id)
			}
			answer := string(*answers[i])
			if earlier, seen := predictions[string(id)]; seen && earlier != answer {
				return fmt.Errorf("the turn %q has two answers, %.40q and %.40q; keep one", id, earlier, answer)
			}
			predictions[string(id)] = answer
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(predictions) == 0 {
		return nil, fmt.Errorf("%s: holds no predictions", name)
	}
	return predictions, nil
}

func parsePredictions(r record) (ids []scalar, answers []*scalar, err error) {
	var p predictionRecord
	switch err := r.decode(&p); {
	case err != nil:
		return nil, nil, err
	case len(p.TurnIDs) != len(p.Spans):
		return nil, nil, fmt.Errorf(`"qid" has %d entries and "best_span_str" has %d; give one answer a question`, len(p.TurnIDs), len(p.Spans))
	case p.TurnIDs != nil:
		return p.TurnIDs, p.Spans, nil
	case p.ID == "" || p.Answer == nil:
		return nil, nil, errors.New(`not a prediction; it needs "id", "turn_id" and "answer", or QuAC's "qid" and "best_span_str"`)
	case p.Turn != "":
		p.ID += "#" + p.Turn
	}
	return []scalar{p.ID}, []*scalar{p.Answer}, nil
}

// WritePredictions writes the dialogues' predictions in their data set's official
// format, and in CoQA's for users' own dialogues. It leaves out turns without a
// prediction, so that a scorer counts them as missing.
func WritePredictions(w io.Writer, dialogues []schemas.Dialogue, predictions map[string]string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if len(dialogues) > 0 {
		switch format := dialogues[0][0].Format; {
		case format == schemas.QuAC:
			return writeQuAC(encoder, dialogues, predictions)
		case !format.HasPassages() && format != schemas.Labelled:
			return fmt.Errorf("%s data has no passages to answer from; use CoQA, QuAC or your own dialogues", format)
		}
	}
	return writeCoQA(encoder, dialogues, predictions)
}

func writeCoQA(encoder *json.Encoder, dialogues []schemas.Dialogue, predictions map[string]string) error {
	type row struct {
		ID     string `json:"id"`
		Turn   int    `json:"turn_id"`
		Answer string `json:"answer"`
	}
	rows := []row{}
	for _, dialogue := range dialogues {
		for _, turn := range dialogue {
			if answer, found := predictions[turn.ID]; found {
				rows = append(rows, row{turn.DialogueID, turn.Number, answer})
			}
		}
	}
	encoder.SetIndent("", "  ")
	return encoder.Encode(rows)
}

func writeQuAC(encoder *json.Encoder, dialogues []schemas.Dialogue, predictions map[string]string) error {
	for _, dialogue := range dialogues {
		var line struct {
			TurnIDs  []string `json:"qid"`
			Spans    []string `json:"best_span_str"`
			YesNo    []string `json:"yesno"`
			FollowUp []string `json:"followup"`
		}
		for _, turn := range dialogue {
			if answer, found := predictions[turn.ID]; found {
				line.TurnIDs, line.Spans = append(line.TurnIDs, turn.ID), append(line.Spans, answer)
			}
		}
		if len(line.TurnIDs) == 0 {
			continue // the official scorer fails on an empty line
		}
		// The scorer requires dialogue acts, which reask does not model:
		// these are "neither yes nor no" and "maybe follow up".
		line.YesNo = slices.Repeat([]string{"x"}, len(line.Spans))
		line.FollowUp = slices.Repeat([]string{"m"}, len(line.Spans))
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
