package datasets

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"reask/schemas"
)

// Predictions reads the answers to these dialogues, by turn id. It recognises CoQA's format, QuAC's,
// SQuAD's, and records of a turn's "id" with its "answer". A turn may come twice only with the same
// answer. Those for other turns are kept, under the ids that the file gives them.
func (f File) Predictions(dialogues []schemas.Dialogue) (map[string]string, Findings, error) {
	r := newReading(f)
	r.joined = predictionColumn
	read := predictionsByID{}
	if err := r.eachRecord(func(rec record) error { return r.addPredictions(read, rec) }); err != nil {
		return nil, Findings{}, err
	}
	predictions, err := r.matchPredictions(read, dialogues)
	if err != nil {
		return nil, Findings{}, fmt.Errorf("%s: %w", r.name, err)
	}
	return predictions, r.findings(), nil
}

// prediction is an answer, with its question if the file gives that.
type prediction struct{ answer, question string }

// predictionsByID has ids as plainID spells them.
type predictionsByID map[string]prediction

func (p predictionsByID) add(id, answer, question string) error {
	if len(answer) > maxPassageBytes {
		return fmt.Errorf("the answer to %.40q is over 1 MB; shorten it", id)
	}
	earlier, seen := p[id]
	if seen && earlier.answer != answer {
		return fmt.Errorf("the turn %q has two answers, %.40q and %.40q; keep one", id, earlier.answer, answer)
	}
	p[id] = prediction{answer, question}
	return nil
}

func isNull(id string) error {
	return fmt.Errorf("the answer to %q is null; write text, or leave the turn out", id)
}

func (r *reading) addPredictions(to predictionsByID, rec record) error {
	row, err := r.decodeRow(rec)
	if err != nil {
		return err
	}
	if row.byName["bestspanstr"] != nil {
		return addQuACPredictions(to, rec)
	}
	from := predictionColumn // beside which "answer" is the reference
	if !row.has(from) {
		from = answerColumn
	}
	id, err := r.joinedID(row)
	switch {
	case err != nil:
		return err
	case id == "" || !row.has(from) || row.nameOf(from) == "answers":
		return errors.New(`not a prediction; it needs "id", "turn_id" and "answer", ` +
			`or QuAC's "qid" and "best_span_str"`)
	case row.holds(from, 'n'):
		return isNull(id)
	}
	answer, answerErr := row.text(from)
	question, questionErr := row.text(questionColumn)
	if err := cmp.Or(answerErr, questionErr); err != nil {
		return err
	}
	row.finish("")
	return to.add(id, answer, question)
}

// addQuACPredictions takes in a record of a whole dialogue.
func addQuACPredictions(to predictionsByID, rec record) error {
	var line struct {
		TurnIDs []scalar  `json:"qid"`
		Spans   []*scalar `json:"best_span_str"`
	}
	if err := rec.decode(&line); err != nil {
		return err
	}
	if len(line.TurnIDs) != len(line.Spans) {
		return fmt.Errorf(`"qid" has %d entries and "best_span_str" has %d; give one answer a question`,
			len(line.TurnIDs), len(line.Spans))
	}
	for i, id := range line.TurnIDs {
		if line.Spans[i] == nil {
			return isNull(string(id))
		}
		if err := to.add(plainID(string(id)), string(*line.Spans[i]), ""); err != nil {
			return err
		}
	}
	return nil
}

// matchPredictions spells the ids as the data does, and refuses a file that is not about that data.
func (r *reading) matchPredictions(read predictionsByID, dialogues []schemas.Dialogue) (map[string]string, error) {
	if len(read) == 0 {
		return nil, errors.New("holds no predictions")
	}
	err := checkNumbering(dialogues, func(id string, turn schemas.Turn) bool {
		p, found := read[plainID(id)]
		return found && Given{Question: p.question}.fits(turn)
	})
	if err != nil {
		return nil, err
	}

	for range MoveToOwnIDs(read, dialogues) {
		r.count("predictions are for a copy of a turn that has one already, and are left out")
	}
	predictions := map[string]string{}
	for id, p := range read {
		predictions[id] = p.answer
	}
	matched := false
	for _, turn := range slices.Concat(dialogues...) {
		p, found := read[plainID(turn.ID)]
		if !found {
			continue
		}
		if !(Given{Question: p.question}).fits(turn) {
			r.count("predictions name another question than the data has for their id, and are scored all the same")
		}
		answer := p.answer
		if !turn.Format.HasOfficialRule() {
			answer = r.answer(answer, turn.Passage, predictionColumn)
		}
		delete(predictions, plainID(turn.ID))
		predictions[turn.ID], matched = answer, true
	}
	if !matched {
		lowest := slices.Min(slices.Collect(maps.Keys(read)))
		return nil, fmt.Errorf("has no prediction for any turn of the data: "+
			"its ids are like %.80q, and the data's like %.80q; "+
			"give the same ids, or the data that it was made from", lowest, dialogues[0][0].ID)
	}
	return predictions, nil
}

// WritePredictions writes the dialogues' predictions in their data set's official
// format, in CoQA's for users' own dialogues, and as a line a turn for logs. It leaves out turns without a
// prediction, so that a scorer counts them as missing.
func WritePredictions(w io.Writer, dialogues []schemas.Dialogue, predictions map[string]string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if len(dialogues) > 0 {
		format := dialogues[0][0].Format
		switch {
		case format == schemas.QuAC:
			return writeQuAC(encoder, dialogues, predictions)
		case format == schemas.SQuAD:
			return writeSQuAD(encoder, dialogues, predictions)
		case format.IsLog():
			return writeByID(encoder, dialogues, predictions)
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
			answer, found := predictions[turn.ID]
			if found {
				rows = append(rows, row{turn.DialogueID, ownNumber(turn), answer})
			}
		}
	}
	encoder.SetIndent("", "  ")
	return encoder.Encode(rows)
}

func writeByID(encoder *json.Encoder, dialogues []schemas.Dialogue, predictions map[string]string) error {
	type line struct {
		ID     string `json:"id"`
		Answer string `json:"answer"`
	}
	for _, turn := range slices.Concat(dialogues...) {
		answer, found := predictions[turn.ID]
		if !found {
			continue
		}
		if err := encoder.Encode(line{turn.ID, answer}); err != nil {
			return err
		}
	}
	return nil
}

// writeSQuAD writes one object, in which "no answer" is empty.
func writeSQuAD(encoder *json.Encoder, dialogues []schemas.Dialogue, predictions map[string]string) error {
	answers := map[string]string{}
	for _, turn := range slices.Concat(dialogues...) {
		answer, found := predictions[turn.ID]
		if answer == turn.Format.NoAnswer() {
			answer = ""
		}
		if found {
			answers[turn.ID] = answer
		}
	}
	encoder.SetIndent("", "  ")
	return encoder.Encode(answers)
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
			answer, found := predictions[turn.ID]
			if found {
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
