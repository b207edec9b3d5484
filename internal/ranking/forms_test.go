package ranking_test

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"reask/internal/ranking"
)

func workbookOf(t testing.TB, rows ...[]any) string {
	book := excelize.NewFile()
	defer book.Close()
	for i, row := range rows {
		must(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	content, err := book.WriteToBuffer()
	must(t, err)
	return content.String()
}

type tableRow struct {
	Turn    string  `parquet:"query_id"`
	Passage string  `parquet:"doc_id"`
	Score   float64 `parquet:"score"`
}

func parquetOf(t testing.TB, rows ...tableRow) string {
	var content bytes.Buffer
	must(t, parquet.Write(&content, rows))
	return content.String()
}

// structuredForms each give the passages "dé" and "007" the numbers 2 and 0 for q1, and "007" a 1 for q2.
func structuredForms(t testing.TB) map[string]string {
	const byTurn = `{"q1": {"d\u00e9": 2, "007": 0}, "q2": {"007": 1.0}}`
	const lines = `{"query-id": "q1", "corpus-id": "dé", "score": 2, "by": "Ada"}
		{"query-id": "q1", "corpus-id": "007", "score": "0"}
		{"query-id": "q2", "corpus-id": "007", "score": 1}`
	return map[string]string{
		"by turn":          byTurn,
		"by turn, packed":  packed(t, "\ufeff\r\n"+byTurn),
		"a turn on a line": strings.Replace(byTurn, "}, ", "}}\n{", 1),
		"JSON Lines":       lines,
		"a list":           "[" + strings.ReplaceAll(lines, "\n", ",") + "]",
		"pandas by columns": `{"qid": {"0": "q1", "1": "q1", "2": "q2"}, "pid": {"0": "dé", "1": "007", "2": "007"},
			"score": {"0": 2, "1": 0, "2": 1}}`,
		"pandas by index": `{"0": {"qid": "q1", "pid": "dé", "score": 2}, "1": {"qid": "q1", "pid": "007", "score": 0},
			"2": {"qid": "q2", "pid": "007", "score": 1}}`,
		"pandas, split": `{"columns": ["qid", "pid", "score"],
			"data": [["q1", "dé", 2], ["q1", "007", 0], ["q2", "007", 1]]}`,
		"Parquet": parquetOf(t, tableRow{"q1", "dé", 2}, tableRow{"q1", "007", 0}, tableRow{"q2", "007", 1}),
		"a workbook": workbookOf(t, []any{"Graded in May"}, []any{"Query ID", "Passage ID", "Score", "Why"},
			[]any{"q1", "dé", 2, "It says so."}, []any{"q1", "007", 0}, nil, []any{"q2", "007", 1}),
	}
}

func TestJudgementsAndRunsAreReadFromJSONWorkbooksAndParquet(t *testing.T) {
	wantJudgements := judgements{"q1": {graded("007", 0), graded("dé", 2)}, "q2": {graded("007", 1)}}
	wantRun := run{"q1": {hit("dé", 2), hit("007", 0)}, "q2": {hit("007", 1)}}
	for name, content := range structuredForms(t) {
		path := write(t, content)
		judged, notes, err := ranking.ReadJudgements(path)
		if err != nil || len(notes) > 0 || !reflect.DeepEqual(judged, wantJudgements) {
			t.Errorf("%s: got %v, %v, %v", name, judged, notes, err)
		}
		found, notes, err := ranking.ReadRun(path)
		if err != nil || len(notes) > 0 || !reflect.DeepEqual(found, wantRun) {
			t.Errorf("%s: got %v, %v, %v", name, found, notes, err)
		}
	}
}

func TestAJudgementWithoutANumberIsRelevant(t *testing.T) {
	for _, content := range []string{
		`{"q": [7]}`, `{"qid": "q", "pid": 7.0}`, `{"qid": "q", "pid": "7", "relevant": true}`,
		workbookOf(t, []any{"qid", "pid", "relevant"}, []any{"q", 7, true}),
	} {
		got, _, err := ranking.ReadJudgements(write(t, content))
		if err != nil || !reflect.DeepEqual(got, judgements{"q": {graded("7", 1)}}) {
			t.Errorf("%.60q: got %v, %v", content, got, err)
		}
	}
}

func TestFaultyStructuredFilesAreRefused(t *testing.T) {
	for _, c := range []struct{ content, want string }{
		{`{"q": {}}`, "has no judgements"},
		{`[]`, "has no judgements"},
		{`{"q": {"a": 0.5}}`, `turn "q": the grade "0.5"`},
		{`{"q": {"a": 1, "a": 2}}`, "but grade 1 in"},
		{`{"q": {"a": [1]}}`, `turn "q": a list, an object or null`},
		{`{"q": {"": 1}}`, "an id is empty"},
		{`{"q": {"a": 1}, "r": {"b`, "cut short"},
		{`{"q": {"a": 1}`, "cut short"},
		{`{"frage": "q", "text": "a"}`, "in the columns query-id"},
		{`{"qid": "q", "pid": "a", "mark": 0}`, "line 1: the record has no column for the grade"},
		{`{"qid": "q", "pid": ["a"]}`, `"pid" holds a list`},
		{`{"qid": "q", "pid": "a"}` + "\n" + `{"qid": "q"}`, "line 2: the record has no column for the turn"},
		{workbookOf(t, []any{"q", "a", 1}), "in the columns query-id"},
		{workbookOf(t, []any{"qid", "pid", "grade"}, []any{"q", "a"}), `row 2: the grade ""`},
		{workbookOf(t, []any{"qid", "pid"}, []any{"q", "1.23457E+17"}), "has rounded the id"},
	} {
		path := write(t, c.content)
		_, _, err := ranking.ReadJudgements(path)
		mentions(t, err, path, c.want)
	}
}

func TestARunIsOrderedAsItWasMeant(t *testing.T) {
	for _, c := range []struct{ content, want, note string }{
		{"q\tx\t1\nq\tz\t2\nq\ty\t3\n", "x z y", "read as ranks"},
		{"q y 2\nq x 0\nq z 1\n", "x z y", "read as ranks"},
		{"q\tx\t7.5\nq\tz\t2\nq\ty\t-1\n", "x z y", "read as scores"},
		{"q,x,3\nq,z,2\nq,y,1\n", "x z y", "read as scores"},
		{"qid,pid,rank\nq,y,3\nq,z,2\nq,x,1\n", "x z y", ""},
		{"qid,pid,distance\nq,y,0.9\nq,z,0.2\nq,x,0.1\n", "x z y", ""},
		{`{"q": ["x", "z", "y"]}`, "x z y", ""},
		{`[{"qid": "q", "pid": "z", "rank": 2}, {"qid": "q", "pid": "x", "rank": 1}]`, "x z", ""},
		{"q Q0 x 0 9 t\nq Q0 y 0 1 t\nq Q0 z 0 5 t\n", "x z y", ""},
		{"q Q0 y 3 0.7 t\nq Q0 x 1 0.2 t\nq Q0 z 2 0.4 t\n", "x z y", "read as distances"},
		{"qid,pid,rank,score\nq,x,1,0.2\nq,z,2,0.4\n", "x z", "read as distances"},
		{"q Q0 z 1 5 t\nq Q0 x 2 9 t\nq Q0 y 3 1 t\n", "x z y", `in 1 of 1 turns, such as "q", a score rises`},
	} {
		got, notes, err := ranking.ReadRun(write(t, c.content))
		must(t, err)
		said := strings.Join(notes, "\n")
		if strings.Join(ranking.IDs(got["q"]), " ") != c.want || !strings.Contains(said, c.note) ||
			c.note == "" && said != "" {
			t.Errorf("%q: got %v and %q", c.content, got, notes)
		}
	}
}

func TestARunWhoseOrderIsUnclearIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"q\tx\t1\nq\ty\t1\n":          "neither ranks from 1 nor scores that fall", // these are judgements
		"q\tx\t0.1\nq\ty\t0.4\n":      "neither ranks from 1 nor scores that fall",
		"qid,pid,rank\nq,x,first\n":   `line 2: the rank "first"`,
		`{"qid": "q", "pid": "x"}`:    "no column for the score",
		`{"q": ["x", "x"]}`:           `record 2: turn "q" already has passage "x" on record 1`,
		`{"q": ["x"], "r": {"x": 1}}`: "only one of this row and record 1 has a score",
	} {
		path := write(t, content)
		_, _, err := ranking.ReadRun(path)
		mentions(t, err, path, want)
	}
}

func TestARunMustShareAPassageWithItsJudgements(t *testing.T) {
	judged := judgements{"q": {graded("manual", 1)}, "r": {graded("faq", 0)}}
	err := ranking.CheckShared(run{"q": {hit("manual-3", 1)}}, judged)
	mentions(t, err, "no passage in common", `"manual-3"`, `"manual"`)
	must(t, ranking.CheckShared(run{"q": {hit("faq", 1)}}, judged)) // it is wrong, but its ids are right
}

func FuzzStructuredForms(f *testing.F) {
	forms := structuredForms(f)
	for _, name := range slices.Sorted(maps.Keys(forms)) {
		f.Add(forms[name])
	}
	f.Add(`{"q": ["a", 7], "r": []}`)
	f.Add("q\ta\t1\nq\tb\t2\n")
	f.Fuzz(func(t *testing.T, content string) {
		checkJudgementsOf(t, content)
		checkRunOf(t, content)
	})
}
