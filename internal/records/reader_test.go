package records_test

import (
	"testing"

	"reask/internal/records"
	"reask/internal/records/recordstest"
)

// stock describes a table of which the package knows nothing by itself.
var stock = records.Contents{
	Names:   map[records.Column][]string{"fruit": {"fruit"}, "count": {"count", "amount"}},
	Guesses: map[records.Column][]string{"count": {"amount"}},
	Advice:  "name a fruit and a count",
}

func readStock(path string, contents records.Contents) (rows []string, notes []string, err error) {
	reader := records.NewReader(records.File{Path: path}, contents)
	err = reader.Each(func(rec records.Record) error {
		row, err := reader.DecodeRow(rec)
		if err != nil {
			return err
		}
		var fruit, count string
		err = row.Texts(records.Column("fruit").Into(&fruit), records.Column("count").Into(&count))
		row.Finish("")
		rows = append(rows, count+" "+fruit)
		return err
	})
	return rows, reader.Findings().Notes, err
}

func TestEveryFormGivesTheRowsThatTheCallerDescribes(t *testing.T) {
	type row struct {
		Fruit  string
		Amount int
		Shop   string
	}
	const table = "Stock in May\nFruit;Amount;Shop\nfig;3;x\nplum;12;y\n"
	for form, path := range map[string]string{
		"CSV":  write(t, table),
		"gzip": write(t, recordstest.Gzip(t, table)),
		"JSON Lines": write(t,
			`{"Fruit": "fig", "Amount": 3, "Shop": "x"} {"Fruit": "plum", "Amount": 12.0, "Shop": "y"}`),
		"a data frame": write(t, `{"Fruit": ["fig", "plum"], "Amount": [3, 12], "Shop": ["x", "y"]}`),
		"Parquet":      write(t, recordstest.Parquet(t, row{"fig", 3, "x"}, row{"plum", 12, "y"})),
		"Excel": recordstest.Workbook(t, map[string][][]any{
			"May": {{"Fruit", "Amount", "Shop"}, {"fig", 3, "x"}, {"plum", 12, "y"}},
		}),
	} {
		rows, notes, err := readStock(path, stock)
		equal(t, form, []any{rows, err}, []any{[]string{"3 fig", "12 plum"}, nil})
		equal(t, form, notes, []string{`the column "Amount" is read as count`, `these columns are unused: "Shop"`})
	}
}

func TestACellMayHaveLinesHoweverTheRowsEnd(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		rows, _, err := readStock(write(t, "fruit,count"+end+"\"dried\nfig\",3"+end+"plum,12"+end), stock)
		equal(t, end, []any{rows, err}, []any{[]string{"3 dried\nfig", "12 plum"}, nil})
	}
}

func TestATableWithoutAHeaderGetsTheCallersAdviceOrHeader(t *testing.T) {
	path := write(t, "fig,3\nplum,12\n")
	_, _, err := readStock(path, stock)
	rejected(t, err, path, stock.Advice)

	implied := stock
	implied.ImpliedHeader = func([]byte) ([]string, rune) { return []string{"fruit", "count"}, ',' }
	rows, _, err := readStock(path, implied)
	equal(t, "rows", []any{rows, err}, []any{[]string{"3 fig", "12 plum"}, nil})
}
