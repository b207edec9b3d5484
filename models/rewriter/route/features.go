package route

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"reask/schemas"
)

// featuresVersion is stored with a router. Its weights mean nothing under other definitions,
// so a change to this file needs a new version beside this one.
const featuresVersion = 1

const (
	wordFeature = "word " // followed by a word that is common in questions
	recentTurns = 10
	longWord    = 5 // letters
)

// split takes each character for a word in the scripts that have no spaces.
func split(text string) (words []string) {
	start := 0
	for i, r := range text + " " {
		alone := r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
		if !alone && (unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)) {
			continue
		}
		if start < i {
			words = append(words, text[start:i])
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		if start = i + size; alone {
			words = append(words, text[i:start])
		}
	}
	return words
}

func wordsOf(text string) []string { return split(strings.ToLower(text)) }

// pronouns give a head start in English. In any language, the weights of single words learn the same.
var pronouns = strings.Fields("he she him his her hers it its they them their this these those that there")

// features names what is true of a follow-up. All of it is known without asking a model or searching.
// common reports whether many conversations have a word in their questions.
func features(q schemas.Query, common func(word string) bool) []string {
	words := wordsOf(q.Question)
	said, saidLast := saidBefore(q, words)
	names := []string{"bias"}
	add := func(format string, args ...any) { names = append(names, fmt.Sprintf(format, args...)) }

	// A rare word that was said before mostly names the subject again, and a new one names a new subject.
	var rareSaid, rareSaidLast, rareNew, longSaid, longNew int
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		switch {
		case common(word):
			add("%s%s", wordFeature, word)
		case saidLast[word]:
			rareSaid++
			rareSaidLast++
		case said[word]:
			rareSaid++
		default:
			rareNew++
		}
		if utf8.RuneCountInString(word) >= longWord && said[word] {
			longSaid++
		} else if utf8.RuneCountInString(word) >= longWord {
			longNew++
		}
	}
	if len(words) > 0 && common(words[0]) {
		add("first %s", words[0])
	}
	if len(words) > 0 && common(words[len(words)-1]) {
		add("last %s", words[len(words)-1])
	}

	// A count is a feature for each step that it reaches, so that neighbouring counts share their weights.
	hasPronoun := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(pronouns, word) })
	steps := func(name string, count int, steps ...int) {
		for _, step := range steps {
			if count >= step {
				add("%s >= %d", name, step)
			}
			if count >= step && hasPronoun {
				add("pronoun, %s >= %d", name, step)
			}
		}
	}
	steps("words", len(words), 1, 3, 4, 5, 6, 8, 10, 14, 20)
	steps("earlier turns", len(q.History), 2, 3, 5, 9)
	steps("capitals", capitals(q.Question), 1, 2, 3)
	steps("rare words said before", rareSaid, 1, 2, 3)
	steps("rare words said last", rareSaidLast, 1, 2)
	steps("rare words that are new", rareNew, 1, 2, 3)
	steps("long words said before", longSaid, 1, 2, 3)
	steps("long words that are new", longNew, 1, 2, 3)
	return names
}

// saidBefore marks those of the words that are in the titles or the recent turns, and those in the last turn.
func saidBefore(q schemas.Query, words []string) (said, saidLast map[string]bool) {
	said, saidLast = map[string]bool{}, map[string]bool{}
	for _, word := range words {
		said[word] = false
	}
	mark := func(text string, last bool) {
		for _, word := range wordsOf(text) {
			if _, asked := said[word]; asked {
				said[word], saidLast[word] = true, last
			}
		}
	}
	mark(q.Title+" "+q.Section, false)
	recent := q.History[max(0, len(q.History)-recentTurns):]
	for i, turn := range recent {
		mark(turn.Question+" "+turn.Answer, i == len(recent)-1)
	}
	return said, saidLast
}

// capitals counts the words after the first that begin with one.
func capitals(text string) (count int) {
	for i, word := range split(text) {
		first, _ := utf8.DecodeRuneInString(word)
		if i > 0 && unicode.IsUpper(first) && word != "I" {
			count++
		}
	}
	return count
}
