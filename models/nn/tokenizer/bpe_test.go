package tokenizer

import (
	"strconv"
	"strings"
	"testing"
)

func TestWordCacheIsBounded(t *testing.T) {
	m := &bpe{spell: func(string) []piece { return nil }}
	cached := func() (words int) {
		for range m.cache.Range {
			words++
		}
		return words
	}
	m.pieces(strings.Repeat("a", maxCachedLength+1))
	if cached() != 0 {
		t.Error("a long word was cached")
	}
	for i := range maxCachedWords + 10 {
		m.pieces(strconv.Itoa(i))
	}
	if n := cached(); n == 0 || n > maxCachedWords {
		t.Errorf("the cache holds %d words, want 1 to %d", n, maxCachedWords)
	}
}
