package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"reask/internal/store"
)

// The limits that docs/data.md states.
const (
	maxFileBytes     = 2_000_000_000 // unpacked
	maxWorkbookBytes = 100_000_000   // unpacked; it is held in memory, several times over
	maxPageBytes     = 256_000_000   // of the Parquet pages that are open at once
	maxRecordBytes   = 32_000_000
	maxRecordValues  = 1_000_000 // each takes far more memory than its text
	maxEmptyRows     = 1 << 20   // as many as a sheet has
)

// The limits on texts. A Reader leaves it to its caller to check each cell against them.
const (
	MaxPassageBytes = 1_000_000
	MaxTextBytes    = 100_000 // of a question, an answer or a rewrite
)

var (
	errLargeFile   = errors.New("the data is over 2 GB; give a part of it")
	errLargeRecord = errors.New("the record is over 32 MB; look for a quote that is never closed, or divide it")
	errManyValues  = errors.New("the record has over a million values; divide it")
)

// A corpus is never held in memory but for its ids, so it has limits of its own.
const (
	maxCorpusBytes = 1_000_000_000_000
	maxPassages    = 50_000_000
)

// fileLimits bounds a whole file.
type fileLimits struct {
	bytes    int64
	errLarge error
	records  func(size int64) int64 // the most that a file of this size may have
	errMany  error
}

var (
	dataLimits   = fileLimits{maxFileBytes, errLargeFile, mostRecords, errDenseFile}
	corpusLimits = fileLimits{
		bytes:    maxCorpusBytes,
		errLarge: errors.New("the corpus is over 1 TB; give a part of it"),
		records:  func(int64) int64 { return maxPassages },
		errMany:  errors.New("the corpus has over 50 million passages; give a part of it"),
	}
)

// CheckSize refuses a file of dialogues whose stored size is over the limit. It reads none of the file.
func CheckSize(path string) error { return dataLimits.checkSize(path) }

func (l fileLimits) checkSize(path string) error {
	info, err := store.Stat(path)
	if err == nil && info.Size > l.bytes {
		return fmt.Errorf("%s: %w", path, l.errLarge)
	}
	return nil
}

func (l fileLimits) copy(out io.Writer, in io.Reader) error {
	copied, err := io.Copy(out, io.LimitReader(in, l.bytes+1))
	if copied > l.bytes {
		return l.errLarge
	}
	return err
}

// A file that is packed far tighter than any real text can stay under 2 GB, and still
// hold more records than fit in memory. So above this many, each needs some bytes of the file.
const (
	freeRecords      = 300_000
	leastRecordBytes = 8
)

var errDenseFile = errors.New("it unpacks to over 300,000 records, with under 8 bytes of the file for each; " +
	"if they are all meant, give them as plain CSV or JSON Lines")

func mostRecords(size int64) int64 { return max(freeRecords, size/leastRecordBytes) }

// limitRecords stops a visitor at the most records that a file of this size may have.
func (l fileLimits) limitRecords(visit Visitor, size int64) Visitor {
	left := l.records(size)
	return func(rec Record) error {
		left--
		if left < 0 {
			return l.errMany
		}
		return visit(rec)
	}
}

// checkRecord refuses the text of a record, before it is decoded.
func checkRecord(text []byte, separator byte) error {
	switch {
	case len(text) > maxRecordBytes:
		return errLargeRecord
	case len(text) > maxRecordValues && bytes.Count(text, []byte{separator}) > maxRecordValues:
		return errManyValues
	}
	return nil
}
