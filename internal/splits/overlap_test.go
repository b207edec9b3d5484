package splits_test

import (
	"testing"

	"reask/schemas"
)

// asking makes a dialogue of the questions, with the other fields of first.
func asking(first schemas.Turn, questions ...string) schemas.Dialogue {
	var dialogue schemas.Dialogue
	for _, question := range questions {
		first.Question = question
		dialogue = append(dialogue, first)
	}
	return dialogue
}

// qreccRow makes one row, which asks the last question and has the others as its context.
func qreccRow(questions ...string) schemas.Dialogue {
	turn := schemas.Turn{DialogueID: "1", Format: schemas.QReCC, Question: questions[len(questions)-1]}
	for _, question := range questions[:len(questions)-1] {
		turn.Context = append(turn.Context, schemas.Exchange{Question: question})
	}
	return schemas.Dialogue{turn}
}

func TestOverlap(t *testing.T) {
	questions := []string{"Who drew it?", "Was it costly?", "Who paid?", "What happened next?", "Does it stand?"}
	tor := schemas.Turn{
		DialogueID: "C_tor_0",
		Format:     schemas.QuAC,
		Title:      "Tor Bridge (Elm River)",
		Section:    "Design",
		Passage:    "Ada Pell drew it.",
	}
	quac := asking(tor, questions...)
	tor.Passage = "Another passage."
	own := func(passage string) schemas.Dialogue {
		return asking(
			schemas.Turn{DialogueID: "1", Format: schemas.Dialogues, Title: "Notes", Passage: passage},
			questions...)
	}
	qrecc := qreccRow("Who drew Tor Bridge's arch?", "was it costly", "Who paid?", "What happened next?")
	for _, c := range []struct {
		name string
		a, b schemas.Dialogue
		want bool
	}{
		{"the same passage", own(" Ada Pell\ndrew it."), quac, true},
		{"own files that both number from 1", own("One."), own("Two."), false},
		{"QuAC files with other passages", asking(tor, questions...), quac, false},
		{"CANARD by id", canardDialogue("C_tor_0", "", ""), quac, true},
		{"CANARD by section", canardDialogue("C_x_1", tor.Title, "Design"), quac, true},
		{"CANARD on another section", canardDialogue("C_tor_1", tor.Title, "Use"), quac, false},
		{"CANARD with CANARD", canardDialogue("C_x_1", "Mill", "Use"), canardDialogue("C_y_0", "Mill", "Use"), true},
		{"CANARD with an own id", canardDialogue("1", "Mill", "Use"), own("One."), false},
		{"QReCC by questions and topic", qrecc, quac, true},
		{"QReCC on another topic",
			qreccRow("Who drew Fen Bridge?", "Was it costly?", "Who paid?", "What happened next?"), quac, false},
		{"QReCC with one question", qreccRow("Who drew Tor Bridge?", "What happened next?"), quac, false},
		{"QReCC with QReCC", qrecc, qreccRow("Who drew Tor Bridge's arch?", "Was it costly?", "Who paid?"), true},
		{"QReCC with another opening", qrecc,
			qreccRow("Who drew Fen Mill?", "Was it costly?", "Who paid?", "What happened next?"), false},
	} {
		for _, pair := range [][]schemas.Dialogue{{c.a, c.b}, {c.b, c.a}} {
			var want []string
			if c.want {
				want = ids(pair[:1])
			}
			equal(t, c.name, overlap(pair[:1], pair[1:]), want)
		}
	}
}

func TestRealOverlaps(t *testing.T) {
	train, val := readReal(t, "quac/train.merged.json"), readReal(t, "quac/val.rebuilt.json")
	canard, qrecc := readReal(t, "canard/dev.json"), readReal(t, "qrecc/sample.json")
	equal(t, "QuAC train in val", overlap(train, val), nil)
	equal(t, "CANARD dev in QuAC val", overlap(canard, val), nil)
	equal(t, "QReCC in CoQA", overlap(qrecc, readReal(t, "coqa/dev.rebuilt.json")), nil)
	found := overlap(canard, train)
	if len(found) < 40 { // so many join by id
		t.Errorf("found %d CANARD dev dialogues in QuAC train", len(found))
	}

	quacIDs, joined := map[string]bool{}, 0
	for _, question := range schemas.Questions(train...) {
		quacIDs[question.ID] = true
	}
	for _, question := range schemas.Questions(canard...) {
		if quacIDs[question.ID] {
			joined++
		}
	}
	equal(t, "CANARD dev turns that join QuAC", joined, 284)
}

func TestATrainingCopyOfATestConversationIsAnOverlap(t *testing.T) {
	test := read(t, write(t, chat("t", ferry[:6]...)))
	for name, c := range map[string]struct {
		said []string
		want bool
	}{
		"its beginning":             {ferry[:2], true},
		"a request without a reply": {ferry[:3], true},
		"its continuation":          {ferry, true},
		"a later window":            {ferry[2:], true},
		"another answer":            {[]string{"Who built it?", "Bo."}, false},
		"another follow-up":         {[]string{"Who built it?", "Ida.", "Alone?", "No."}, false},
	} {
		train := read(t, write(t, chat("a", c.said...)))
		equal(t, name, overlap(train, test) != nil, c.want)
		equal(t, name+", the other way", overlap(test, train) != nil, c.want)
	}
}
