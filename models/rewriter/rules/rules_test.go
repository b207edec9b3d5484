package rules_test

import (
	"testing"

	"reask/models/rewriter/rules"
	"reask/schemas"
)

func TestARulePastesItsTurnsOldestFirst(t *testing.T) {
	query := schemas.Query{Title: "Ships", Question: "Why?", History: []schemas.Exchange{
		{Question: "Which?", Answer: "The Gull."},
		{Question: "Whose?", Answer: "unknown", Unanswered: true},
		{Question: "When?", Answer: "1874."},
	}}
	for rule, want := range map[rules.Rule]string{
		{Paste: schemas.QuestionsRule}:           "Which? Whose? When? Why?",
		{Paste: schemas.QuestionsRule, Turns: 1}: "When? Why?",
		{Paste: schemas.HistoryRule, Turns: 1}:   "When? 1874. Why?",
		{Paste: schemas.HistoryRule, Turns: 9}:   "Which? The Gull. Whose? When? 1874. Why?",
	} {
		got, err := rule.Rewrite(t.Context(), []schemas.Query{query, {Question: "First?"}})
		if err != nil || got[0].Text != want || got[1].Text != "First?" {
			t.Errorf("%+v gives %+v, %v; want %q", rule, got, err, want)
		}
	}
}
