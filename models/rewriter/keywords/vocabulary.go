package keywords

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
)

const (
	maxCommonWords = 1024
	maxRankedStems = 6000

	// A word is common if this many dialogues have it, and this share of those in most data sets.
	commonDialogues = 6
	commonShare     = 0.03

	// A conversation of at least so many words is unfamiliar if less than this share of them are common.
	judgedWords   = 12
	familiarShare = 0.2
)

// Vocabulary is what a network knows about the words of its languages.
type Vocabulary struct {
	// Common lists the words that have weights of their own. A word's place is its row, less 1, in the tables of words.
	Common []string `json:"common"`
	// Ranked lists stems, the most frequent first. Any other stem counts as rare.
	Ranked []string `json:"ranked"`

	rows, ranks map[string]int // both from 1
}

func (v *Vocabulary) index() {
	places := func(words []string) map[string]int {
		found := make(map[string]int, len(words))
		for i, word := range words {
			found[word] = i + 1
		}
		return found
	}
	v.rows, v.ranks = places(v.Common), places(v.Ranked)
}

// Knows reports whether a conversation seems to be in a language that the vocabulary was made from.
// It gives a short one the benefit of the doubt.
func (v *Vocabulary) Knows(c *Conversation) bool {
	var words, common float64
	for _, m := range c.Messages {
		for _, word := range m.Words {
			words++
			if v.rows[word.Plain] > 0 {
				common++
			}
		}
	}
	return words < judgedWords || common >= familiarShare*words
}

// Usage is what one data set shows of a language.
type Usage struct {
	Dialogues []*Conversation            // the last turn of each
	Shares    iter.Seq2[string, float64] // for each stem, the share of the corpus's passages that have it
}

// extended adds the words that are common in more than half of some data sets. Known words keep their rows.
// Stems are ranked only once, since the weights of the features depend on their ranks.
func (v Vocabulary) extended(sets []Usage) Vocabulary {
	votes, shares := map[string]int{}, map[string]float64{}
	for _, set := range sets {
		for word, count := range countDialogues(set.Dialogues) {
			share := float64(count) / float64(len(set.Dialogues))
			if count >= commonDialogues && share >= commonShare && v.rows[word] == 0 {
				votes[word]++
				shares[word] += share
			}
		}
	}
	maps.DeleteFunc(shares, func(word string, _ float64) bool { return 2*votes[word] <= len(sets) })
	v.Common = slices.Concat(v.Common, largest(shares, maxCommonWords-len(v.Common)))
	if len(v.Ranked) == 0 {
		// Square roots favour a stem that all corpora have over one that fills a single corpus.
		spread := map[string]float64{}
		for _, set := range sets {
			for stem, share := range set.Shares {
				spread[stem] += math.Sqrt(share)
			}
		}
		v.Ranked = largest(spread, maxRankedStems)
	}
	v.index()
	return v
}

func countDialogues(dialogues []*Conversation) map[string]int {
	counts := map[string]int{}
	for _, c := range dialogues {
		said := map[string]bool{}
		for _, m := range c.Messages {
			for _, word := range m.Words {
				said[word.Plain] = true
			}
		}
		for word := range said {
			counts[word]++
		}
	}
	return counts
}

// largest gives the keys of the largest values, in that order.
func largest(values map[string]float64, most int) []string {
	keys := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b))
	})
	return keys[:max(0, min(most, len(keys)))]
}
