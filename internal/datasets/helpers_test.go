package datasets_test

import (
	"io"
	"slices"

	"reask/internal/datasets"
	"reask/internal/joins"
	"reask/internal/records"
	"reask/internal/splits"
	"reask/internal/spool"
	"reask/schemas"
)

func ids(dialogues []schemas.Dialogue) []string {
	var list []string
	for _, dialogue := range dialogues {
		list = append(list, dialogue[0].DialogueID)
	}
	return list
}

func predictionsFor(path string, dialogues []schemas.Dialogue) (map[string]string, error) {
	predictions, _, err := joins.Predictions(records.File{Path: path}, dialogues)
	return predictions, err
}

func distinct(dialogues []schemas.Dialogue) ([]schemas.Dialogue, string) {
	kept, note := datasets.Distinct(spool.HoldAll(dialogues))
	return kept.Read(), note
}

// writePredictions takes answers by turn id.
func writePredictions(w io.Writer, dialogues []schemas.Dialogue, answers map[string]string) error {
	var rows []schemas.Prediction
	for _, turn := range slices.Concat(dialogues...) {
		if answer, found := answers[turn.ID]; found {
			row := turn.Rewritten(turn.Question)
			row.Prediction = answer
			rows = append(rows, row)
		}
	}
	return joins.WritePredictions(w, dialogues[0][0].Format, slices.Values(rows))
}

func overlap(train, test []schemas.Dialogue) []string {
	return splits.Overlap(spool.HoldAll(train), spool.HoldAll(test))
}
