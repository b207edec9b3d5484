package store

import (
	"fmt"
	"io"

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
		rows, err := parquet.ReadFile[Row](path)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
		all = append(all, rows...)
	}
	return all, nil
}
