package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// WriteTable writes rows as a Parquet file. Equal rows give equal bytes.
func WriteTable[Row any](path string, rows []Row) error {
	return WriteBatches(path, false, func(add func([]Row) error) error { return add(rows) })
}

// WriteRenamed is WriteTable with the column names in Row's "renamed" tags. ReadTable takes either.
func WriteRenamed[Row any](path string, rows []Row) error {
	return WriteBatches(path, true, func(add func([]Row) error) error { return add(rows) })
}

// WriteBatches writes a table whose rows come in batches, and holds only one batch in memory.
func WriteBatches[Row any](path string, renamed bool, fill func(add func([]Row) error) error) error {
	var options []parquet.WriterOption
	if renamed {
		for _, tag := range renamings[Row]() {
			options = append(options, tag)
		}
	}
	return Write(path, func(out io.Writer) error {
		table := parquet.NewGenericWriter[Row](out, append(options, parquet.Compression(&parquet.Snappy))...)
		err := fill(func(rows []Row) error {
			if err := table.Flush(); err != nil { // each batch is a row group
				return err
			}
			_, err := table.Write(rows)
			return err
		})
		if err != nil {
			return err
		}
		return table.Close()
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
		tables[i], err = ReadAs(path, func(row Row) Row { return row })
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(tables...), nil
}

// rowsAtOnce is how many rows ReadAs has whole in memory.
const rowsAtOnce = 1024

// ReadAs is ReadTable for one file, of whose rows the caller keeps only a little. It calls keep in the rows' order.
func ReadAs[Row, Kept any](path string, keep func(Row) Kept) (kept []Kept, err error) {
	err = withTable(path, func(table *parquet.File) error {
		all := int(table.NumRows())
		if all == 0 { // the library cannot read the empty row group that pyarrow writes for no rows
			return nil
		}
		reader := parquet.NewGenericReader[Row](table, namesIn[Row](table)...)
		defer reader.Close()
		kept = make([]Kept, 0, all)
		batch := make([]Row, min(all, rowsAtOnce))
		for len(kept) < all {
			clear(batch) // or the reader would write into the lists of the rows that were kept
			count, err := reader.Read(batch)
			if err != nil && (!errors.Is(err, io.EOF) || len(kept)+count < all) {
				return err
			}
			for i := range count {
				if row, repeats := any(&batch[i]).(interface{ Share(before *Row) }); repeats && i > 0 {
					row.Share(&batch[i-1])
				}
				kept = append(kept, keep(batch[i]))
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return kept, nil
}

// namesIn has an option for each of Row's other names that a table uses.
func namesIn[Row any](table *parquet.File) (options []parquet.ReaderOption) {
	renamed := renamings[Row]()
	for _, column := range table.Schema().Fields() {
		if tag, found := renamed[column.Name()]; found {
			options = append(options, tag)
		}
	}
	return options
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
