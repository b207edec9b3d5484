package bm25

import (
	"strings"
	"sync"
)

// Word is a word of a text, with what the index makes of it.
type Word struct {
	Text       string // as the text spells it, after NFKC
	Plain      string // in lower case, and without accents or a possessive
	Stem       string // its term; empty for a stop word
	Start, End int    // its bytes in the text; if NFKC changed it, those of all between the spaces around it
}

// maxRememberedBytes keeps the texts that a server is sent from filling its memory.
const maxRememberedBytes = 32

// wordReader remembers what the index makes of each word. It serves one goroutine.
type wordReader struct {
	analyzer[string]
	known map[string][2]string // the plain form and the stem
}

var wordReaders = sync.Pool{New: func() any { return &wordReader{known: map[string][2]string{}} }}

// Words gives at most so many words of a text, stop words included. Their stems are what Terms gives.
// whole is false if the text has more.
func Words(text string, most int) (words []Word, whole bool) {
	r := wordReaders.Get().(*wordReader)
	defer wordReaders.Put(r)
	words = make([]Word, 0, min(most, len(text)/4+1))
	start := 0
	for field := range strings.SplitSeq(text, " ") {
		from := 0 // pairs of characters overlap, so the search for a word begins where the last one began
		eachWord(field, func(spelled string) {
			word := r.read(spelled)
			word.Start, word.End = start, start+len(field)
			if offset := strings.Index(field[from:], spelled); offset >= 0 {
				from += offset
				word.Start, word.End = start+from, start+from+len(spelled)
			}
			words = append(words, word)
		})
		if len(words) > most {
			return words[:most], false
		}
		start += len(field) + 1
	}
	return words, true
}

func (r *wordReader) read(word string) Word {
	forms, known := r.known[word]
	if !known {
		own := strings.Clone(word) // or the cache would keep the whole text in memory
		forms[0], forms[1] = r.analyse(own)
		if len(r.known) >= maxCachedWords {
			clear(r.known)
		}
		if len(own) <= maxRememberedBytes {
			r.known[own] = forms
		}
	}
	return Word{Text: word, Plain: forms[0], Stem: forms[1]}
}
