package bm25

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// stopWords are Lucene's for English, and "I", which is common in questions and rare in passages. They are sorted.
var stopWords = strings.Fields(`a an and are as at be but by for i if in into is it no not of on or such
	that the their then there these they this to was will with`)

// elisions are the French and Italian words that an apostrophe joins to the next word, as in "l'hôtel".
var elisions = strings.Fields(`c d j l m n s t qu jusqu lorsqu puisqu quoiqu un all dall dell nell sull`)

const (
	// maxCachedWords bounds an analyzer's memory. Frequent words return at once after the cache is emptied.
	maxCachedWords = 1 << 18

	// maxStemmedBytes keeps encoded data from the stemmer, whose time can grow with the square of a word's length.
	maxStemmedBytes = 255
)

// Terms gives what the index sees of a text, in order and with repeats. It finds the words by Unicode's UAX 29,
// after NFKC, and keeps a trailing + or #. It folds their case and accents, drops a possessive 's and English stop
// words, and stems the rest by Snowball English. Korean and the scripts without spaces give each pair of
// neighbouring characters, and Han and Hangul each single character too.
func Terms(text string) []string {
	a := termAnalyzers.Get().(*analyzer[string])
	defer termAnalyzers.Put(a)
	return a.appendTerms(nil, text)
}

var termAnalyzers = sync.Pool{New: func() any { return newAnalyzer(func(stem string) string { return stem }) }}

// analyzer turns text into terms, in the form that its owner needs. It serves one goroutine.
type analyzer[Term comparable] struct {
	resolve func(stem string) Term // gives the zero value for a term to leave out
	cache   map[string]Term        // by word, as the text spells it
	stemmer snowballstem.Env
}

func newAnalyzer[Term comparable](resolve func(stem string) Term) *analyzer[Term] {
	return &analyzer[Term]{resolve: resolve, cache: map[string]Term{}}
}

func (a *analyzer[Term]) appendTerms(terms []Term, text string) []Term {
	var none Term
	eachWord(text, func(word string) {
		term, isCached := a.cache[word]
		if !isCached {
			term = a.learn(strings.Clone(word)) // or the cache would keep the whole text in memory
		}
		if term != none {
			terms = append(terms, term)
		}
	})
	return terms
}

func (a *analyzer[Term]) learn(word string) (term Term) {
	if _, stem := a.analyse(word); stem != "" {
		term = a.resolve(stem)
	}
	if len(a.cache) >= maxCachedWords {
		clear(a.cache)
	}
	a.cache[word] = term
	return term
}

// analyse gives a word's plain form, and its stem unless it is a stop word.
func (a *analyzer[Term]) analyse(word string) (plain, stem string) {
	plain = withoutClitics(fold(word))
	if _, isStopWord := slices.BinarySearch(stopWords, plain); isStopWord || plain == "" {
		return plain, ""
	}
	return plain, a.stem(plain)
}

func (a *analyzer[Term]) stem(word string) string {
	if len(word) > maxStemmedBytes {
		return word
	}
	a.stemmer.SetCurrent(word)
	english.Stem(&a.stemmer)
	return a.stemmer.Current()
}

func withoutClitics(word string) string {
	word = strings.TrimSuffix(word, "'s")
	if first, rest, _ := strings.Cut(word, "'"); rest != "" && slices.Contains(elisions, first) {
		return rest
	}
	return word
}

var (
	caseFolder = cases.Fold() // it has no state, so goroutines can share it

	// plainLetters spells the letters that Unicode does not take apart as people type them without their keys.
	plainLetters = strings.NewReplacer("æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ı", "i", "ё", "е")

	// accented are the scripts whose marks people often leave out. In others, such as Devanagari, Thai and kana,
	// a mark is a vowel or makes another letter.
	accented = []*unicode.RangeTable{unicode.Latin, unicode.Greek, unicode.Arabic, unicode.Hebrew}
)

// fold gives a word in lower case, without accents, and without invisible characters such as a soft hyphen.
func fold(word string) string {
	if indexBeyondASCII(word) < 0 {
		return strings.ToLower(word)
	}
	var base rune // the last character that is no mark
	withoutAccents := strings.Map(func(r rune) rune {
		switch {
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
			return -1
		case !unicode.Is(unicode.Mn, r):
			base = r
		case unicode.In(base, accented...):
			return -1
		}
		return r
	}, norm.NFD.String(caseFolder.String(word)))
	return plainLetters.Replace(norm.NFC.String(withoutAccents))
}
