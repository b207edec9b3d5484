package datasets_test

import (
	"reask/internal/joins"
	"reask/internal/records"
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
