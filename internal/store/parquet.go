package store

import (
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"
)

// WriteTable writes rows as a Parquet file. Equal rows give equal bytes.
func WriteTable[Row any](path string, rows []Row) error {
	return Write(path, func(out io.Writer) error {
		return parquet.Write(out, rows, parquet.Compression(&parquet.Snappy))
	})
}

// ReadTable reads Parquet files one after another. Columns that Row lacks are skipped.
func ReadTable[Row any](paths ...string) ([]Row, error) {
	var all []Row
	for _, path := range paths {
		var rows []Row
		count, _, err := TableShape(path)
		if count > 0 { // the library cannot read the empty row group that pyarrow writes for no rows
			rows, err = parquet.ReadFile[Row](path)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
		all = append(all, rows...)
	}
	return all, nil
}

// TableShape reads only the footer of a Parquet file.
func TableShape(path string) (rows int64, columns []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, nil, err
	}
	table, err := parquet.OpenFile(file, info.Size())
	if err != nil {
		return 0, nil, err
	}
	for _, field := range table.Schema().Fields() {
		columns = append(columns, field.Name())
	}
	return table.NumRows(), columns, nil
}
