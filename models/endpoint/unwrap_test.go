package endpoint

import (
	"slices"
	"strings"
	"testing"

	"reask/schemas"
)

func following(question string) schemas.Query {
	history := []schemas.Exchange{
		{Question: "Is there a ferry to Hitra?", Answer: "Yes, but its booking service is temporarily unavailable."},
		{Question: "And a bus?", Answer: "Sorry, I can't help with that."},
	}
	return schemas.Query{Question: question, History: history}
}

func TestARewriteIsTakenOutOfWhatSurroundsIt(t *testing.T) {
	const rewrite = "When does the ferry to Hitra leave?"
	for _, layout := range []string{
		`"%s"`, "**%s**", "<query>%s</query>", "```\n%s\n```", "Q: %s", "Sure! %s", "**Rewritten question:** %s",
		"Sure, here is the standalone question: %s", "Here's a clearer version of it:\n\n\"%s\"",
		"Hier ist die Frage:\n%s", "%s\n\nNote: I replaced the pronoun.", "%s\n(This rewrite names the ferry.)",
		"The user is asking about the ferry.\nSo it is that.\n\nStandalone question: %s",
		`{"query": "%s"}`, `["%s"]`, `{"frage": "%s"}`, `{"queries": ["%s"]}`,
		"Here you go:\n```json\n{\"question\": \"When does it leave?\", \"rewritten_query\": \"%s\"}\n```",
	} {
		reply := strings.Replace(layout, "%s", rewrite, 1)
		if got := rewriteIn(reply, "", following("When does it leave?")); got != (finding{rewrite, wrapped}) {
			t.Errorf("%q gives %+v", reply, got)
		}
	}
	got := rewriteIn("No rewrite is needed.", "", following("Is Oslo big?"))
	if got != (finding{"Is Oslo big?", wrapped}) {
		t.Errorf("a question that needs no rewrite gives %+v", got)
	}
}

func TestAKeyNamesTheFieldOfAReply(t *testing.T) {
	const reply = "```json\n" + `{"intent": "times", "search": {"texts": ["Hitra ferry times", "ferries"]}}` + "\n```"
	for path, want := range map[string]finding{
		"search.texts.0": {"Hitra ferry times", bare},
		"search.texts":   {form: unreadable},
		"absent":         {form: unreadable},
		"":               {form: unreadable},
	} {
		if got := rewriteIn(reply, path, following("When?")); got != want {
			t.Errorf("%q gives %+v", path, got)
		}
	}
	if got := rewriteIn("Hitra ferry times", "query", following("When?")); !got.failed() {
		t.Errorf("a reply without the field gives %+v", got)
	}
}

func TestANoticeIsNoRewrite(t *testing.T) {
	for _, question := range []string{"When does it leave?", "Sorry, when does it leave?"} {
		for _, reply := range []string{
			"Sorry, I can't help with that.", "I’m unable to assist with questions about when the ferry does leave.",
			"I apologize, but I cannot rewrite this.", "As an AI, I have no timetable.",
			"The model is currently overloaded. Please try again later.", "Error: 503 Service Unavailable",
			"We're experiencing high demand.", "Sorry, something went wrong.", "Rate limit exceeded",
			"Could you provide more context?", "Okay, the user is asking when it does leave. That is the ferry",
			"...", "```", "Here is the rewritten question:", `{"query": "When does the`, `{"error": "busy"}`,
			`{"query": "Sorry, I cannot help with that."}`,
		} {
			if got := rewriteIn(reply, "", following(question)); got.form != notice {
				t.Errorf("%q after %q gives %+v", reply, question, got)
			}
		}
	}
	for _, reply := range []string{"Sorry, that is beyond me.", "Es tut mir leid, das geht nicht.", "抱歉，我无法回答。"} {
		if got := rewriteIn(reply, "", following("When does it leave?")); got.form != notice {
			t.Errorf("%q gives %+v", reply, got)
		}
	}
}

func TestWhatAUserSaysIsNeitherANoticeNorAWrapper(t *testing.T) {
	for question, rewrite := range map[string]string{
		"Sorry, when?":                    "Sorry, when does the ferry to Hitra leave?",
		"sorry i meant the bus":           "I'm sorry, I meant the bus to Hitra.",
		"Unfortunately it is full":        "Unfortunately the ferry to Hitra is full",
		"It fails for me":                 "I can't book the ferry to Hitra.",
		"I can't help with it, who can?":  "I can't help with the ferry booking, who can?",
		"Why?":                            "Why is the ferry's booking service unavailable?",
		"Tell me when it comes back":      "Tell me when the booking service unavailable now comes back",
		"It says something went wrong":    "The ferry's site says something went wrong",
		"Sure, book it":                   "Sure, book the ferry to Hitra",
		"Question: is it free?":           "Question: is the ferry to Hitra free?",
		"Here is my question: is it big?": "Here is my question: is the ferry big?",
		`Does it take {"query": "cars"}?`: `Does the ferry's API take {"query": "cars"}?`,
		"Why does ```ls``` fail there?":   "Why does ```ls``` fail on the ferry?",
		"It prints this error:\nE42":      "The ferry's site prints this error:\nE42",
		`"Hitra"`:                         `"Hitra ferry"`,
		"👍":                               "👍",
		"What fare?":                      "Could you clarify what you mean by the ferry's fare?",
		"Go on":                           "Can you provide more context on the ferry?",
		"Compare them":                    `"ferry" versus "bus"`,
	} {
		if got := rewriteIn(rewrite, "", following(question)); got != (finding{rewrite, bare}) {
			t.Errorf("%q after %q gives %+v", rewrite, question, got)
		}
	}
}

func TestTheSameForeignNoticeForSeveralQuestionsIsNoRewrite(t *testing.T) {
	var queries []schemas.Query
	var rewrites []schemas.Rewrite
	for _, text := range []string{"Palvelu on ruuhkautunut.", "Hitra ferry", "Kuka rakensi sen?"} {
		for _, question := range []string{"When?", "Where?", "How much?"} {
			queries = append(queries, following(question))
			rewrites = append(rewrites, schemas.Rewrite{Text: text})
		}
	}
	if got := StockReplies(queries, rewrites); !slices.Equal(got, []int{0, 1, 2}) {
		t.Errorf("got %v", got)
	}
	if got := StockReplies(queries[1:], rewrites[1:]); got != nil {
		t.Errorf("two questions give %v", got)
	}
}

func TestAReadersNoticeIsNoAnswerButItsIgnoranceIs(t *testing.T) {
	q := following("What does the sign say?")
	q.Passage = `The sign says: service unavailable. The API then gives {"error": "closed"}.`
	for reply, want := range map[string]finding{
		"Sorry, I can't assist with that.":           {form: notice},
		"The model is overloaded. Try again later.":  {form: notice},
		"We are at capacity. More information soon.": {form: notice},
		`{"error": {"message": "busy"}}`:             {form: notice},
		`{"answer": "closed", "confidence": 1}`:      {"closed", wrapped},
		"**Answer:** closed":                         {"closed", wrapped},
	} {
		if got := answerIn(reply, "", q); got != want {
			t.Errorf("%q gives %+v", reply, got)
		}
	}
	for _, reply := range []string{
		"I don't know.", "Sorry, I don't know.", "I'm sorry, but I cannot answer that.", "unknown",
		"I can't help with that, since the passage does not say.", "It says that the service is unavailable.",
		`{"error": "closed"}`, `{"port": 80}`, "```sh\nls\n```", "Try again later.",
	} {
		if got := answerIn(reply, "", q); got != (finding{reply, bare}) {
			t.Errorf("%q gives %+v", reply, got)
		}
	}
}

func FuzzReadingAReply(f *testing.F) {
	f.Add("Sure! Here is the query:\n```json\n{\"query\": [\"a\"]}\n```", "", "Sorry, when?")
	f.Add(`{"a": {"b": null}}`, "a.b", "```")
	f.Fuzz(func(t *testing.T, reply, path, question string) {
		q := following(question)
		if got := rewriteIn(reply, path, q); reply != "" && !got.failed() && got.text == "" && question != "" {
			t.Errorf("%q gives an empty rewrite", reply)
		}
		if got := answerIn(reply, path, q); got.form == bare && path == "" && got.text != reply {
			t.Errorf("%q is changed to %q, and that is not counted", reply, got.text)
		}
		if got := verdictIn(reply, path); got != yes && got != no && got != "" {
			t.Errorf("%q gives the verdict %q", reply, got)
		}
	})
}
