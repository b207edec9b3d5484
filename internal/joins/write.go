package joins

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"slices"

	"reask/internal/datasets"
	"reask/schemas"
)

// WritePredictions writes the dialogues' predictions in their data set's official format. Users' own dialogues get
// CoQA's format, and logs get a line for each turn. Turns without a prediction are left out, so that a scorer counts
// them as missing.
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

// answered yields each turn that has a prediction, with that prediction.
func answered(predictions map[string]string, dialogues ...schemas.Dialogue) iter.Seq2[schemas.Turn, string] {
	return func(yield func(schemas.Turn, string) bool) {
		for _, turn := range slices.Concat(dialogues...) {
			if answer, found := predictions[turn.ID]; found && !yield(turn, answer) {
				return
			}
		}
	}
}

func writeCoQA(encoder *json.Encoder, dialogues []schemas.Dialogue, predictions map[string]string) error {
	type row struct {
		ID     string `json:"id"`
		Turn   int    `json:"turn_id"`
		Answer string `json:"answer"`
	}
	rows := []row{}
	for turn, answer := range answered(predictions, dialogues...) {
		rows = append(rows, row{turn.DialogueID, datasets.OwnNumber(turn), answer})
	}
	encoder.SetIndent("", "  ")
	return encoder.Encode(rows)
}

func writeByID(encoder *json.Encoder, dialogues []schemas.Dialogue, predictions map[string]string) error {
	type line struct {
		ID     string `json:"id"`
		Answer string `json:"answer"`
	}
	for turn, answer := range answered(predictions, dialogues...) {
		if err := encoder.Encode(line{turn.ID, answer}); err != nil {
			return err
		}
	}
	return nil
}

// writeSQuAD writes one object, in which "no answer" is empty.
func writeSQuAD(encoder *json.Encoder, dialogues []schemas.Dialogue, predictions map[string]string) error {
	answers := map[string]string{}
	for turn, answer := range answered(predictions, dialogues...) {
		if answer == turn.Format.NoAnswer() {
			answer = ""
		}
		answers[turn.ID] = answer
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
		for turn, answer := range answered(predictions, dialogue) {
			line.TurnIDs, line.Spans = append(line.TurnIDs, turn.ID), append(line.Spans, answer)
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
