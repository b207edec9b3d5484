package report

import (
	"fmt"

	"reask/schemas"
)

// GradingSentences say what each judge graded, and how far people agree with it.
func (r *Report) GradingSentences() (sentences []string) {
	for _, g := range r.Gradings {
		text := fmt.Sprintf("A model graded %d passages for %d %s turns of %s, and found %d relevant.",
			g.Passages-g.Failed, g.Turns, g.Split, g.Data, g.Relevant)
		if g.Barren > 0 {
			text += fmt.Sprintf(" On %d turns nothing relevant was found, so every system scores 0 there.", g.Barren)
		}
		sentences = append(sentences, text+agreement(g.Agreement))
	}
	return sentences
}

func agreement(a *schemas.Agreement) string {
	if a == nil {
		return ""
	}
	text := fmt.Sprintf(" It agrees with people on %.0f%% of the %d passages that both graded", a.Percent, a.Passages())
	if a.Kappa != nil {
		text += fmt.Sprintf(" (Cohen's kappa %.2f)", *a.Kappa)
	}
	return text + fmt.Sprintf(": %d are relevant only to the model, and %d only to people.", a.OnlyJudge, a.OnlyPeople)
}
