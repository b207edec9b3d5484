package datasets

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// parquetFile has a record in each row.
type parquetFile struct {
	name    string
	content []byte
}

func (f parquetFile) eachRecord(visit func(record) error) (err error) {
	damaged := func(cause any) error {
		return fmt.Errorf("%s: cannot read this Parquet file (%v); if it was cut short, fetch or write it again", f.name, cause)
	}
	defer func() {
		if cause := recover(); cause != nil { // the library panics on some damage
			err = damaged(cause)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(f.content), int64(len(f.content)))
	if err != nil {
		return damaged(err)
	}
	if file.NumRows() == 0 {
		return nil
	}
	reader := parquet.NewReader(file)
	for number := 1; ; number++ {
		row := map[string]any{}
		switch err := reader.Read(&row); {
		case errors.Is(err, io.EOF) && int64(number) > file.NumRows():
			return nil
		case err != nil:
			return damaged(err)
		}
		if err := visitValue(visit, plainValue(row), number); err != nil {
			return fmt.Errorf("%s: row %d: %w", f.name, number, explain(err))
		}
	}
}

// plainValue makes a value fit for JSON. pandas stores an empty cell among numbers as NaN.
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
		return string(v)
	case float32:
		return plainValue(float64(v))
	case float64:
		if v-v != 0 {
			return nil
		}
	}
	return value
}
