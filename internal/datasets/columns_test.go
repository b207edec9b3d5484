package datasets_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/schemas"
)

const twoTurns = "dialogue_id,passage,question,answer\n1,p,Who?,Ida\n1,p,When?,1962\n"

// As pandas' to_json writes that table, and as its to_dict does.
var framesByLayout = map[string]string{
	"columns": `{"dialogue_id":{"9":1,"10":1},"passage":{"9":"p","10":"p"},"question":{"9":"Who?","10":"When?"},` +
		`"answer":{"9":"Ida","10":1962}}`,
	"index": `{"9":{"dialogue_id":1,"passage":"p","question":"Who?","answer":"Ida"},` +
		`"10":{"dialogue_id":1,"passage":"p","question":"When?","answer":1962}}`,
	"split": `{"columns":["dialogue_id","passage","question","answer"],"index":[9,10],"data":[[1,"p","Who?",` +
		`"Ida"],[1,"p","When?",1962]]}`,
	"list": `{"dialogue_id":[1,1],"passage":["p","p"],"question":["Who?","When?"],"answer":["Ida",1962]}`,
}

func TestADataFrameReadsAsItsTable(t *testing.T) {
	for layout, content := range framesByLayout {
		equal(t, layout, read(t, write(t, content)), read(t, write(t, twoTurns)))
	}
}

func TestOtherUsualNamesAreRead(t *testing.T) {
	want := read(t, write(t, "dialogue_id,passage,question,answer,rewrite\n1,p,Who?,Ida,Who came?\n"))
	for _, content := range []string{
		"session_id,passage,query,response,rewritten_question\n1,p,Who?,Ida,Who came?\n",
		"id,turn,passage,question,answer,rewrite\n1,1,p,Who?,Ida,Who came?\n",
		`{"dialogue_id": 1, "context": "p", "question": "Who?", "answers": {"text": ["Ida"], "answer_start": [0]}, ` +
			`"rewrite": "Who came?"}`,
		`{"conversation_id": 1, "context": "p", "turns": [{"question": "Who?", "answer": "Ida", ` +
			`"rewritten_query": "Who came?"}]}`,
	} {
		dialogues, findings := readWith(t, content, nil)
		equal(t, content, []any{dialogues, findings.Unused}, []any{want, []string(nil)})
	}
	_, findings := readWith(t, "dialogue_id,question,Response\n1,Who?,Ida\n", nil)
	equal(t, "notes", findings.Notes, []string{`the column "Response" is read as answer`})
}

func TestUsersOwnNamesAreMapped(t *testing.T) {
	want := read(t, write(t, twoTurns))
	columns := records.Columns{
		"dialogue_id": "#",
		"passage":     "story",
		"Question":    "Frage",
		"answers":     "context",
		"turns":       "Züge",
	}
	for _, content := range []string{
		"Export\n#;Story;FRAGE;context;answer\n1;p;Who?;Ida;x\n1;;When?;1962;x\n",
		`{"#": 1, "story": "p", "Frage": "Who?", "context": "Ida"} {"#": 1, "Frage": "When?", "context": "1962"}`,
		`{"#": 1, "story": "p", "Züge": [{"Frage": "Who?", "context": ["Ida"]}, {"Frage": "When?", ` +
			`"context": "1962"}]}`,
	} {
		dialogues, _ := readWith(t, content, columns)
		equal(t, content, dialogues, want)

		var out bytes.Buffer
		file := records.File{Path: write(t, content), Columns: columns}
		equal(t, "error", datasets.WriteRewritten(&out, file, map[string]string{"1#1": "Who?", "1#2": "When?"}), nil)
		equal(t, "written under reask's names", read(t, write(t, out.String())), want)
	}

	misspelt := records.Columns{"answer": "Antwrt"}
	_, findings := readWith(t, twoTurns, misspelt)
	for want, err := range map[string]error{
		`the data has no column "Antwrt"`: misspelt.CheckFound(findings),
		`reask has no column "Frage"`:     datasets.CheckColumns(records.Columns{"Frage": "question"}),
		"passage is given twice":          datasets.CheckColumns(records.Columns{"passage": "a", "context": "b"}),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatGoesUnusedIsNamed(t *testing.T) {
	for content, want := range map[string][]string{
		",dialogue_id,question,answer,response,story,empty,\n0,1,q,a,b,s,,x\n": {
			"column 8", "response", "story",
		},
		`{"id": 1, "passage": "p", "by": 2, "turns": [{"question": "q", "passage": "o"}]}`: {
			"by", "turns.passage",
		},
		`{"id": 1, "turns": [{"question": "q", "turn_id": "f3a"}]}`: {
			"turns.turn_id",
		},
		"text,label,stars\nfine,1,5\n": {"stars"},
		strings.Replace(fixture(t, "quac.json"), `"question":`, `"rewrite": "a \" b\\", "question":`, 1): {"rewrite"},
	} {
		_, findings := readWith(t, content, nil)
		equal(t, content, findings.Unused, want)
		equal(t, "the note", findings.Notes, []string{`these columns are unused: "` + strings.Join(want, `", "`) + `"`})
	}
}

func TestDialoguesNeedNoPassagesUntilAReaderDoes(t *testing.T) {
	const table = "dialogue_id,question,answer\n1,Who?,Ida\n1,When?,1962\n2,Who?,Bo\n2,When?,1962\n"
	dialogues := read(t, write(t, table))
	equal(
		t,
		"history",
		schemas.Questions(dialogues...)[1].History,
		[]schemas.Exchange{{Question: "Who?", Answer: "Ida"}},
	)
	equal(t, "for scores", datasets.NeedAnswers(slices.Values(dialogues)), nil)
	equal(t, "unquoted", datasets.Unquoted(slices.Values(dialogues)), 0)
	rejected(t, datasets.NeedPassages(slices.Values(dialogues)), "", `has no passage for dialogue "1"`)

	renamed := read(t, write(t, "dialogue_id,question,answer\n9,who,Bo\n9,When?,1962\n"))
	equal(t, "overlap", overlap(dialogues, renamed), []string{"2"})
}
