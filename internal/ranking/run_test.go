package ranking_test

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"reask/internal/ranking"
	"reask/schemas"
)

func TestScoresDecideTheOrderOfARun(t *testing.T) {
	const plain = "q1 Q0 a 1 1.5 t\nq2 Q0 a 1 -2e-3 t\nq1 Q0 b 2 1.5 t\nq1 Q0 c 3 7 t\n"
	want := run{"q1": {hit("c", 7), hit("b", 1.5), hit("a", 1.5)}, "q2": {hit("a", -0.002)}}
	for _, content := range []string{
		plain,
		packed(t, "\ufeff"+strings.NewReplacer(" ", "\t", "\n", "\r\n\r\n").Replace(plain)),
		strings.NewReplacer(" ", ";", ".", ",").Replace(plain),
		"qid Q0 docno rank score tag\n" + plain,
	} {
		got, _, err := ranking.ReadRun(write(t, content))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", content, got, err)
		}
	}
}

func TestFaultyRunsAreRefused(t *testing.T) {
	const line = "q Q0 a 1 2 t\n"
	for content, want := range map[string]string{
		"\n":                         "has no results",
		trec:                         "line 1: this is neither",
		line + line:                  `line 2: turn "q" already has passage "a" on line 1`,
		line + "q Q0 b 2 NaN t":      `line 2: the score "NaN"`,
		line + "q Q0 part 7 2 1.5 t": "line 2: the row has 7 cells",
	} {
		path := write(t, content)
		_, _, err := ranking.ReadRun(path)
		mentions(t, err, path, want)
	}
}

func TestWriteRunSortsAndKeepsEveryDigit(t *testing.T) {
	hits := []schemas.Hit{hit("a", 0.5), hit("b", 0.5), hit("0", 0.5000001)}
	var out strings.Builder
	must(t, ranking.WriteRun(&out, "words", []string{"q2", "none", "q1"}, [][]schemas.Hit{hits, nil, hits[:1]}))
	want := "q2 Q0 0 1 0.5000001 words\nq2 Q0 b 2 0.5 words\nq2 Q0 a 3 0.5 words\nq1 Q0 a 1 0.5 words\n"
	if out.String() != want || hits[0].ID != "a" {
		t.Errorf("got %q, and the hits are now %v", out.String(), hits)
	}
}

func TestWriteRunRefusesWhatWouldNotReadBack(t *testing.T) {
	for _, c := range []struct {
		tag, turn string
		hits      []schemas.Hit
		want      string
	}{
		{"my tag", "q", nil, "use one word"},
		{"t", "q", []schemas.Hit{hit("my\nnotes.txt", 1)}, `passage id "my\nnotes.txt"`},
		{"t", "", nil, "not empty"},
		{"t", "#", nil, "another id"},
		{"t", "first", nil, "two turns"},
		{"t", "q", []schemas.Hit{hit("a", 1), hit("a", 2)}, "found twice"},
		{"t", "q", []schemas.Hit{hit("a", math.NaN())}, "not a number"},
	} {
		var out strings.Builder
		err := ranking.WriteRun(&out, c.tag, []string{"first", c.turn}, [][]schemas.Hit{{hit("a", 1)}, c.hits})
		mentions(t, err, c.want)
		if out.Len() > 0 {
			t.Errorf("wrote %q before %v", out.String(), err)
		}
	}
}

func FuzzWrittenRunsReadBack(f *testing.F) {
	f.Add("q<::>1", "a", "b", 1.0, 1+1e-9)
	f.Add("#1", `"a,b"`, "c;d|e", -1e300, 1e-300)
	f.Add("q\u00a01", "my notes.md#1", "my%20notes.md#1", 1.0, 1.0)
	f.Add(" ", "100%\t", "a+b", 1.0, 2.0)
	f.Add("qid", "docno", "score", 1.0, 1.0)
	f.Add("q", "a,0,b,1,2,c", "0", 2.0, 1.0)
	f.Fuzz(func(t *testing.T, turn, first, second string, firstScore, secondScore float64) {
		hits := []schemas.Hit{hit(first, firstScore), hit(second, secondScore)}
		var out strings.Builder
		if ranking.WriteRun(&out, "tag", []string{turn}, [][]schemas.Hit{hits}) != nil {
			return
		}
		ranking.Sort(hits)
		got, _, err := ranking.ReadRun(write(t, out.String()))
		if err != nil || !reflect.DeepEqual(got, run{turn: hits}) {
			t.Fatalf("%q gave %v, %v", out.String(), got, err)
		}
	})
}

func FuzzReadRun(f *testing.F) {
	f.Add("q Q0 a 1 2 t\nq Q0 b 2 3 t\n")
	f.Add("title\nqid,docno,score\nq,\"a\",1\n")
	f.Fuzz(checkRunOf)
}

func checkRunOf(t *testing.T, content string) {
	path := write(t, content)
	got, _, err := ranking.ReadRun(path)
	if err != nil {
		mentions(t, err, path)
	}
	for turn, hits := range got {
		for i := 1; i < len(hits); i++ {
			if float32(hits[i].Score) > float32(hits[i-1].Score) || hits[i].ID == hits[i-1].ID {
				t.Fatalf("turn %q has %v", turn, hits)
			}
		}
	}
}
