package bm25

import (
	"slices"
	"strings"
	"testing"

	"reask/internal/seeded"
)

func wordsBy(each func(string, func(string)), text string) (words []string) {
	each(text, func(word string) { words = append(words, word) })
	return words
}

// checkFastWay compares the way that takes ASCII apart by itself with the one that gives all to the library.
func checkFastWay(t *testing.T, text string) {
	t.Helper()
	got, want := wordsBy(eachWord, text), wordsBy(eachUnicodeWord, text)
	if !slices.Equal(got, want) {
		t.Fatalf("%q has the words %q, and by the library %q", text, got, want)
	}
}

func TestTheFastWayFindsTheWordsOfUAX29(t *testing.T) {
	for c := range rune(128) {
		for _, around := range []string{"a?b", "1?2", "a?1", "1?a", "_?_", "a??b", "?a?", "a+?"} {
			checkFastWay(t, strings.ReplaceAll(around, "?", string(c)))
		}
	}
	pieces := strings.Split("a|Z|0|7|_|.|'|:|,|;|+|#|-|\"| | |\n|\r|\t|é|’|猫|환|ﬁ|\u0301|\u00ad|\u00a0|\xff", "|")
	random := seeded.Stream(1)
	for range 20_000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkFastWay(t, text.String())
	}
}

func FuzzWords(f *testing.F) {
	for _, text := range []string{"don't use v3.5, C++ or a_b:c", "1,000; l’hôtel ™", "환불은 C#을 猫", "a\xffb \u0301c"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkFastWay(t, text)
		for _, term := range Terms(text) {
			if term == "" || strings.ContainsAny(term, " \n") {
				t.Fatalf("%q has the term %q", text, term)
			}
		}
	})
}
