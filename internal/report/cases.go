package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"reask/schemas"
)

// These bound the size of a page.
const (
	casesShown   = 15 // wins, and as many losses, of each comparison
	turnsShown   = 12
	wordsShown   = 200
	passageShown = 3000 // characters
)

// Case is a turn on which two systems differ.
type Case struct {
	Of            string // the comparison
	Turn          schemas.Question
	Before, After schemas.Score
}

// Gain is in F1.
func (c Case) Gain() float64 { return c.After.F1 - c.Before.F1 }

// LargestCases keeps the largest wins and losses, largest first.
func LargestCases(cases []Case) (kept []Case) {
	slices.SortStableFunc(cases, func(a, b Case) int { return cmp.Compare(math.Abs(b.Gain()), math.Abs(a.Gain())) })
	count := map[bool]int{}
	for _, c := range cases {
		if win := c.Gain() > 0; c.After.Counted && math.Abs(c.Gain()) >= 1 && count[win] < casesShown {
			kept, count[win] = append(kept, c), count[win]+1
		}
	}
	return kept
}

// History is the turns just before.
func (c Case) History() []schemas.Exchange {
	return c.Turn.History[max(0, len(c.Turn.History)-turnsShown):]
}

// Passage is its beginning.
func (c Case) Passage() string { return shortened(c.Turn.Passage, passageShown) }

// Stretch is some words of a rewrite, or of its question.
type Stretch struct {
	Text           string
	Added, Removed bool
}

// Changes marks the words in which an edited text differs from the original.
func Changes(original, edited string) (stretches []Stretch) {
	before, after := strings.Fields(original), strings.Fields(edited)
	if len(before)+len(after) > 2*wordsShown { // matching them is quadratic
		return []Stretch{{Text: shortened(edited, passageShown)}}
	}
	for _, op := range difflib.NewMatcherWithJunk(before, after, false, nil).GetOpCodes() {
		if op.Tag == 'r' || op.Tag == 'd' {
			stretches = append(stretches, Stretch{Text: strings.Join(before[op.I1:op.I2], " "), Removed: true})
		}
		if op.Tag != 'd' {
			stretches = append(stretches, Stretch{Text: strings.Join(after[op.J1:op.J2], " "), Added: op.Tag != 'e'})
		}
	}
	return stretches
}

func shortened(text string, longest int) string {
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return text
}
