package store

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"
)

// WriteTable writes rows as a Parquet file. Equal rows give equal bytes.
func WriteTable[Row any](path string, rows []Row) error {
	return Write(path, func(out io.Writer) error {
		return parquet.Write(out, rows, parquet.Compression(&parquet.Snappy))
	})
}

// ReadTable gives the rows of Parquet files, in order. Columns that Row lacks are skipped.
// A Row with a Share method is offered the one before it, to let go of what it repeats.
func ReadTable[Row any](paths ...string) ([]Row, error) {
	tables := make([][]Row, len(paths))
	var group errgroup.Group
	group.SetLimit(Parallel)
	for i, path := range paths {
		group.Go(func() (err error) {
			if tables[i], err = readTable[Row](path); err != nil {
				return fmt.Errorf("reading %s: %w", path, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(tables...), nil
}

func readTable[Row any](path string) ([]Row, error) {
	path, err := Local(path)
	if err != nil {
		return nil, err
	}
	if count, _, err := TableShape(path); count == 0 { // the library cannot read the empty row group that pyarrow writes for no rows
		return nil, err
	}
	rows, err := parquet.ReadFile[Row](path)
	for i := 1; i < len(rows); i++ {
		if row, repeats := any(&rows[i]).(interface{ Share(before *Row) }); repeats {
			row.Share(&rows[i-1])
		}
	}
	return rows, err
}

// TableShape reads only the footer of a Parquet file.
func TableShape(path string) (rows int64, columns []string, err error) {
	if path, err = Local(path); err != nil {
		return 0, nil, err
	}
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
