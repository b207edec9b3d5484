package records

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A few kilobytes of Parquet can stand for gigabytes: a page is packed, a dictionary's entry serves
// many rows, and a run of equal values takes a few bytes. So a file is measured before a row is made.

// valueBytes is what a value costs beside its text, once it is read.
const valueBytes = 24

var errLargePages = errors.New("its pages unpack to over 256 MB at once; " +
	"shorten its longest texts, or write it again with smaller row groups")

// footerBytes returns the length of a Parquet file's footer, which may hold each column's longest text. The length is 0
// if the file does not end as Parquet does.
func footerBytes(content *io.SectionReader) uint32 {
	var end [8]byte
	_, err := content.ReadAt(end[:], content.Size()-int64(len(end)))
	if err != nil || string(end[4:]) != parquetMagic {
		return 0
	}
	return binary.LittleEndian.Uint32(end[:])
}

// checkParquet refuses a file that is past a limit. It checks the footer, the pages' headers and then the values, since
// each costs more to read than the one before.
func checkParquet(file *parquet.File, limits fileLimits) error {
	if file.NumRows() > limits.records(file.Size()) {
		return limits.errMany
	}
	var stated int64
	for _, group := range file.Metadata().RowGroups {
		var open int64
		for _, chunk := range group.Columns {
			stated += chunk.MetaData.TotalUncompressedSize + valueBytes*min(chunk.MetaData.NumValues, limits.bytes)
			if stated > limits.bytes {
				return limits.errLarge
			}
			size, err := openBytes(file, chunk.MetaData)
			if err != nil {
				return damagedParquet(err)
			}
			open += size
		}
		if open > maxPageBytes {
			return errLargePages
		}
	}

	m := measure{limits: limits}
	for _, group := range file.RowGroups() {
		for _, chunk := range group.ColumnChunks() {
			if err := m.addChunk(chunk); err != nil {
				return fmt.Errorf("column %q: %w", file.Schema().Columns()[chunk.Column()][0], err)
			}
		}
	}
	return nil
}

// openBytes is the most that reading a column holds at once: its dictionary and its largest page.
func openBytes(file io.ReaderAt, chunk format.ColumnMetaData) (int64, error) {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	in := bufio.NewReader(io.NewSectionReader(file, start, chunk.TotalCompressedSize))
	decoder := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(in))
	var dictionary, largest int64
	for {
		_, err := in.Peek(1)
		if errors.Is(err, io.EOF) {
			return dictionary + largest, nil
		}
		var header format.PageHeader
		if err := decoder.Decode(&header); err != nil {
			return 0, err
		}
		if _, err := in.Discard(int(header.CompressedPageSize)); err != nil {
			return 0, err
		}
		values := max(
			header.DataPageHeader.V.NumValues,
			header.DataPageHeaderV2.V.NumValues,
			header.DictionaryPageHeader.V.NumValues,
		)
		size := int64(header.UncompressedPageSize) + 8*int64(values) // for its levels, and an offset or an index
		if header.Type == format.DictionaryPage {
			dictionary = max(dictionary, size)
		} else {
			largest = max(largest, size)
		}
	}
}

// measure adds up the values of a file, and those of one column in the current row.
type measure struct {
	limits                     fileLimits
	total, rowBytes, rowValues int
}

func (m *measure) addChunk(chunk parquet.ColumnChunk) error {
	reader := parquet.NewColumnChunkValueReader(chunk)
	defer reader.Close()
	values := make([]parquet.Value, 1024)
	for {
		count, err := reader.ReadValues(values)
		for _, value := range values[:count] {
			if err := m.add(value); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damagedParquet(err)
		}
	}
}

func (m *measure) add(value parquet.Value) error {
	if value.RepetitionLevel() == 0 {
		m.rowBytes, m.rowValues = 0, 0
	}
	m.rowValues++
	m.rowBytes += lengthOf(value)
	m.total += lengthOf(value) + valueBytes
	switch {
	case m.rowBytes > maxRecordBytes:
		return errLargeRecord
	case m.rowValues > maxRecordValues:
		return errManyValues
	case int64(m.total) > m.limits.bytes:
		return m.limits.errLarge
	}
	return nil
}

// lengthOf returns the length of a value's text, or 0 for a number.
func lengthOf(value parquet.Value) int {
	if value.Kind() == parquet.ByteArray || value.Kind() == parquet.FixedLenByteArray {
		return len(value.ByteArray())
	}
	return 0
}
