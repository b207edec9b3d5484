package bm25

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sort"
)

// An index file has these parts, with its numbers in little-endian order:
//
//	magic, and Version as a uint32
//	a table of the passages' ids, sorted
//	for each passage in the corpus's order, two uint32: its length in terms, and the place of its id in that table
//	a table of the terms, sorted
//	a table of each term's encoded postings
//	the CRC-32C of all that, as a uint32
//
// A table is the number of its entries and the offset of each one's end, all as uint64, and then the entries.
const magic = "REASKB25"

// Version is that of the index file. It rises when the same passages come to give other bytes, as they do
// when Terms changes.
const Version = 2

const (
	headerBytes   = len(magic) + 4
	passageBytes  = 8
	checksumBytes = 4
)

var (
	endian     = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("the index is damaged or cut short; remove it and build it again")
	errNoIndex = errors.New("this is not a BM25 index; build one from the corpus")
)

// contents is what Build writes.
type contents struct {
	ids      []string
	passages []byte
	terms    []string
	postings [][]byte
}

func (c contents) write(out io.Writer) error {
	checksum := crc32.New(castagnoli)
	buffered := bufio.NewWriterSize(io.MultiWriter(out, checksum), 1<<18)
	// A buffered writer keeps its first error for Flush.
	_, _ = buffered.Write(endian.AppendUint32([]byte(magic), Version))
	writeTable(buffered, c.ids)
	_, _ = buffered.Write(c.passages)
	writeTable(buffered, c.terms)
	writeTable(buffered, c.postings)
	if err := buffered.Flush(); err != nil {
		return err
	}
	return binary.Write(out, endian, checksum.Sum32())
}

func writeTable[Entry string | []byte](out *bufio.Writer, entries []Entry) {
	_, _ = out.Write(endian.AppendUint64(out.AvailableBuffer(), uint64(len(entries))))
	var end uint64
	for _, entry := range entries {
		end += uint64(len(entry))
		_, _ = out.Write(endian.AppendUint64(out.AvailableBuffer(), end))
	}
	for _, entry := range entries {
		_, _ = out.Write(append(out.AvailableBuffer(), entry...))
	}
}

// sections are the parts of a file, in place.
type sections struct {
	ids      table
	passages []byte
	terms    table
	postings table
}

func parse(data []byte) (s sections, err error) {
	if !bytes.HasPrefix(data, []byte(magic)) {
		return s, errNoIndex
	}
	if len(data) < headerBytes+checksumBytes {
		return s, errDamaged
	}
	version := endian.Uint32(data[len(magic):])
	if version != Version {
		return s, fmt.Errorf("the index has version %d, and this program reads version %d; build it again",
			version, Version)
	}
	end := len(data) - checksumBytes
	if crc32.Checksum(data[:end], castagnoli) != endian.Uint32(data[end:]) {
		return s, errDamaged
	}

	r := reader{rest: data[headerBytes:end]}
	s.ids = r.table()
	s.passages = r.take(uint64(s.ids.len()), passageBytes)
	s.terms = r.table()
	s.postings = r.table()
	if r.failed || len(r.rest) > 0 || s.terms.len() != s.postings.len() {
		return s, errDamaged
	}
	return s, nil
}

// reader cuts parts off a file.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(count, size uint64) []byte {
	if count > uint64(len(r.rest))/size {
		r.failed = true
		return nil
	}
	taken := r.rest[:count*size]
	r.rest = r.rest[count*size:]
	return taken
}

func (r *reader) table() table {
	count := r.take(1, 8)
	if r.failed {
		return table{}
	}
	t := table{ends: r.take(endian.Uint64(count), 8)}
	var size uint64
	for i := range t.len() {
		r.failed = r.failed || t.end(i) < size
		size = t.end(i)
	}
	t.entries = r.take(size, 1)
	return t
}

// table is a list of byte strings.
type table struct{ ends, entries []byte }

func (t table) len() int { return len(t.ends) / 8 }

func (t table) end(i int) uint64 {
	if i < 0 {
		return 0
	}
	return endian.Uint64(t.ends[8*i:])
}

func (t table) at(i int) []byte { return t.entries[t.end(i-1):t.end(i)] }

// find searches a sorted table.
func (t table) find(entry string) (i int, found bool) {
	i = sort.Search(t.len(), func(i int) bool { return string(t.at(i)) >= entry })
	return i, i < t.len() && string(t.at(i)) == entry
}
