package endpoint

import "testing"

func TestAVerdictIsToldFromAnAnswerThatItQuotes(t *testing.T) {
	for want, texts := range map[string][]string{
		yes: {
			"Yes", `"yes"`, "Yes, both say no.", "No fact differs, so: yes", "Yes it passes", "Answer: Yes",
			"Both give the same year.\n\n**Yes**", "The verdict is yes.", "Does it pass? Yes, it does.",
			"```json\n{\"reason\": \"No fact differs.\", \"is_correct\": true}\n```",
		},
		no: {
			"**No.**", "No - the right answer is yes", "No\nIt should have said yes.", "They differ, so no",
			"The years differ. Verdict: NO", `**Verdict:** No. The right answer is "yes".`,
			"Right answer: yes\nVerdict: no\nAssistant's answer: maybe", `{"answer": "yes", "verdict": "no"}`,
		},
		"": {
			"", "Nothing is wrong with a piano", "No fact differs.", "The right answer is yes", "Yes or no?", "Yes/No",
			"Right answer: yes\nAssistant's answer: no", `The assistant said, "yes".`, "No, wait. Verdict: yes",
			"No-one can tell.", "Sorry, the model is overloaded.", `{"reason": "yes"}`,
		},
	} {
		for _, text := range texts {
			if got := verdictIn(text, ""); got != want {
				t.Errorf("%q is read as %q, want %q", text, got, want)
			}
		}
	}
	if got := verdictIn(`{"verdict": "no", "check": {"ok": true}}`, "check.ok"); got != yes {
		t.Errorf("the field that is named gives %q", got)
	}
}
