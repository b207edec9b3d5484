package store

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// WriteTable writes rows as a Parquet file. Equal rows give equal bytes.
func WriteTable[Row any](path string, rows []Row) error { return writeTable(path, rows) }

// WriteRenamed is WriteTable with the column names in Row's "renamed" tags. ReadTable takes either.
func WriteRenamed[Row any](path string, rows []Row) error {
	var options []parquet.WriterOption
	for _, tag := range renamings[Row]() {
		options = append(options, tag)
	}
	return writeTable(path, rows, options...)
}

func writeTable[Row any](path string, rows []Row, options ...parquet.WriterOption) error {
	return Write(path, func(out io.Writer) error {
		return parquet.Write(out, rows, append(options, parquet.Compression(&parquet.Snappy))...)
	})
}

// renamings has an option for each name in Row's "renamed" tags.
func renamings[Row any]() map[string]*parquet.StructTagOption {
	options := map[string]*parquet.StructTagOption{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		if renamed := field.Tag.Get("renamed"); renamed != "" {
			name, _, _ := strings.Cut(renamed, ",")
			tag := reflect.StructTag(`parquet:"` + renamed + `"`)
			options[name] = &parquet.StructTagOption{ColumnPath: []string{field.Name}, StructTag: tag}
		}
	}
	return options
}

// ReadTable returns the rows of Parquet files, in order. Columns that Row lacks are skipped.
// If Row has a Share method, each row is offered the row before it, to let go of the texts that it repeats.
func ReadTable[Row any](paths ...string) ([]Row, error) {
	tables := make([][]Row, len(paths))
	err := Each(paths, func(i int, path string) (err error) {
		if tables[i], err = readTable[Row](path); err != nil {
			return fmt.Errorf("reading %s: %w", path, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(tables...), nil
}

func readTable[Row any](path string) (rows []Row, err error) {
	err = withTable(path, func(table *parquet.File) error {
		if table.NumRows() == 0 { // the library cannot read the empty row group that pyarrow writes for no rows
			return nil
		}
		var options []parquet.ReaderOption
		renamed := renamings[Row]()
		for _, column := range table.Schema().Fields() {
			if tag, found := renamed[column.Name()]; found {
				options = append(options, tag)
			}
		}
		rows, err = parquet.Read[Row](table, table.Size(), options...)
		return err
	})
	for i := 1; i < len(rows); i++ {
		if row, repeats := any(&rows[i]).(interface{ Share(before *Row) }); repeats {
			row.Share(&rows[i-1])
		}
	}
	return rows, err
}

// TableShape reads only the footer of a Parquet file.
func TableShape(path string) (rows int64, columns []string, err error) {
	err = withTable(path, func(table *parquet.File) error {
		rows = table.NumRows()
		for _, field := range table.Schema().Fields() {
			columns = append(columns, field.Name())
		}
		return nil
	})
	return rows, columns, err
}

func withTable(path string, use func(*parquet.File) error) error {
	path, err := Local(path)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	table, err := parquet.OpenFile(file, info.Size())
	if err != nil {
		return err
	}
	return use(table)
}
