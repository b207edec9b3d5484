package joins_test

import (
	"strings"
	"testing"

	"reask/internal/datasets/datasetstest"
	"reask/internal/joins"
	"reask/internal/records"
	"reask/schemas"
)

func TestGivenRewritesAreFoundByIdAndQuestion(t *testing.T) {
	const lines = `{"id": "a#2", "question": "Why?", "rewrite": "Why did Ida go?"}
{"id": "a#2", "question": "Who?", "rewrite": "Who went?"}
{"id": 7, "turn_id": 1, "rewrite": "When was it?"}
{"id": "a#3", "rewrite": " "}
`
	for name, text := range map[string]string{
		"clean":        lines,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(lines, "\n", "\r\n\r\n"),
		"letter case":  strings.NewReplacer(`"id"`, `"ID"`, `"rewrite"`, `"Rewrite"`).Replace(lines),
		"a list":       "[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",") + "]",
		"repeated":     lines + lines,
	} {
		rewrites := new(joins.Rewrites)
		if _, err := rewrites.AddFile(records.File{Path: write(t, text)}); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, c := range [][3]string{
			{"a#2", "why? ", "Why did Ida go?"}, {"a#2", "Who?", "Who went?"}, {"a#2", "Where?", ""},
			{"7#1", "When?", "When was it?"}, {"a#3", "How?", ""},
		} {
			got, found := rewrites.Of(schemas.Turn{ID: c[0], Question: c[1]})
			if got.Rewrite != c[2] || found != (c[2] != "") {
				t.Errorf("%s: %q gives %+v", name, c, got)
			}
		}
	}

	for line, want := range map[string]string{
		`{"id": "a#2", "rewrite": "Other?"}`: `line 5: the turn "a#2" has two rewrites`,
		`{"id": "a#4", "text": "Other?"}`:    "line 5: not a rewrite",
	} {
		_, err := new(joins.Rewrites).AddFile(records.File{Path: write(t, lines+line)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestADataSetsRewritesStayWithTheirPassage(t *testing.T) {
	rewrites := new(joins.Rewrites)
	for _, name := range []string{"Ida", "Bo"} { // two files that both number from 1
		text := `{"id": 1, "passage": "` + name + ` left.", "turns": [{"question": "Why?", "rewrite": "Why did ` +
			name + ` leave?"}]}`
		if _, err := rewrites.AddFile(records.File{Path: write(t, text)}); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := rewrites.Of(schemas.Turn{ID: "1#1", Question: "Why?", Passage: "Bo left."})
	if got.Rewrite != "Why did Bo leave?" {
		t.Errorf("got %+v", got)
	}
}

func TestBEIRsQueriesAreRewrites(t *testing.T) {
	rewrites := new(joins.Rewrites)
	findings, err := rewrites.AddFile(records.File{Path: write(t,
		`{"_id": "c<::>2", "text": "|user|: Who?\n|user|: When?"} {"_id": "106_2", "text": "Is |user|: a mark?"}`,
	)})
	equal(t, "the error", err, nil)
	for id, want := range map[string]string{"c<::>2": "Who?\nWhen?", "106_2": "Is |user|: a mark?"} {
		got, _ := rewrites.Of(schemas.Turn{ID: id})
		equal(t, id, got.Rewrite, want)
	}
	equal(t, "notes", findings.Notes, []string{`1 queries have marks such as "|user|:", which are removed`})
}

func TestRealQueriesAreTheQuestionsOfTheirTurns(t *testing.T) {
	for _, c := range []struct {
		queries, log string
		want         int
	}{
		{"mtrag-cloud/cloud_lastturn.jsonl", "mtrag-cloud/conversations.json.gz", 188},
		{"mtrag-fiqa/fiqa_lastturn.jsonl", "mtrag-fiqa/conversations.json.gz", 180},
		{"topiocqa/dev_lastturn.jsonl.gz", "topiocqa/topiocqa_dev.json.gz", 2340},
	} {
		queries := new(joins.Rewrites)
		if _, err := queries.AddFile(records.File{Path: datasetstest.Path(t, "retrieval/"+c.queries)}); err != nil {
			t.Fatal(err)
		}
		joined := 0
		for _, q := range schemas.Questions(readReal(t, "retrieval/"+c.log)...) {
			given, found := queries.Of(q.Turn)
			if found {
				joined++
				equal(t, q.ID, strings.TrimSpace(given.Rewrite), strings.TrimSpace(q.Question))
			}
		}
		equal(t, "turns with a query in "+c.queries, joined, c.want)
	}
}
