package pipelinetest

import (
	"regexp"
	"strings"

	"reask/schemas"
)

var shipName = regexp.MustCompile(`ship\d+`)

// Asked splits the request of a judge with the default prompt into its parts.
func Asked(messages []schemas.Message) (history, question, passage string) {
	history, rest, _ := strings.Cut(messages[len(messages)-1].Content, "Last question: ")
	question, rest, _ = strings.Cut(rest, "\n\n<passage>\n")
	passage, _, _ = strings.Cut(rest, "\n</passage>")
	return history, question, passage
}

// GradeShips is a judge for WriteChats that agrees with judged.tsv. It gives a ship's other passage a 1.
func GradeShips(messages []schemas.Message) string {
	history, question, passage := Asked(messages)
	return GradeShip(history, question, passage)
}

// GradeShip is GradeShips for the cells of a sheet.
func GradeShip(history, question, passage string) string {
	switch {
	case shipName.FindString(history+question) != shipName.FindString(passage):
		return "0"
	case strings.Contains(question, "built") == strings.Contains(passage, "built"):
		return "3"
	}
	return "1"
}
