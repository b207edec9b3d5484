package corpora_test

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"reask/internal/corpora"
	"reask/internal/records"
	"reask/internal/records/recordstest"
	"reask/schemas"
)

const (
	beirCorpus = `{"_id": "7", "title": "S\u00f6l", "text": "A 9\" ferry,\nbuilt in 1962.", "metadata": {}}
		{"_id": "2.10", "title": "", "text": "It grinds rye."}` + "\n"
	corpusTable = "id,title,text\n7.0,Söl,\"A 9\"\" ferry,\nbuilt in 1962.\"\n2.10,NA,It grinds rye.\n"
)

var twoPassages = []schemas.Passage{
	{ID: "7", Title: "Söl", Text: "A 9\" ferry,\nbuilt in 1962."},
	{ID: "2.10", Text: "It grinds rye."},
}

func passagesOf(f records.File) (all []schemas.Passage, findings records.Findings, err error) {
	for passage, err := range corpora.PassagesNoting(context.Background(), f, &findings) {
		if err != nil {
			return all, findings, err
		}
		all = append(all, passage)
	}
	return all, findings, nil
}

func readCorpus(t *testing.T, path string, columns records.Columns) ([]schemas.Passage, []string) {
	t.Helper()
	all, findings, err := passagesOf(records.File{Path: path, Columns: columns})
	if err != nil {
		t.Fatal(err)
	}
	return all, findings.Notes
}

func inZip(t *testing.T, name, content string) string {
	t.Helper()
	var out strings.Builder
	archive := zip.NewWriter(&out)
	err := archive.AddFS(fstest.MapFS{name: {Data: []byte(content)}})
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestACorpusIsReadInEveryForm(t *testing.T) {
	renamed := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(beirCorpus) }
	sheet := [][]any{{"Our manual"}, {"ID", "Title", "Text"}}
	for _, passage := range twoPassages {
		sheet = append(sheet, []any{passage.ID, passage.Title, passage.Text})
	}
	for name, path := range map[string]string{
		"BEIR":         write(t, beirCorpus),
		"gzip":         write(t, recordstest.Gzip(t, beirCorpus)),
		"zip":          write(t, inZip(t, "set/corpus.jsonl", beirCorpus)),
		"a list":       write(t, "["+strings.Replace(beirCorpus, "\n", ",", 1)+"]"),
		"Pyserini":     write(t, renamed("_id", "id", `"text"`, `"contents"`)),
		"other names":  write(t, renamed("_id", "docid", `"text"`, `"Passage"`, `"7"`, "7.0", `""`, "null")),
		"a second id":  write(t, renamed(`"title"`, `"id": "manual", "title"`, `{"_id"`, `{"doc_id": 1, "_id"`)),
		"CSV":          write(t, corpusTable),
		"Parquet":      write(t, recordstest.Parquet(t, twoPassages...)),
		"a workbook":   recordstest.Workbook(t, map[string][][]any{"Sheet1": sheet}),
		"Windows' own": write(t, "\ufeff"+renamed("\n", "\r\n")),
	} {
		got, _ := readCorpus(t, path, nil)
		equal(t, name, got, twoPassages)
		for _, err := range corpora.Passages(records.File{Path: path}) {
			equal(t, "the error", err, nil)
			break // going on after this would panic
		}
	}

	own := write(t, strings.Replace(corpusTable, "id,title,text", "Nr,text,Inhalt", 1))
	got, _ := readCorpus(t, own, records.Columns{"id": "Nr", "title": "text", "text": "Inhalt"})
	equal(t, "the user's names", got, twoPassages)
	got, notes := readCorpus(t, write(t, "0\tA \"ferry.\n1\tRye, mostly.\n"), nil)
	equal(t, "no header", got, []schemas.Passage{{ID: "0", Text: `A "ferry.`}, {ID: "1", Text: "Rye, mostly."}})
	equal(t, "its note", notes, []string{"there is no header, so the two columns are read as id and text"})
}

func TestEmptyPassagesAreKeptAndCounted(t *testing.T) {
	got, notes := readCorpus(t, write(t, `{"_id": "a"} {"_id": "b", "text": " ", "url": "u"}
		{"_id": "c", "title": "Söl"} `+beirCorpus), nil)
	equal(t, "passages", len(got), 5)
	equal(t, "notes", notes, []string{
		"1 passages have a title and no text",
		"2 passages have neither title nor text, and cannot be found", `these columns are unused: "url"`,
	})
}

func TestFaultyCorporaAreRejected(t *testing.T) {
	packed := recordstest.Gzip(t, beirCorpus)
	for _, c := range []struct {
		content, want string
		columns       records.Columns
	}{
		{beirCorpus + `{"_id": 7, "text": "b"}`, `line 3: the id "7" is used twice`, nil},
		{recordstest.Parquet(t, twoPassages[0], twoPassages[0]), `row 2: the id "7" is used twice`, nil},
		{beirCorpus + `{"text": "b"}`, `line 3: there is no column "id" among "text"`, nil},
		{corpusTable + ",b,c\n", `line 5: "id" is empty`, nil},
		{corpusTable + "1.23457E+17,b,c\n", "line 5: a spreadsheet has rounded the id", nil},
		{"id,title,Inhalt\n1,a,b\n", `line 2: there is no column "text" among`, nil},
		{`[{"_id": "a", "text": ["b"]}]`, `record 1: "text" holds a list`, nil},
		{`["a"]`, "record 1: not a passage", nil},
		{beirCorpus + `{"_id": "c", "te`, "line 3: the JSON breaks off", nil},
		{packed[:len(packed)-9], "cannot unpack it", nil},
		{"key\tInhalt\na\tb\n", "a corpus needs the columns id and text", nil},
		{"[]", "holds no passages", nil},
		{`{"_id": "a"}`, "no passage has a title or a text", nil},
		{beirCorpus, `a corpus has no column "question"`, records.Columns{"question": "text"}},
		{beirCorpus, `line 1: there is no column "Inhalt"`, records.Columns{"text": "Inhalt"}},
		{beirCorpus, `no column "Titel" to read as title`, records.Columns{"title": "Titel"}},
	} {
		path := write(t, c.content)
		_, _, err := passagesOf(records.File{Path: path, Columns: c.columns})
		rejected(t, err, path, c.want)
	}
}

// writeCorpus writes so many passages, each of which has this text.
func writeCorpus(t testing.TB, passages int, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "corpus")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	for i := range passages {
		fmt.Fprintf(out, `{"_id": "p%d", "title": "A title", "text": "%s"}`+"\n", i, text)
	}
	if err := out.Flush(); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestACorpusIsNotHeldInMemory(t *testing.T) {
	heap := func() int64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	const passages = 2500 // of 100 kB each
	file := records.File{Path: writeCorpus(t, passages, strings.Repeat("rye ", 25_000))}
	before, count := heap(), 0
	for _, err := range corpora.Passages(file) {
		if err != nil {
			t.Fatal(err)
		}
		count++
		if count%500 == 1 && heap()-before > 150e6 { // the window on the text takes up to 135 MB
			t.Fatalf("%d bytes are held at passage %d", heap()-before, count)
		}
	}
	equal(t, "passages", count, passages)
}

func TestACorpusMayBeDenserThanDialogues(t *testing.T) {
	var table strings.Builder
	const passages = 300_001
	for i := range passages {
		fmt.Fprintf(&table, `{"_id":%d,"text":"a"}`+"\n", i)
	}
	got, _ := readCorpus(t, write(t, recordstest.Gzip(t, table.String())), nil)
	equal(t, "passages", len(got), passages)
}

func BenchmarkPassages(b *testing.B) {
	const passages = 500_000
	text := strings.Repeat(`The Söl was built in \"1962\", in Oslo. `, 12)
	file := records.File{Path: writeCorpus(b, passages, text)}
	for b.Loop() {
		for _, err := range corpora.Passages(file) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(float64(b.N)*passages/b.Elapsed().Seconds(), "passages/s")
}

func FuzzPassages(f *testing.F) {
	for _, content := range []string{
		beirCorpus, corpusTable, recordstest.Parquet(f, twoPassages...), "0\ta\n", `[{"id": 1, "body": "\ud83d"}]`,
		langChainDocuments, docstore, `{"lc": 1, "kwargs": {"page_content": "a"}}`,
		`{"_id": "a", "text": "\ud83d\ude00 \ud83d b \udc00\u0041 \ud83d\u0041"}`,
	} {
		f.Add([]byte(content))
	}
	path := filepath.Join(f.TempDir(), "input")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		passages, _, err := passagesOf(records.File{Path: path})
		if err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("the error is %v", err)
		}
		seen := map[string]bool{"": true}
		for _, passage := range passages {
			if seen[passage.ID] {
				t.Errorf("the id %q is empty or repeated", passage.ID)
			}
			seen[passage.ID] = true
		}

		var plain map[string]string
		isPlain := json.Unmarshal(content, &plain) == nil && len(plain) == 2 && plain["text"] != ""
		if err == nil && isPlain && strings.Count(string(content), ":") == 2 {
			equal(t, "the text, beside encoding/json's", passages[0].Text, plain["text"])
		}
	})
}
