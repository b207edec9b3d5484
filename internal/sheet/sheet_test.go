package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"reask/schemas"
)

// pooled has ids that a spreadsheet would turn into dates and numbers, and texts that it would compute.
func pooled(dialogues int, grade int) ([]schemas.Dialogue, map[string]string, map[string][]schemas.Pooled) {
	texts := map[string]string{"01": "=HYPERLINK(\"x\")", "02": "Caf\u00e9; \"two\"\nlines"}
	pools := map[string][]schemas.Pooled{}
	var all []schemas.Dialogue
	for d := range dialogues {
		var dialogue schemas.Dialogue
		for turn := range 2 {
			id := fmt.Sprint(d+1, "-", turn+1)
			pools[id] = []schemas.Pooled{
				{Passage: "007", Content: "01", Grade: grade, InCorpus: true},
				{Passage: "\u00e9 1e5", Content: "02", Grade: grade},
			}
			dialogue = append(dialogue, schemas.Turn{
				ID: id, DialogueID: fmt.Sprint(d), Format: schemas.Chat, Pool: pools[id],
				Question: "-question " + id, Answer: "answer " + id + ".",
			})
		}
		all = append(all, dialogue)
	}
	return all, texts, pools
}

func written(t testing.TB, name string, rows []Row) string {
	write, err := WriterFor(name)
	var out bytes.Buffer
	if err = errors.Join(err, write(&out, rows)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func saved(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "sheet")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASheetReadsBackAsASpreadsheetSavesIt(t *testing.T) {
	dialogues, texts, want := pooled(3, 2)
	rows := Rows(dialogues, texts, 1)
	commas := written(t, "a.csv", rows)
	codePage, _ := charmap.Windows1252.NewEncoder().String(strings.TrimPrefix(commas, "\ufeff"))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(written(t, "a.tsv", rows))
	for name, content := range map[string]string{
		"workbook": written(t, "a.XLSX", rows), "commas": commas, "code page": codePage, "Unicode text": wide,
		"semicolons and decimals": strings.NewReplacer(",2,", ";2,0;", ",", ";", "\n", "\r\n").Replace(commas),
		"a title and empty rows":  "Our grades,,,,\n,,,,\n" + strings.TrimPrefix(commas, "\ufeff") + ",,,,\n",
	} {
		path := saved(t, content)
		grades, err := Read(path)
		for _, pool := range grades.Pools {
			slices.SortFunc(pool, func(a, b schemas.Pooled) int { return strings.Compare(a.Content, b.Content) })
		}
		if err != nil || !Is(path) || !reflect.DeepEqual(grades.Finished(), want) {
			t.Errorf("%s: got %+v (%v)", name, grades.Pools, err)
		}
	}
	if Is(saved(t, "query-id,corpus-id,score\na,b,1\n")) {
		t.Error("plain qrels are taken for a sheet")
	}
}

func TestASheetIsShuffledByDialogueAndHoldsNoAnswerToItsQuestion(t *testing.T) {
	dialogues, texts, _ := pooled(20, schemas.Ungraded)
	var order, firstPassages []string
	for rows := range slices.Chunk(Rows(dialogues, texts, 1), 4) {
		dialogue, _, _ := strings.Cut(rows[0].item.turn, "-")
		if rows[3].item.turn != dialogue+"-2" || !strings.HasSuffix(rows[3].Conversation, "answer "+dialogue+"-1.") {
			t.Errorf("a dialogue has the rows %+v", rows)
		}
		order = append(order, fmt.Sprintf("%02s", dialogue))
		firstPassages = append(firstPassages, rows[0].item.entry.Content)
	}
	if slices.IsSorted(order) || len(slices.Compact(firstPassages)) == 1 {
		t.Errorf("the dialogues come as %v", order)
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	dialogues, texts, _ := pooled(1, schemas.Ungraded)
	rows := Rows(dialogues, texts, 1)
	text := written(t, "a.csv", rows)
	if !strings.Contains(text, `"'=HYPERLINK`) || strings.Contains(text, ",-question") {
		t.Errorf("the table is %s", text)
	}
	book, err := excelize.OpenReader(strings.NewReader(written(t, "a.xlsx", rows)))
	if err != nil {
		t.Fatal(err)
	}
	for row := range rows {
		if formula, _ := book.GetCellFormula("Sheet1", fmt.Sprint("C", row+2)); formula != "" {
			t.Errorf("a cell computes %s", formula)
		}
	}
}

func TestATurnCountsOnlyWithAGradeInEachOfItsRows(t *testing.T) {
	dialogues, texts, _ := pooled(2, 3)
	rows := Rows(dialogues, texts, 1)
	rows[0].item.entry.Grade = schemas.Ungraded
	grades, err := Read(saved(t, written(t, "a.csv", rows[:len(rows)-1])))
	notes, _ := grades.Progress()
	if err != nil || len(grades.Finished()) != 2 || !strings.Contains(notes[0], "only 2 of its 4 turns") {
		t.Errorf("got %+v and %v (%v)", grades.Finished(), notes, err)
	}

	whole := written(t, "a.csv", rows[1:2])
	for edited, want := range map[string]string{
		strings.Replace(whole, ",3,", ",yes,", 1):         `the grade "yes"`,
		strings.Replace(whole, ",3,", ",4,", 1):           `the grade "4"`,
		strings.Replace(whole, "&rows=2", "", 1):          "its item is not as",
		whole + "a,b,c,0," + rows[1].item.String() + "\n": "another grade",
	} {
		if _, err := Read(saved(t, edited)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParseItem(f *testing.F) {
	f.Add(item{"a#1", schemas.Pooled{Passage: "b c", Content: "0f"}, 2}.String())
	f.Fuzz(func(t *testing.T, cell string) {
		if parsed, err := parseItem(cell); err == nil && parsed.String() != strings.TrimSpace(cell) {
			t.Errorf("%q is read as %+v", cell, parsed)
		}
	})
}
