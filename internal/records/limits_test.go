package records_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"reask/internal/datasets"
	"reask/internal/records/recordstest"
)

// zipped has one member. The archive states this size for it, unless that is 0.
func zipped(t *testing.T, name, content string, stated uint64) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	create := w.CreateHeader
	if stated > 0 {
		create = w.CreateRaw
	}
	member, err := create(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: stated})
	if err == nil {
		_, err = io.WriteString(member, content)
	}
	if err := cmp.Or(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// withoutStatistics leaves out the copies of the texts that would make the file large.
func withoutStatistics[Row any](t *testing.T, rows ...Row) string {
	var out bytes.Buffer
	if err := parquet.Write(
		&out,
		rows,
		parquet.SkipPageBounds("text"),
		parquet.SkipPageStatistics("text"),
	); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestOversizedInputIsRefusedInLittleTimeAndMemory(t *testing.T) {
	type packed struct {
		Text  string `parquet:"text,zstd"`
		Label string `parquet:"label"`
	}
	type repeated struct {
		Text  string `parquet:"text,dict,zstd"`
		Label string `parquet:"label,dict"`
	}
	type listed struct {
		Question string `parquet:"question"`
		Answers  []bool `parquet:"answers,list"`
	}
	const header = "dialogue_id,passage,question\n"
	tenMB := recordstest.Gzip(t, strings.Repeat("a", 1e7)) // a gzip file may be several in a row
	sparse := write(t, header)
	if err := os.Truncate(sparse, 50e9); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		write(t, "PAR1\xff\xff\xff\x7fPAR1"): "its pages unpack to over 256 MB",
		sparse:                               "over 2 GB",
		write(t, strings.Repeat(tenMB, 300)): "over 2 GB",
		write(t, recordstest.Gzip(t, header+"1,")+strings.Repeat(tenMB, 150)):  "line 2: the record is over 32 MB",
		write(t, recordstest.Gzip(t, `[{"id": "`)+strings.Repeat(tenMB, 150)):  "record 1: the record is over 32 MB",
		write(t, `{"id": 1, "turns": [`+strings.Repeat("{},", 5e6)+"{}]}"):     "over a million values",
		write(t, header+strings.Repeat(",", 2e7)):                              "over a million values",
		write(t, zipped(t, "a.csv", "", 3e9)):                                  "over 2 GB",
		write(t, zipped(t, "xl/workbook.xml", "", 2e8)):                        "the workbook is over 100 MB",
		write(t, zipped(t, "xl/workbook.xml", strings.Repeat("<a/>", 4e6), 0)): "about a million cells",
		write(t, zipped(t, "xl/workbook.xml", strings.Repeat("a", 3e6), 0)):    "a cell is over 1 MB",
		write(t, withoutStatistics(t, packed{strings.Repeat("a", 26e7), "1"})): "its pages unpack to over 256 MB",
		write(t, withoutStatistics(t,
			packed{strings.Repeat("a", 4e7), "1"},
		)): `column "text": the record is over 32 MB`,
		write(t, recordstest.Parquet(t, listed{"q", make([]bool, 2e6)})):                    "over a million values",
		write(t, recordstest.Parquet(t, slices.Repeat([]repeated{{"a", "1"}}, 400_000)...)): "over 300,000 records",

		write(t, withoutStatistics(t,
			slices.Repeat([]repeated{{strings.Repeat("a", 9e4), "1"}}, 25_000)...,
		)): "over 2 GB",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		started := time.Now()
		_, err := datasets.Read(path, "")
		took := time.Since(started)
		runtime.ReadMemStats(&after)
		rejected(t, err, path, want)
		// All that was allocated is at least the most that was held.
		allocated := after.TotalAlloc - before.TotalAlloc
		if allocated > 800e6 || took > 10*time.Second {
			t.Errorf("%q took %v and %d MB", want, took, allocated/1e6)
		}
	}
}

func TestAFileLargerThanWhatIsHeldAtOnceIsReadWhole(t *testing.T) {
	const rows = 80 // of 840 kB, where 64 MB are held
	passage := strings.Repeat("The ferry Söl left. ", 40_000) + "end"
	for header, line := range map[string]string{
		"dialogue_id\tpassage\tquestion\n": "%d\t%s\tWhy?\n",
		"dialogue_id,passage,question\r":   "%d,\"%s\",Why?\r",
		"\n":                               `{"id": %d, "passage": "%s", "turns": [{"question": "Why?"}]}` + "\n",
	} {
		text := bytes.NewBufferString(header)
		for i := range rows {
			fmt.Fprintf(text, line, i, passage)
		}
		dialogues := read(t, write(t, text.String()))
		if len(dialogues) != rows || dialogues[rows-1][0].Passage != passage {
			t.Errorf("%q gives %d dialogues, or another passage", header, len(dialogues))
		}
		path := write(t, text.String()+"\xff")
		_, err := datasets.Read(path, "")
		rejected(t, err, path, fmt.Sprintf("line %d: not valid UTF-8", rows+2))
	}
}

func TestAPipeIsReadLikeAFile(t *testing.T) {
	type row struct {
		Text  string `parquet:"text"`
		Label string `parquet:"label"`
	}
	table := recordstest.Parquet(t, row{"fine", "1"})
	for _, content := range []string{asTable, recordstest.Gzip(t, asLines), table, zipped(t, "a.parquet", table, 0)} {
		out, in, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_, err = in.WriteString(content) // which fits in the pipe
		if err := cmp.Or(err, in.Close()); err != nil {
			t.Fatal(err)
		}
		equal(t, "dialogues", read(t, fmt.Sprint("/dev/fd/", out.Fd())), read(t, write(t, content)))
		equal(t, "closing", out.Close(), nil)
	}
}
