package records

import (
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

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

// Parquet stores dates, times, decimals and UUIDs as numbers or bytes, and the library hands those over
// as they are, or rounded. They are spelled here as people write them.

// speller gives the text of a value that is not null.
type speller func(parquet.Value) string

// unixJulianDay is the Julian day of 1 January 1970.
const unixJulianDay = 2_440_588

// spellerOf returns the speller of a type, or nil if the type's values serve as they are.
func spellerOf(t parquet.Type) speller {
	if t.Kind() == parquet.Int96 { // Spark's timestamp: the nanoseconds of a Julian day
		return func(v parquet.Value) string {
			parts := v.Int96()
			return spellMoment(dayOf(int(parts[2]) - unixJulianDay).Add(time.Duration(parts.Int64())))
		}
	}
	if t.LogicalType() == nil {
		return nil
	}
	switch logical := t.LogicalType().Value.(type) {
	case *format.UUIDType:
		return func(v parquet.Value) string { return uuid.UUID(v.ByteArray()).String() }
	case *format.DateType:
		return func(v parquet.Value) string { return spellMoment(dayOf(int(v.Int32()))) }
	case *format.TimestampType:
		return func(v parquet.Value) string { return spellMoment(momentOf(v, logical.Unit)) }
	case *format.TimeType:
		return func(v parquet.Value) string { return momentOf(v, logical.Unit).Format(clockLayout) }
	case *format.DecimalType:
		return func(v parquet.Value) string { return spellDecimal(v, int(logical.Scale)) }
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return func(v parquet.Value) string { return strconv.FormatUint(v.Uint64(), 10) }
		}
	}
	return nil
}

const clockLayout = time.TimeOnly + ".999999999"

func dayOf(sinceEpoch int) time.Time { return time.Unix(0, 0).UTC().AddDate(0, 0, sinceEpoch) }

func momentOf(v parquet.Value, unit format.TimeUnit) time.Time {
	tick := unit.Value.Duration()
	perSecond := int64(time.Second / tick)
	ticks := integerOf(v).Int64()
	return time.Unix(ticks/perSecond, ticks%perSecond*int64(tick)).UTC()
}

// spellMoment returns a date with its time. It leaves out midnight, since pandas stores a date as a timestamp.
func spellMoment(moment time.Time) string {
	return strings.TrimSuffix(moment.Format(time.DateOnly+" "+clockLayout), " 00:00:00")
}

// mostDecimals is the precision of the widest decimal type, which has 256 bits.
const mostDecimals = 76

func spellDecimal(v parquet.Value, scale int) string {
	scale = min(scale, mostDecimals)
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(integerOf(v), divisor).FloatString(scale)
}

// integerOf returns the integer that a value holds. Bytes are read as big-endian two's complement.
func integerOf(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	digits := v.ByteArray()
	number := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return number
}

// spellersOf returns the speller of each leaf column, by the column's index.
func spellersOf(schema *parquet.Schema) []speller {
	paths := schema.Columns()
	spellers := make([]speller, len(paths))
	for _, path := range paths {
		leaf, _ := schema.Lookup(path...)
		spellers[leaf.ColumnIndex] = spellerOf(leaf.Node.Type())
	}
	return spellers
}

// spelledGroup and spelledField are a schema in which the spelled columns hold text.
type (
	spelledGroup struct{ parquet.Node }
	spelledField struct{ parquet.Field }
)

func (g spelledGroup) Fields() []parquet.Field {
	var fields []parquet.Field
	for _, field := range g.Node.Fields() {
		fields = append(fields, spelledField{field})
	}
	return fields
}

func (f spelledField) Fields() []parquet.Field { return spelledGroup{f.Field}.Fields() }

func (f spelledField) Type() parquet.Type {
	if f.Leaf() && spellerOf(f.Field.Type()) != nil {
		return parquet.String().Type()
	}
	return f.Field.Type()
}
