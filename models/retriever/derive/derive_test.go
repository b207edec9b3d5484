package derive

import (
	"fmt"
	"slices"
	"testing"

	"reask/schemas"
)

func dialogue(id string, answers ...string) (turns schemas.Dialogue) {
	for _, answer := range answers {
		turns = append(turns, schemas.Turn{DialogueID: id, Format: schemas.Chat, Question: "And?", Answer: answer})
	}
	return turns
}

func TestAnswersThatCameFromNoPassageAreScreenedOut(t *testing.T) {
	const stock = "Please write to our help desk."
	answers := []struct {
		text string
		want Reason
	}{
		{"The ferry leaves the north pier at noon.", ""},
		{"", Missing},
		{"Yes, sure!", Boilerplate},
		{"I’m sorry, but I don’t have any information about kayaks.", Boilerplate},
		{"The documents do not mention kayaks.", Boilerplate},
		{stock, Boilerplate},
		{"Again: the ferry leaves the north pier at noon.", Repeated},
		{"No, bicycles travel free on the night ferry.", ""},
	}
	var texts []string
	for _, answer := range answers {
		texts = append(texts, answer.text)
	}
	reasons := Screen(schemas.Questions(dialogue("a", texts...), dialogue("b", stock), dialogue("c", stock)))
	for i, answer := range answers {
		if reasons[i] != answer.want {
			t.Errorf("%q: got %q, want %q", answer.text, reasons[i], answer.want)
		}
	}
}

func TestAnAnswerThatFewOfManyDialoguesShareIsNoStockPhrase(t *testing.T) {
	var dialogues []schemas.Dialogue
	for i := range 400 {
		dialogues = append(dialogues, dialogue(fmt.Sprint(i), fmt.Sprint("Take line ", max(i, 2), " north.")))
	}
	if reasons := Screen(schemas.Questions(dialogues...)); slices.Contains(reasons, Boilerplate) {
		t.Error("an answer that 3 of 400 dialogues share was taken for a stock phrase")
	}
}

func TestOnlyAClearMatchIsAJudgement(t *testing.T) {
	const ferry = "The ferry leaves the north pier at noon on weekdays."
	passages := map[string]schemas.Passage{
		"ferry": {ID: "ferry", Text: ferry},
		"copy":  {ID: "copy", Text: ferry},
		"bus":   {ID: "bus", Text: "The bus leaves at noon."},
	}
	for name, c := range map[string]struct {
		answer   string
		runnerUp float64
		relevant int
	}{
		"a clear lead":                 {"It leaves the north pier at noon.", 8, 2},
		"a close runner-up":            {"It leaves the north pier at noon.", 9.5, 0},
		"few words, with a small lead": {"At noon.", 8, 0},
		"few words, with a large lead": {"North pier.", 5, 2},
		"mostly other words":           {"Kayaks, canoes, rafts, sailing boats and dinghies need a pier.", 1, 0},
	} {
		hits := []schemas.Hit{{ID: "ferry", Score: 10}, {ID: "copy", Score: 10}, {ID: "bus", Score: c.runnerUp}}
		judgements, reason := Judgements(c.answer, hits, passages)
		if len(judgements) != c.relevant || (reason == Weak) != (c.relevant == 0) {
			t.Errorf("%s: got %v and %q", name, judgements, reason)
		}
	}
}
