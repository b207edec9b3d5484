package joins

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/records"
	"reask/schemas"
)

// Predictions reads a system's answers to these dialogues, by turn id. It recognises the formats of CoQA, QuAC and
// SQuAD, and records of a turn's "id" with its "answer". A turn may come twice only with the same answer. Answers to
// turns that the dialogues lack are kept, under the ids that the file gives them.
func Predictions(f records.File, dialogues []schemas.Dialogue) (map[string]string, records.Findings, error) {
	r := newReader(f, datasets.PredictionColumn)
	read := predictionsByID{}
	if err := r.Each(func(rec records.Record) error { return addPredictions(r, read, rec) }); err != nil {
		return nil, records.Findings{}, err
	}
	predictions, err := read.match(r, dialogues)
	if err != nil {
		return nil, records.Findings{}, fmt.Errorf("%s: %w", r.Name, err)
	}
	return predictions, r.Findings(), nil
}

// prediction is an answer, with its question if the file gives that.
type prediction struct{ answer, question string }

func (p prediction) fits(turn schemas.Turn) bool {
	return p.question == "" || metrics.Copied(p.question, turn.Question)
}

// predictionsByID holds a file's predictions, by their ids as records.PlainID spells them.
type predictionsByID map[string]prediction

func (p predictionsByID) add(id, answer, question string) error {
	if len(answer) > records.MaxPassageBytes {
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

func addPredictions(r *records.Reader, to predictionsByID, rec records.Record) error {
	row, err := r.DecodeRow(rec)
	if err != nil {
		return err
	}
	if row.ByName["bestspanstr"] != nil {
		return addQuACPredictions(to, rec)
	}
	from := datasets.PredictionColumn // beside which "answer" is the reference
	if !row.Has(from) {
		from = datasets.AnswerColumn
	}
	id, err := joinedID(row)
	switch {
	case err != nil:
		return err
	case id == "" || !row.Has(from) || row.NameOf(from) == "answers":
		return errors.New(`not a prediction; it needs "id", "turn_id" and "answer", ` +
			`or QuAC's "qid" and "best_span_str"`)
	case row.Holds(from, 'n'):
		return isNull(id)
	}
	answer, answerErr := row.Text(from)
	question, questionErr := row.Text(datasets.QuestionColumn)
	if err := cmp.Or(answerErr, questionErr); err != nil {
		return err
	}
	row.Finish("")
	return to.add(id, answer, question)
}

// addQuACPredictions takes in a record of a whole dialogue.
func addQuACPredictions(to predictionsByID, rec records.Record) error {
	var line struct {
		TurnIDs []records.Scalar  `json:"qid"`
		Spans   []*records.Scalar `json:"best_span_str"`
	}
	if err := rec.Decode(&line); err != nil {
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
		if err := to.add(records.PlainID(string(id)), string(*line.Spans[i]), ""); err != nil {
			return err
		}
	}
	return nil
}

// match spells the ids as the data does, and refuses a file that is not about that data.
func (p predictionsByID) match(r *records.Reader, dialogues []schemas.Dialogue) (map[string]string, error) {
	if len(p) == 0 {
		return nil, errors.New("holds no predictions")
	}
	err := checkNumbering(slices.Values(dialogues), func(id string, turn schemas.Turn) bool {
		entry, found := p[records.PlainID(id)]
		return found && entry.fits(turn)
	})
	if err != nil {
		return nil, err
	}

	for range MoveToOwnIDs(p, dialogues) {
		r.Count("predictions are for a copy of a turn that has one already, and are left out")
	}
	predictions := map[string]string{}
	for id, entry := range p {
		predictions[id] = entry.answer
	}
	matched := false
	for _, turn := range slices.Concat(dialogues...) {
		entry, found := p[records.PlainID(turn.ID)]
		if !found {
			continue
		}
		if !entry.fits(turn) {
			r.Count("predictions name another question than the data has for their id, and are scored all the same")
		}
		answer := entry.answer
		if !turn.Format.HasOfficialRule() {
			answer = datasets.RepairAnswer(r, answer, turn.Passage, datasets.PredictionColumn)
		}
		delete(predictions, records.PlainID(turn.ID))
		predictions[turn.ID], matched = answer, true
	}
	if !matched {
		lowest := slices.Min(slices.Collect(maps.Keys(p)))
		return nil, fmt.Errorf("has no prediction for any turn of the data: "+
			"its ids are like %.80q, and the data's like %.80q; "+
			"give the same ids, or the data that it was made from", lowest, dialogues[0][0].ID)
	}
	return predictions, nil
}
