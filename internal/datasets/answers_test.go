package datasets_test

import (
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/internal/records/recordstest"
	"reask/schemas"
)

func readWith(t *testing.T, content string, columns records.Columns) ([]schemas.Dialogue, records.Findings) {
	t.Helper()
	dialogues, findings, err := datasets.Dialogues(records.File{Path: write(t, content), Columns: columns})
	if err != nil {
		t.Fatal(err)
	}
	return dialogues, findings
}

func TestAnAnswersCellIsReadAsItWasMeant(t *testing.T) {
	const passage = "Ida [sic] built 12 ships, version 2.0, for NULL Ltd. See ['x']."
	for cell, want := range map[string][]string{
		`['Ida', "Ida's yard"]`:  {"Ida", "Ida's yard"},
		`["Ida", "S\u00f6l"]`:    {"Ida", "Söl"},
		"['Ida'\n 'it\\'s \\d']": {"Ida", `it's \d`},
		`c("Ida", NA)`:           {"Ida"},
		`[None, 'Ida']`:          {"Ida"},
		`[]`:                     {"unknown"},
		`NA`:                     {"unknown"},
		`#N/A`:                   {"unknown"},
		`12.0`:                   {"12"},

		`[sic]`: {"[sic]"}, `['x']`: {"['x']"}, `NULL`: {"NULL"}, `None`: {"None"}, `2.0`: {"2.0"},
	} {
		quoted := `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		dialogues, findings := readWith(
			t,
			"dialogue_id,passage,question,answer\n1,\""+passage+"\",Who?,Ida\n1,,And?,"+quoted,
			nil,
		)
		equal(t, cell, dialogues[0][1].References, want)
		equal(t, cell+" is reported", findings.Notes != nil, want[0] != cell)
	}
}

func TestTypedParquetCellsAreSpelledAsPeopleWriteThem(t *testing.T) {
	type key struct {
		ID       [16]byte `parquet:"dialogue_id,uuid"`
		Question string   `parquet:"question"`
	}
	type rawKey struct {
		ID       []byte `parquet:"dialogue_id"`
		Question string `parquet:"question"`
	}
	// Neither is UTF-8, so that both would become one text.
	first, second := [16]byte{0x9f, 15: 1}, [16]byte{0xa0, 15: 1}
	want := []string{"9f000000-0000-0000-0000-000000000001", "a0000000-0000-0000-0000-000000000001"}
	equal(t, "UUIDs", ids(read(t, write(t, recordstest.Parquet(t, key{first, "q"}, key{second, "q"})))), want)
	raw := recordstest.Parquet(t, rawKey{first[:], "q"}, rawKey{second[:], "q"})
	equal(t, "bytes", ids(read(t, write(t, raw))), want)

	type asked struct {
		ID       int    `parquet:"dialogue_id"`
		Question string `parquet:"question"`
	}
	q := asked{1, "q"}
	type (
		date struct {
			asked
			Answer int32 `parquet:"answer,date"`
		}
		timestamp struct {
			asked
			Answer int64 `parquet:"answer,timestamp(millisecond)"`
		}
		clock struct {
			asked
			Answer int32 `parquet:"answer,time(millisecond)"`
		}
		decimal struct {
			asked
			Answer int64 `parquet:"answer,decimal(2:18)"`
		}
		wideDecimal struct {
			asked
			Answer [2]byte `parquet:"answer,decimal(1:4)"`
		}
	)
	// 1 May 1962 is 2,802 days before 1970, and the Julian day 2,437,786.
	for want, content := range map[string]string{
		"1962-05-01":          recordstest.Parquet(t, date{q, -2802}),
		"1962-05-01 00:00:01": recordstest.Parquet(t, timestamp{q, -2802*86_400_000 + 1000}),
		"1970-01-02":          recordstest.Parquet(t, timestamp{q, 86_400_000}),
		"1962-05-01 00:01:00": answeredBy(t, deprecated.Int96{
			60_000_000_000 % (1 << 32), 60_000_000_000 >> 32, 2_437_786,
		}),
		"09:30:00":             recordstest.Parquet(t, clock{q, 34_200_000}),
		"1234567890123456.70":  recordstest.Parquet(t, decimal{q, 123456789012345670}),
		"-0.2":                 recordstest.Parquet(t, wideDecimal{q, [2]byte{0xff, 0xfe}}),
		"18446744073709551615": answeredBy(t, uint64(1<<64-1)),
		"0.1":                  answeredBy(t, float32(0.1)),
	} {
		equal(t, want, read(t, write(t, content))[0][0].Answer, want)
	}

	path := write(t, answeredBy(t, []byte("caf\xe9")))
	_, err := datasets.Read(path, "")
	rejected(t, err, path, "bytes that are not UTF-8")
}

func answeredBy[Answer any](t *testing.T, answer Answer) string {
	return recordstest.Parquet(t, struct {
		ID       int    `parquet:"dialogue_id"`
		Question string `parquet:"question"`
		Answer   Answer `parquet:"answer"`
	}{1, "q", answer})
}

func TestANullInAListOfAnswersIsNoAnswerOfItsOwn(t *testing.T) {
	type row struct {
		ID       int       `parquet:"dialogue_id"`
		Question string    `parquet:"question"`
		Answers  []*string `parquet:"answers,list"`
	}
	for _, content := range []string{
		recordstest.Parquet(t, row{1, "q", []*string{nil, new("Ida")}}),
		`{"id": 1, "turns": [{"question": "q", "answers": [null, "Ida"]}]}`,
	} {
		turn := read(t, write(t, content))[0][0]
		equal(t, "answers", []any{turn.References, turn.Unanswered}, []any{[]string{"Ida"}, false})
	}
}
