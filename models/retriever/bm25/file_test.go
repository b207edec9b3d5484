package bm25_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"reask/models/retriever/bm25"
)

// A stored index is reused for as long as the version is the same.
func TestTheFileChangesOnlyWithItsVersion(t *testing.T) {
	got := fmt.Sprintf("%d %x", bm25.Version, sha256.Sum256(build(t, fruit)))
	if got != "2 34819dbc6a6c436314b910ec6063121d2b66838da94d28c5fcd70389dbe6017b" {
		t.Errorf("got %s; raise Version if the bytes are meant to change", got)
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	file := build(t, fruit)
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{flipped, file[:i]} {
			path := save(t, damaged)
			_, err := bm25.Open(path, 0.9, 0.4)
			mentions(t, err, path)
			mentions(t, err, "build")
		}
	}
	file[8] = bm25.Version + 1
	_, err := bm25.Open(save(t, file), 0.9, 0.4)
	mentions(t, err, fmt.Sprint("has version ", bm25.Version+1))
	_, err = bm25.Open(t.TempDir(), 0.9, 0.4)
	mentions(t, err, "not a BM25 index")
}

// FuzzOpen gives every file its right checksum, to reach the code behind that.
func FuzzOpen(f *testing.F) {
	file := build(f, fruit)
	body := file[:len(file)-4]
	f.Add(body)
	for i := 12; i < len(body); i += 3 {
		changed := slices.Clone(body)
		changed[i] = 0xff
		f.Add(changed)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		checksum := crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))
		index, err := bm25.Open(save(t, binary.LittleEndian.AppendUint32(slices.Clone(body), checksum)), 0.9, 0.4)
		if err != nil {
			mentions(t, err, "build")
			return
		}
		defer index.Close()
		const query = "red apples and green pears"
		hits := search(t, index, query, 10)
		rank := index.Rank(query, []string{"a", "b", "c"})
		if len(hits) > index.Len() || rank > index.Len()+1 {
			t.Errorf("got %v and the rank %d among %d passages", hits, rank, index.Len())
		}
	})
}
