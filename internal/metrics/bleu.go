package metrics

import (
	"math"
	"regexp"
	"strings"
)

const bleuOrder = 4

// corpusBLEU is BLEU-4 from 0 to 100, with one reference a row. The k-th order
// without any match counts 1/2^k of a match, which is sacrebleu's "exp" smoothing.
func corpusBLEU(rewrites, references []string) float64 {
	var matched, total [bleuOrder]int
	referenceLength := 0
	for i, rewrite := range rewrites {
		got, want := bleuTokens(rewrite), bleuTokens(references[i])
		referenceLength += len(want)
		for n := range bleuOrder {
			grams := ngrams(got, n+1)
			total[n] += len(grams)
			matched[n] += countShared(grams, ngrams(want, n+1))
		}
	}
	if matched[0] == 0 || total[bleuOrder-1] == 0 {
		return 0
	}

	logPrecision, credit := 0.0, 1.0
	for n := range bleuOrder {
		count := float64(matched[n])
		if count == 0 {
			credit /= 2
			count = credit
		}
		logPrecision += math.Log(count/float64(total[n])) / bleuOrder
	}
	logBrevity := min(0, 1-float64(referenceLength)/float64(total[0]))
	return 100 * math.Exp(logBrevity+logPrecision)
}

// The rules of the 13a tokenizer. Each sees the output of the one before it.
var (
	bleuMarkup = [][2]string{
		{"<skipped>", ""}, {"-\n", ""}, {"\n", " "},
		{"&quot;", `"`}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"},
	}
	bleuSplits = []struct {
		pattern *regexp.Regexp
		spaced  string
	}{
		{regexp.MustCompile(`[^[:^punct:]',.-]`), " $0 "}, // ASCII punctuation but ' , . -
		{regexp.MustCompile(`(\D)([.,])`), "$1 $2 "},      // . and , stay only between digits
		{regexp.MustCompile(`([.,])(\D)`), " $1 $2"},
		{regexp.MustCompile(`(\d)-`), "$1 - "}, // a range, not a hyphenated word
	}
)

func bleuTokens(s string) []string {
	s = strings.TrimRightFunc(s, isSpace)
	for _, rule := range bleuMarkup {
		s = strings.ReplaceAll(s, rule[0], rule[1])
	}
	s = " " + s + " "
	for _, rule := range bleuSplits {
		s = rule.pattern.ReplaceAllString(s, rule.spaced)
	}
	return fields(s)
}
