package ranking_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"reask/internal/ranking"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func packed(t testing.TB, content string) string {
	var buffer bytes.Buffer
	out := gzip.NewWriter(&buffer)
	_, err := out.Write([]byte(content))
	must(t, err)
	must(t, out.Close())
	return buffer.String()
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

const (
	header = "query-id\tcorpus-id\tscore\n"
	rows   = "q1\tdé\t2\nq1\t007\t0\nq2\t007\t1\n"
	trec   = "q1 0 dé 2\nq1 0 007 0\nq2 0 007 1\n"
)

func savedForms(t testing.TB) map[string]string {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(header + rows)
	must(t, err)
	return map[string]string{
		"BEIR":              header + rows,
		"no header":         rows,
		"TREC":              trec,
		"TREC with Q0":      strings.ReplaceAll(trec, " 0 ", "\tQ0\t"),
		"TREC, mixed space": "q1 4.5\tdé\t2\n  q1  0  007  0 \nq2\t0\t007 1",
		"gzip":              packed(t, trec),
		"UTF-16":            wide,
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(rows, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(header+rows, "\n", "\r"),
		"spaces":            strings.ReplaceAll(header+rows, "\t", " "),
		"commas":            strings.ReplaceAll(rows, "\t", ", "),
		"semicolons":        "Query ID;DOC_ID;Relevance;\n;;;\nq1;dé;2,0;\n\nq1;007;0;\nq2;007;1.0;\n",
		"pandas":            ",label,docno,qid,note\n0,2,dé,q1,\n1,0,007,q1,\"no, no\"\n2,1,007,q2,\n",
		"R":                 "\"q1\" \"dé\" 2\n\"q1\" \"007\" 0\n\"q2\" \"007\" 1\n",
	}
}

func TestJudgementsReadAsPeopleSaveThem(t *testing.T) {
	want := judgements{"q1": {graded("007", 0), graded("dé", 2)}, "q2": {graded("007", 1)}}
	for name, content := range savedForms(t) {
		got, notes, err := ranking.ReadJudgements(write(t, content))
		if err != nil || len(notes) > 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v, %v", name, got, notes, err)
		}
	}
}

func TestIDsMayHoldOtherFilesSeparators(t *testing.T) {
	for content, id := range map[string]string{
		"q 0 Washington,_D.C.;a,b 1":   "Washington,_D.C.;a,b",
		"q\tmy notes, 2.txt\t1":        "my notes, 2.txt",
		"q\t0\tmy notes.txt\t1":        "my notes.txt",
		"q\t\"Heroes\"_(album)\t1":     `"Heroes"_(album)`,
		"q,\"a, \"\"b\"\"\",1":         `a, "b"`,
		"query-id\tcorpus-id\nq\ta 12": "a 12",
	} {
		got, _, err := ranking.ReadJudgements(write(t, content))
		if err != nil || !reflect.DeepEqual(got, judgements{"q": {graded(id, 1)}}) {
			t.Errorf("%q: got %v, %v", content, got, err)
		}
	}
}

func TestFilesAreJoinedAndSkippedLinesCounted(t *testing.T) {
	first := write(t, "Our judgements\n# version 2\n"+header+rows+"\ufeff"+header+"q1\t1\t-1\n")
	second := write(t, "q3 0 a 1\n"+trec)
	got, notes, err := ranking.ReadJudgements(first, second)
	must(t, err)
	want := judgements{
		"q1": {graded("007", 0), graded("1", -1), graded("dé", 2)},
		"q2": {graded("007", 1)},
		"q3": {graded("a", 1)},
	}
	wantNotes := []string{
		first + ": skipped lines above the header: 1, from line 1",
		first + ": skipped comments: 1, from line 2",
		first + ": skipped repeated headers: 1, from line 7",
		second + ": skipped repeated judgements: 3, from line 2",
	}
	if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(notes, wantNotes) {
		t.Errorf("got %v and %q", got, notes)
	}
}

func TestConflictingGradesNameBothPlaces(t *testing.T) {
	first, second := write(t, header+rows), write(t, "\r\nq2 0 007 3\r\n")
	_, _, err := ranking.ReadJudgements(first, second)
	mentions(t, err, second+": line 2", first+": line 4", "grade 3", "grade 1", "keep one")
}

func TestFaultyJudgementsAreRefused(t *testing.T) {
	whole := packed(t, header+rows)
	for _, c := range []struct{ content, want string }{
		{"", "has no judgements"},
		{header, "has no judgements"},
		{"q0\td\thigh\n" + rows, "line 1: this is neither"},
		{"qid\tpid\tmark\n" + rows, "line 1: this is neither"},
		{"q1 Q0 d 1 2.5 bm25\n", "line 1: this is neither"},
		{"0,q1,d,1\n", "line 1: this is neither"},
		{rows + "q3\td\t0.5\n", `line 4: the grade "0.5"`},
		{rows + "q3\td\tNaN\n", `line 4: the grade "NaN"`},
		{rows + "q3\tpart 2\t\n", "line 4: the row has 2 cells"},
		{header + "q3\t0\t5\t1\n", "line 2: the row has 4 cells"},
		{rows + "\td\t1\n", "line 4: an id is empty"},
		{rows + "q3\td\xe9\t1\n", "line 4: this is not UTF-8"},
		{rows + strings.Repeat("a", 2<<20), "line 4: the line is over"},
		{whole[:len(whole)-12], "cut short"},
	} {
		path := write(t, c.content)
		_, _, err := ranking.ReadJudgements(path)
		mentions(t, err, path, c.want)
	}
}

func FuzzReadJudgements(f *testing.F) {
	for _, content := range savedForms(f) {
		f.Add(content)
	}
	f.Fuzz(checkJudgementsOf)
}

func checkJudgementsOf(t *testing.T, content string) {
	path := write(t, content)
	got, _, err := ranking.ReadJudgements(path)
	if err != nil {
		mentions(t, err, path)
		return
	}
	for turn, ofTurn := range got {
		previous := ""
		for _, judgement := range ofTurn {
			if turn == "" || judgement.Passage <= previous {
				t.Fatalf("turn %q has %v", turn, ofTurn)
			}
			previous = judgement.Passage
		}
		score := ranking.NDCG(ranking.Relevant(ofTurn), ofTurn, 10)
		if !(score >= 0 && score <= 1) {
			t.Fatalf("nDCG is %v for %v", score, ofTurn)
		}
	}
}
