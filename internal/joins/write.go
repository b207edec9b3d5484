package joins

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"reask/internal/datasets"
	"reask/schemas"
)

// WritePredictions writes predictions in the official form of their data set's format. Users' own dialogues get
// CoQA's form, and logs get a line for each turn. The predictions of a dialogue must come together.
func WritePredictions(w io.Writer, format schemas.Format, predictions iter.Seq[schemas.Prediction]) error {
	switch {
	case format == schemas.QuAC:
		return writeQuAC(newEncoder(w), predictions)
	case format == schemas.SQuAD:
		return writeSQuAD(newEncoder(w), predictions)
	case format.IsLog():
		return writeByID(newEncoder(w), predictions)
	case !format.HasPassages() && format != schemas.Labelled:
		return fmt.Errorf("%s data has no passages to answer from; use CoQA, QuAC or your own dialogues", format)
	}
	return writeCoQA(w, predictions)
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// writeCoQA writes an indented list, one item at a time.
func writeCoQA(w io.Writer, predictions iter.Seq[schemas.Prediction]) error {
	type row struct {
		ID     string `json:"id"`
		Turn   int    `json:"turn_id"`
		Answer string `json:"answer"`
	}
	var item bytes.Buffer
	encoder := newEncoder(&item)
	encoder.SetIndent("  ", "  ")
	beforeItem, ending := "[", "[]\n"
	for p := range predictions {
		number := datasets.OwnNumber(schemas.Turn{ID: p.ID, DialogueID: p.DialogueID, Number: p.Number})
		item.Reset()
		if err := encoder.Encode(row{p.DialogueID, number, p.Prediction}); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s\n  %s", beforeItem, bytes.TrimSpace(item.Bytes())); err != nil {
			return err
		}
		beforeItem, ending = ",", "\n]\n"
	}
	_, err := io.WriteString(w, ending)
	return err
}

func writeByID(encoder *json.Encoder, predictions iter.Seq[schemas.Prediction]) error {
	type line struct {
		ID     string `json:"id"`
		Answer string `json:"answer"`
	}
	for p := range predictions {
		if err := encoder.Encode(line{p.ID, p.Prediction}); err != nil {
			return err
		}
	}
	return nil
}

// writeSQuAD writes one object, in which "no answer" is empty.
func writeSQuAD(encoder *json.Encoder, predictions iter.Seq[schemas.Prediction]) error {
	answers := map[string]string{}
	for p := range predictions {
		if p.Prediction == schemas.SQuAD.NoAnswer() {
			p.Prediction = ""
		}
		answers[p.ID] = p.Prediction
	}
	encoder.SetIndent("", "  ")
	return encoder.Encode(answers)
}

// quacLine is the predictions of one dialogue.
type quacLine struct {
	TurnIDs  []string `json:"qid"`
	Spans    []string `json:"best_span_str"`
	YesNo    []string `json:"yesno"`
	FollowUp []string `json:"followup"`
}

func writeQuAC(encoder *json.Encoder, predictions iter.Seq[schemas.Prediction]) error {
	var line quacLine
	var dialogueID string
	for p := range predictions {
		if p.DialogueID != dialogueID && line.TurnIDs != nil {
			if err := encoder.Encode(line); err != nil {
				return err
			}
			line = quacLine{}
		}
		dialogueID = p.DialogueID
		line.TurnIDs = append(line.TurnIDs, p.ID)
		line.Spans = append(line.Spans, p.Prediction)
		// The scorer requires dialogue acts, which reask does not model:
		// these are "neither yes nor no" and "maybe follow up".
		line.YesNo = append(line.YesNo, "x")
		line.FollowUp = append(line.FollowUp, "m")
	}
	if line.TurnIDs == nil {
		return nil // the official scorer fails on an empty line
	}
	return encoder.Encode(line)
}
