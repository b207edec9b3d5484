package datasets_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/joins"
	"reask/internal/records"
	"reask/internal/records/recordstest"
	"reask/schemas"
)

const (
	asLines = `{"id": 7, "title": "Ferry", "passage": "The Söl, a 9\" ferry;\nbuilt in 1962.", "turns": [` +
		`{"question": "When, then?", "answers": ["1962"], "rewrite": "When was it built?"}, ` +
		`{"question": "By whom?", "answers": []}]}
{"id": "mill", "passage": "It grinds rye.", "turns": [{"question": "What?", "answers": ["rye"]}]}`
	passageCell = `"The Söl, a 9"" ferry;` + "\n" + `built in 1962."`
	asTable     = "dialogue_id,title,passage,question,answer,rewrite\n7,Ferry," + passageCell +
		`,"When, then?",1962,When was it built?` +
		"\n7,Ferry," + passageCell + ",By whom?,,\nmill,,It grinds rye.,What?,rye,\n"
)

func TestATableOfTurnsReadsAsTheSameDialoguesInJSON(t *testing.T) {
	type turn struct {
		ID       string   `parquet:"dialogue_id"`
		Title    *string  `parquet:"title"`
		Passage  string   `parquet:"passage"`
		Question string   `parquet:"question"`
		Answers  []string `parquet:"answers,list"`
		Rewrite  string   `parquet:"rewrite"`
		Rating   float64  `parquet:"rating"`
	}
	want := read(t, write(t, asLines))
	passage := want[0][0].Passage
	separated := func(by string) string {
		return strings.NewReplacer("l, a", "l, a", "n, t", "n, t", ",", by).Replace(asTable)
	}
	for name, content := range map[string]string{
		"CSV": asTable, "semicolons": separated(";"), "TSV": separated("\t"), "gzip": recordstest.Gzip(t, asTable),
		"JSON in gzip": recordstest.Gzip(t, asLines),
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(asTable, "\n", "\r\n"),
		"CR":           strings.ReplaceAll(asTable, "\n", "\r"),
		"a title":      "sep=,\nSupport questions, by answer,,\n\n" + asTable,
		"empty rows":   strings.Replace(asTable, "\nmill", "\n,,,,,\n\nmill", 1) + ",,,,,\n",
		"other spellings": strings.Replace(asTable, "dialogue_id,title,passage,question",
			" Conversation ID ,TITLE,Context,Question", 1),
		"merged cells": strings.Replace(asTable, "7,Ferry,"+passageCell+",By", "7,,,By", 1),
		"two files joined": strings.Replace(asTable, "\nmill",
			"\ndialogue_id,title,passage,question,answer,rewrite\nmill", 1),
		"no last separator": strings.Replace(asTable, "rye,\n", "rye", 1),
		"a merged id":       strings.Replace(asTable, "7,Ferry,"+passageCell+",By", ",,,By", 1),
		"shuffled": "turn,dialogue_id,title,passage,question,answer,rewrite\n2.0,7.0,Ferry," + passageCell +
			",By whom?,,\n1,mill,,It grinds rye.,What?,rye,\n" +
			`1,7,,,"When, then?",1962,When was it built?`,
		"JSON rows": `{"dialogue_id": 7, "title": "Ferry", "passage": "The Söl, a 9\" ferry;\nbuilt in 1962.", ` +
			`"question": "When, then?", "answer": 1962, "rewrite": "When was it built?"}
			{"dialogue_id": 7, "question": "By whom?", "answer": null} {"dialogue_id": "mill",
				"passage": "It grinds rye.", "question": "What?", "answer": "rye"}`,
		"Parquet": recordstest.Parquet(t,
			turn{"7", new("Ferry"), passage, "When, then?", []string{"1962"}, "When was it built?", math.NaN()},
			turn{"7", nil, passage, "By whom?", nil, "", 1},
			turn{"mill", nil, "It grinds rye.", "What?", []string{"rye"}, "", 2}),
	} {
		equal(t, name, read(t, write(t, content)), want)
	}
}

func TestAColumnOfAnswersThatIsAllEmptyLabelsNothing(t *testing.T) {
	equal(t, "references", read(t, write(t, "dialogue_id,passage,question,answer\n1,p,q,\n"))[0][0].References, nil)
}

func TestLabelledTextsInEveryForm(t *testing.T) {
	var want []schemas.Dialogue
	for i, row := range [][2]string{{`"Fine" is, at 5" long, too kind`, "0"}, {`a "must"`, "1"}} {
		id := string(rune('1' + i))
		want = append(want, schemas.Dialogue{
			{
				ID:         id + "#1",
				DialogueID: id,
				Number:     1,
				Format:     schemas.Labelled,
				Question:   row[0],
				Answer:     row[1],
				References: row[1:],
				Start:      -1,
				End:        -1,
			},
		})
	}
	for name, content := range map[string]string{
		"TSV whose quotes are text": "sentence\tlabel\n\"Fine\" is, at 5\" long, too kind \t0\na \"must\"\t1\n",
		"CSV":                       "Label,Text\n0.0,\"\"\"Fine\"\" is, at 5\"\" long, too kind\"\n1,a \"must\"\n",
		"fastText":                  "__label__0 \"Fine\" is, at 5\" long, too kind\r\n\r\n__label__1\ta \"must\"",
		"JSON Lines": `{"text": "\"Fine\" is, at 5\" long, too kind", "label": 0} ` +
			`{"text": "a \"must\"", "label": "1"}`,
	} {
		equal(t, name, read(t, write(t, content)), want)
	}
}

func TestHuggingFacesLayoutsReadAsThePublishers(t *testing.T) {
	quac := read(
		t,
		write(t, `{"dialogue_id": "C_ines_1", "wikipedia_page_title": "Inès Varga", "section_title": "Career",
		"context": "Inès Varga opened a café CANNOTANSWER", "turn_ids": ["C_ines_1_q#0", "C_ines_1_q#1"],
			"questions": ["What did she open?", "When?"],
		"answers": {"texts": [["café", "a café"], ["CANNOTANSWER"]]}, "orig_answers": {"texts": ["a café",
			"CANNOTANSWER"], "answer_starts": [18, 25]}}`),
	)
	equal(t, "QuAC", quac, read(t, "testdata/quac.json"))

	type answers struct {
		Texts  []string `parquet:"input_text,list"`
		Starts []int32  `parquet:"answer_start,list"`
		Ends   []int32  `parquet:"answer_end,list"`
	}
	type story struct {
		Source    string   `parquet:"source"`
		Story     string   `parquet:"story"`
		Questions []string `parquet:"questions,list"`
		Answers   answers  `parquet:"answers"`
	}
	want := read(t, "testdata/coqa.json")[0][0]
	row := story{"mctest", want.Passage, []string{want.Question}, answers{[]string{"A kite"}, []int32{11}, []int32{21}}}
	got := read(t, write(t, recordstest.Parquet(t, row)))[0][0]
	want.ID, want.DialogueID, want.References = got.DialogueID+"#1", got.DialogueID, want.References[:1]
	equal(t, "CoQA", got, want)
	other := row
	other.Story += " Twice."
	equal(t, "its id after another row", read(t, write(t, recordstest.Parquet(t, other, row)))[1][0].ID, got.ID)
}

func TestUnquotedCountsAnswersThatAreNotInThePassage(t *testing.T) {
	dialogues := read(
		t,
		write(t, "dialogue_id,passage,question,answer\n1,It grinds Rye.,a,rye\n1,,b,Yes.\n1,,c,\n1,,d,rye flour\n"),
	)
	equal(t, "count", datasets.Unquoted(slices.Values(dialogues)), 1)
}

func TestFaultsInATableAreNamedByLine(t *testing.T) {
	const header = "dialogue_id,passage,question,answer\n"
	for content, want := range map[string]string{
		"passage,question,answer\np,q,a\n": `line 2: there is no column "dialogue_id"`,
		"dialogue_id,passage,Frage\n1,p,q\n": `line 2: there is no column "question" ` +
			`among "Frage", "dialogue_id"`,
		"dialogue_id,passage,question,Question\n":             `line 1: the column "Question" comes twice`,
		header + ",p,q,a\n":                                   `line 2: "dialogue_id" is empty`,
		"turn," + header + "1,1,p,q,a\n1,,,q,a\n":             `line 3: "dialogue_id" is empty`,
		header + "1.23457E+17,p,q,a\n":                        "a spreadsheet has rounded the id",
		header + "1,p,q,a\n,other,q,a\n":                      `line 3: "dialogue_id" is empty`,
		header + "1,\"p\np\",q,a\n2,,q,a\n1,o,q,a\n":          `line 5: the dialogue id "1" comes again`,
		header + "1,p, and more,q,a\n":                        "line 2: the row has 5 cells",
		header + "1,p,q,a\n1,p,q":                             `line 3: the row ends before its "answer"`,
		header + "1,\"p,q,a\n1,p,q,a\n":                       "line 2: a cell's quotes do not pair up",
		header + "1,5\" p,\"q,a\n1,p,q\",a\n":                 "line 2: a cell's quotes do not pair up",
		"turn," + header + "1,1,p,q,a\n1,1,p,r,a\n":           `line 3: the turn "1#1" comes twice`,
		"turn," + header + "first,1,p,q,a\n":                  `line 2: "turn" is "first"`,
		header + "1,p,q,{'text': array(['a'])}\n":             "an object written as text",
		"__label__1 fine\n__label__1 __label__2 both\n":       "line 2: a line needs one label",
		"text,label\nfine,\n":                                 `line 2: "label" is missing`,
		"PAR1 cut short":                                      "cannot read this Parquet file",
		recordstest.Gzip(t, asTable)[:40]:                     "cannot unpack it",
		header + strings.Repeat("1,p,q,a\n", 1001):            "line 1002: the dialogue \"1\" has over 1000 turns",
		header + "1," + strings.Repeat("p", 1e6+1) + ",q,a\n": "line 2: the passage is over 1 MB",
		header + "1,p," + strings.Repeat("q", 1e5+1) + ",a\n": "is over 100 kB",
		header + "1,\"" + strings.Repeat("p", 33e6):           "line 2: the record is over 32 MB",
		asLines + "\n{\"id\": \"" + strings.Repeat("p", 33e6): "line 3: the record is over 32 MB",
	} {
		path := write(t, content)
		_, err := datasets.Read(path, "")
		rejected(t, err, path, want)
	}
}

// Whatever a file holds, it is read whole and soundly, or refused in one line that names it.
func FuzzRead(f *testing.F) {
	for _, name := range fixtures {
		content, _ := os.ReadFile(filepath.Join("testdata", name))
		f.Add(content)
	}
	for _, content := range []string{
		asTable, asLines, "sentence\tlabel\n\"a\t1\n", "__label__1 fine\n",
		`[{"id": "a", "turn_id": 1, "answer": "b"}]`, "id,rewrite\na#1,b\n",
		recordstest.Parquet(f, struct{ Text, Label string }{"fine", "1"}),
		squadFile, castTree, framesByLayout["columns"],
		framesByLayout["split"],
		"dialogue_id,question,answer\n7.0,q,\"['a', \"\"b\\n\"\" None]\"\n,r,NA\n", `{"a#1": "b"}`, "a#1\tb\n",
		openAILog, shareGPTLog, mtragLog, mtragTask, topiocqaFile, doc2dialFile, passageForEachTurn,
		messageTable, newestFirst, chatTree, pythonCell, requestLog(sharedID, 2, ferry), requestLog(ownIDs, 1, ferry),
	} {
		f.Add([]byte(content))
	}
	for _, content := range messageShapes {
		f.Add([]byte(content))
	}
	path := filepath.Join(f.TempDir(), "input")
	answered := []schemas.Dialogue{{{ID: "a#1", DialogueID: "a", Number: 1, Format: schemas.Dialogues}}}
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		_, _ = predictionsFor(path, answered) // these two must only not crash
		_, _ = new(joins.Rewrites).AddFile(records.File{Path: path})
		dialogues, err := datasets.Read(path, "")
		if err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("the error is %v", err)
		}
		seen := map[string]bool{}
		for _, dialogue := range dialogues {
			for _, turn := range dialogue {
				if seen[turn.ID] || turn.DialogueID != dialogue[0].DialogueID || turn.End > len([]rune(turn.Passage)) {
					t.Errorf("the turn %+v is unsound", turn)
				}
				seen[turn.ID] = true
			}
		}
	})
}
