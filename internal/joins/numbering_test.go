package joins_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/joins"
	"reask/internal/records"
	"reask/schemas"
)

// numberedTable is a table of one dialogue, whose turn n asks "Qn?" and is answered "An".
func numberedTable(numbers ...int) string {
	text := "dialogue_id,turn,passage,question,answer\n"
	for _, n := range numbers {
		text += fmt.Sprintf("c,%d,p,Q%[1]d?,A%[1]d\n", n)
	}
	return text
}

// rewritesOf joins a file to dialogues, and gives each turn's rewrite.
func rewritesOf(t *testing.T, content string, dialogues []schemas.Dialogue) (joined []string, err error) {
	rewrites := new(joins.Rewrites)
	if _, err := rewrites.AddFile(records.File{Path: write(t, content)}); err != nil {
		t.Fatal(err)
	}
	for _, turn := range slices.Concat(dialogues...) {
		given, _ := rewrites.Of(turn)
		joined = append(joined, given.Rewrite)
	}
	return joined, rewrites.CheckNumbering(slices.Values(dialogues))
}

func TestATurnsNumberMeansTheSameInEveryFile(t *testing.T) {
	fromZero := `{"id": "c", "passage": "p", "turns": [{"turn_id": 0, "question": "Q0?", "answers": ["A0"]},
		{"turn_id": 1, "question": "Q1?", "answers": ["A1"]}, {"turn_id": 2, "question": "Q2?", "answers": ["A2"]}]}`
	dialogues := read(t, write(t, numberedTable(2, 0, 1)))
	equal(t, "JSON Lines", read(t, write(t, fromZero)), dialogues)
	equal(t, "the second turn's id and place", []any{dialogues[0][1].ID, dialogues[0][1].Number}, []any{"c#1", 2})

	for _, layout := range []string{
		"id,turn_id,WHAT\nc,0,x\nc,1,y\nc,2,z\n",
		"dialogue_id,turn_id,WHAT\nc,0,x\nc,1,y\nc,2,z\n",
		"id,Conversation ID,Turn,WHAT\n71,c,0.0,x\n72,c,1.0,y\n73,c,2.0,z\n",
		"id,WHAT\nc#0,x\nc#1,y\nc#2,z\n",
		"c#0\tx\nc#1\ty\nc#2\tz\n",
		"c,0,x\nc,1,y\nc,2,z\n",
		`{"c#0": "x", "c#1": "y", "c#2": "z"}`,
	} {
		joined, err := rewritesOf(t, strings.Replace(layout, "WHAT", "rewrite", 1), dialogues)
		equal(t, layout, []any{joined, err}, []any{[]string{"x", "y", "z"}, nil})
		answers, err := predictionsFor(write(t, strings.Replace(layout, "WHAT", "answer", 1)), dialogues)
		equal(t, layout, []any{answers, err}, []any{map[string]string{"c#0": "x", "c#1": "y", "c#2": "z"}, nil})
	}
}

func TestWhatIsWrittenKeepsTheDatasNumbers(t *testing.T) {
	path := write(t, numberedTable(0, 4))
	dialogues, texts := read(t, path), map[string]string{"c#0": "x", "c#4": "y"}
	var predictions, data bytes.Buffer
	equal(t, "error", writePredictions(&predictions, dialogues, texts), nil)
	equal(t, "predictions", strings.Join(strings.Fields(predictions.String()), ""),
		`[{"id":"c","turn_id":0,"answer":"x"},{"id":"c","turn_id":4,"answer":"y"}]`)
	equal(t, "error", datasets.WriteRewritten(&data, records.File{Path: path}, texts), nil)
	dialogues[0][0].Question, dialogues[0][1].Question = "x", "y"
	equal(t, "rewritten data", read(t, write(t, data.String())), dialogues)
}

func TestAFileThatMayCountOtherwiseIsRefused(t *testing.T) {
	const upgrade, alike = "reask no longer renumbers turns", "number the turns alike in both"
	for _, c := range []struct {
		data       []int
		file, want string
	}{
		{[]int{0, 1, 2}, "id,WHAT\nc#1,x\nc#2,y\nc#3,z\n", upgrade},
		{[]int{0, 1, 2}, "id,WHAT\nc#1,x\nc#2,y\n", upgrade}, // the follow-ups, or the first two
		{[]int{0, 1, 2}, "id,question,WHAT\nc#1,Q0?,x\nc#2,Q1?,y\n", upgrade},
		{[]int{2, 4, 6}, "id,WHAT\nc#2,x\n", upgrade},
		{[]int{1, 2, 3}, "id,WHAT\nc#0,x\nc#1,y\nc#2,z\n", alike},
		{[]int{1, 2}, "id,WHAT\nc#0,x\nc#1,y\nc#2,z\nc#3,z\n", alike},

		{[]int{0, 1, 2}, "id,question,WHAT\nc#1,Q1?,x\nc#2,Q2?,y\n", ""},
		{[]int{0, 1, 2}, "id,WHAT\nc#0,\nc#1,x\n", ""},
		{[]int{1, 3, 4}, "id,WHAT\nc#1,w\nc#2,x\nc#3,y\nc#4,z\n", ""}, // a row was taken out of the data
		{[]int{1, 2, 9}, "id,WHAT\nc#2,x\n", ""},
		{[]int{1, 2}, "id,WHAT\nc#0,x\nc#1,y\nc#2,z\n", ""}, // the data leaves out the greeting
	} {
		dialogues := read(t, write(t, numberedTable(c.data...)))
		_, rewritesErr := rewritesOf(t, strings.Replace(c.file, "WHAT", "rewrite", 1), dialogues)
		_, predictionsErr := predictionsFor(write(t, strings.Replace(c.file, "WHAT", "answer", 1)), dialogues)
		for _, err := range []error{rewritesErr, predictionsErr} {
			if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("the turns %v with %q: got %v, want %q", c.data, c.file, err, c.want)
			}
		}
	}
}

func TestAnIdThatBecameAFloatIsTheSameId(t *testing.T) {
	for _, inData := range []string{"7", "7.0"} {
		dialogues := read(t, write(t, "dialogue_id,question\n"+inData+",Why?\n7.5,How?\n"))
		equal(t, "ids", ids(dialogues), []string{"7", "7.5"})
		for _, file := range []string{"id,turn_id,answer\n7,1,x\n", "id,turn_id,answer\n7.0,1.0,x\n",
			`{"id": "7.0#1", "answer": "x"}`} {
			answers, _ := predictionsFor(write(t, file), dialogues)
			equal(t, file, answers, map[string]string{"7#1": "x"})
			joined, _ := rewritesOf(t, strings.Replace(file, "answer", "rewrite", 1), dialogues)
			equal(t, file, joined, []string{"x", ""})
		}
	}
}

func TestPredictionsOfWhichNoIdMatchesAreRefusedWithAnIdOfEachFile(t *testing.T) {
	path := write(t, `{"qid": ["kite_1", "kite_2"], "best_span_str": ["x", "y"]}`)
	_, err := predictionsFor(path, read(t, "../datasets/testdata/coqa.json"))
	rejected(t, err, path, `its ids are like "kite_1", and the data's like "kite#1"`)
}

func TestAColumnOfPredictionsIsScoredAndNotTheReferencesBesideIt(t *testing.T) {
	file := records.File{Path: write(t, "id,answer,prediction\nc#1,A1,NA\nc#2,A2,wrong\n")}
	answers, findings, err := joins.Predictions(file, read(t, write(t, numberedTable(1, 2))))
	equal(t, "answers", []any{answers, err}, []any{map[string]string{"c#1": "", "c#2": "wrong"}, nil})
	equal(t, "unused", findings.Unused, []string{"answer"})
}

func TestAMarkOfAMissingValueIsNoRewrite(t *testing.T) {
	dialogues, findings, err := datasets.Dialogues(records.File{Path: write(t,
		`"","dialogue_id","passage","question","rewrite"`+"\n"+
			`"1",1,"p","Why?",NA`+"\n"+`"2",NA,NA,"How?","How so?"`+"\n")})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "rewrites", []string{dialogues[0][0].Rewrite, dialogues[0][1].Rewrite}, []string{"", "How so?"})
	equal(t, "the second passage", dialogues[0][1].Passage, "p")
	equal(t, "the last note but one", findings.Notes[2], "1 cells of rewrite hold NA, and are read as empty")

	joined, _ := rewritesOf(t, "id,rewrite\n1#1,nan\n1#2,x\n", dialogues)
	equal(t, "from a file", joined, []string{"", "x"})
}
