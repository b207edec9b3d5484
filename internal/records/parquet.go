package records

import (
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
)

// eachInParquet visits a record for each row.
func (r *Reader) eachInParquet(content *io.SectionReader, visit Visitor) (err error) {
	defer recoverAs(&err, damagedParquet)
	if footerBytes(content) > maxPageBytes {
		return errLargePages
	}
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return damagedParquet(err)
	}
	if file.NumRows() == 0 {
		return nil
	}
	if err := checkParquet(file, r.limits); err != nil {
		return err
	}
	spellers := spellersOf(file.Schema())
	schema := parquet.NewSchema("", spelledGroup{file.Schema()})
	reader := parquet.NewReader(file)
	rows := make([]parquet.Row, 1)
	for number := int64(1); number <= file.NumRows(); number++ {
		count, err := reader.ReadRows(rows)
		if count == 0 {
			return damagedParquet(err)
		}
		if err := spellRow(rows[0], spellers); err != nil {
			return fmt.Errorf("row %d: %w", number, err)
		}
		row := map[string]any{}
		if err := schema.Reconstruct(&row, rows[0]); err != nil {
			return damagedParquet(err)
		}
		if err := visit.value(plainValue(row), false); err != nil {
			return fmt.Errorf("row %d: %w", number, explain(err))
		}
	}
	return nil
}

func damagedParquet(cause any) error {
	return fmt.Errorf("cannot read this Parquet file (%v); if it was cut short, fetch or write it again", cause)
}

// spellRow replaces a row's typed values by their text.
func spellRow(row parquet.Row, spellers []speller) error {
	size := 0
	for i, value := range row {
		size += lengthOf(value)
		spell := spellers[value.Column()]
		if spell != nil && !value.IsNull() {
			text := parquet.ByteArrayValue([]byte(spell(value)))
			row[i] = text.Level(value.RepetitionLevel(), value.DefinitionLevel(), value.Column())
		}
	}
	if size > maxRecordBytes {
		return errLargeRecord
	}
	return nil
}

// plainValue makes a value of a column fit for JSON. pandas stores an empty cell among numbers as NaN.
func plainValue(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, inner := range v {
			v[key] = plainValue(inner)
		}
	case []any:
		for i, inner := range v {
			v[i] = plainValue(inner)
		}
	case []byte:
		return plainValue(string(v))
	case string:
		if utf8.ValidString(v) {
			return v
		}
		id, err := uuid.FromBytes([]byte(v))
		if err == nil { // many programs store one as plain bytes
			return id.String()
		}
		return struct{}{} // which no column takes for text, so it is an error only where it is used
	case float32:
		if plainValue(float64(v)) == nil {
			return nil
		}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	}
	return value
}
