package store

import (
	"crypto/sha256"
	"errors"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

type counting struct {
	hash.Hash
	read int
}

func (c *counting) Write(p []byte) (int, error) {
	c.read += len(p)
	return c.Hash.Write(p)
}

func TestALargeFileIsReadOnceUntilItChanges(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "model"), make([]byte, worthRemembering)
	write := func() { // in place, and with the same size and time
		content[0]++
		past := time.Unix(1, 0)
		if err := errors.Join(os.WriteFile(path, content, 0o600), os.Chtimes(path, past, past)); err != nil {
			t.Fatal(err)
		}
	}
	read := func() int {
		hash, want := &counting{Hash: sha256.New()}, sha256.Sum256(content)
		if got, err := sumOf(path, hash); err != nil || !slices.Equal(got, want[:]) {
			t.Fatalf("got %x and %v, want %x", got, err, want)
		}
		return hash.read
	}
	write()
	read()
	write()
	read()
	settling := time.After(settled + 100*time.Millisecond)
	t.Parallel() // the other tests run while the file settles
	<-settling
	if first, second := read(), read(); first != len(content) || second != 0 {
		t.Errorf("read %d bytes and then %d, want all and then none", first, second)
	}
	write()
	time.Sleep(settled + 100*time.Millisecond)
	read()
}
