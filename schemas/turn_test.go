package schemas

import "testing"

func TestWhoWroteTheAnswersFollowsFromTheFormatUnlessTheUserSays(t *testing.T) {
	for _, c := range []struct {
		format              Format
		authors             string
		answers, references bool // are an assistant's
	}{
		{Chat, "", true, true},
		{Chat, PeopleAnswers, false, false},
		{Dialogues, "", true, false},
		{Dialogues, AssistantAnswers, true, true},
		{Dialogues, PeopleAnswers, false, false},
		{QuAC, "", false, false},
		{MTRAG, "", false, false},
		{MTRAG, AssistantAnswers, true, true},
	} {
		answers, references := c.format.ByAssistant(c.authors), c.format.ReferencesByAssistant(c.authors)
		if answers != c.answers || references != c.references {
			t.Errorf("%+v: got %v and %v", c, answers, references)
		}
	}
}
