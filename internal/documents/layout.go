package documents

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A PDF has only lines at places. This file finds its headings and paragraphs, by the type and by the gaps.

// line is a line of a page. PDFium joins two lines that a hyphen divides, so it may have two baselines.
type line struct {
	text        string
	page        int
	top, bottom float64 // the baselines of its first and last characters, in points above the page's foot
	size        float64
	isBold      bool
}

const (
	headingScale = 1.12 // a heading's type is at least so much larger than the body's, unless it is bold
	paragraphGap = 1.2  // a paragraph's first line is at least so much further below the last than other lines are
	marginGap    = 2    // a running head is at least so many times its size from the page's text
	mostLevels   = 6
)

// layout is what is usual in a document.
type layout struct {
	size, pitch float64   // of the body's type, and from one of its lines to the next
	larger      []float64 // the sizes of headings, with the largest first
	// byWeight is true if bold lines are headings. They are not if the body is bold, or if larger type marks the
	// sections already, since they are then mostly labels and the heads of tables.
	byWeight bool
}

// contentsLine matches a line of a table of contents or an index, which leads by dots to a page's number.
var contentsLine = regexp.MustCompile(`(?:\. ?){5,}\s*[\divxlc][\divxlc, –-]*$`)

func blocksOf(pages [][]line) (blocks []block) {
	usual := layoutOf(pages)
	lines := slices.Concat(withoutMargins(pages, usual)...)
	lines = slices.DeleteFunc(lines, func(l line) bool {
		return strings.Contains(l.text, ".") && contentsLine.MatchString(l.text[max(0, len(l.text)-80):])
	})
	mendHyphens(lines)
	for start := 0; start < len(lines); {
		texts := []string{lines[start].text}
		end := start + 1
		for ; end < len(lines) && usual.continues(lines[end-1], lines[end]); end++ {
			texts = append(texts, lines[end].text)
		}
		b := block{level: usual.levelOf(lines[start]), text: joinLines(texts)}
		if b.level > 0 {
			b.text = squeeze(b.text)
		}
		if !strings.ContainsFunc(b.text, unicode.IsLetter) { // such as a large bracket
			b.level = 0
		}
		blocks = append(blocks, b)
		start = end
	}
	return blocks
}

func layoutOf(pages [][]line) (usual layout) {
	sizes, pitches := map[float64]int{}, map[float64]int{}
	bold := 0
	for _, l := range slices.Concat(pages...) {
		sizes[l.size] += len(l.text)
		if l.isBold {
			bold += len(l.text)
		} else {
			bold -= len(l.text)
		}
	}
	usual.size = commonest(sizes)
	headings := 0
	for _, lines := range pages {
		for i, l := range lines {
			if l.size >= headingScale*usual.size {
				headings++
			}
			gap := math.Round(2*(lines[max(0, i-1)].bottom-l.top)) / 2
			if i > 0 && l.size == usual.size && gap > usual.size/2 {
				pitches[gap]++
			}
		}
	}
	usual.pitch = commonest(pitches)
	usual.byWeight = bold < 0 && headings <= 2+len(pages)/4
	for _, size := range slices.Backward(slices.Sorted(maps.Keys(sizes))) {
		if size >= headingScale*usual.size && size > 0 {
			usual.larger = append(usual.larger, size)
		}
	}
	return usual
}

// commonest takes the smallest of those that are equally common.
func commonest(counts map[float64]int) (value float64) {
	for _, candidate := range slices.Sorted(maps.Keys(counts)) {
		if counts[candidate] > counts[value] {
			value = candidate
		}
	}
	return value
}

// levelOf is 0 for a line that is no heading. Bold type of the body's size is the lowest level.
func (usual layout) levelOf(l line) int {
	if rank := slices.Index(usual.larger, l.size); rank >= 0 {
		return min(rank+1, mostLevels)
	}
	if l.isBold && usual.byWeight && l.size >= usual.size {
		return min(len(usual.larger), mostLevels) + 1
	}
	return 0
}

// continues reports whether a line is of the same paragraph or heading as the one before it.
func (usual layout) continues(before, l line) bool {
	level, gap := usual.levelOf(l), before.bottom-l.top
	switch {
	case level != usual.levelOf(before):
		return false
	case l.page != before.page || gap < -l.size: // or a new column
		return level == 0 && !strings.ContainsAny(before.text[len(before.text)-1:], ".:?!")
	case level > 0:
		return gap <= 1.6*l.size
	}
	return gap <= paragraphGap*cmp.Or(usual.pitch, l.size)
}

var (
	digits     = regexp.MustCompile(`\d+`)
	pageNumber = regexp.MustCompile(`^[\s\p{Pd}]*(?:\d{1,4}|[ivx]{1,6})[\s\p{Pd}]*$`)
)

// withoutMargins removes running heads and feet. Such a line stands apart at the top or the bottom of its page, and
// is a number, or else is on another page too at the same height and with other numbers at most. The head of a short
// chapter is on one page only, and is known by the height at which most pages have theirs.
func withoutMargins(pages [][]line, usual layout) [][]line {
	type place struct {
		height float64
		words  string
	}
	placeOf := func(l line) place { return place{math.Round(l.top), digits.ReplaceAllString(l.text, "")} }
	margins := make([][]line, len(pages))
	repeats := map[place]int{}
	for i, lines := range pages {
		margins[i] = outermost(lines)
		for _, l := range margins[i] {
			repeats[placeOf(l)]++
		}
	}
	pagesAt := map[float64]int{}
	for at, count := range repeats {
		if count > 1 {
			pagesAt[at.height] += count
		}
	}
	isRunning := func(l line) bool {
		at := placeOf(l)
		return repeats[at] > 1 || 2*pagesAt[at.height] > len(pages) || pageNumber.MatchString(l.text)
	}
	kept := make([][]line, len(pages))
	for i, lines := range pages {
		kept[i] = slices.DeleteFunc(slices.Clone(lines), func(l line) bool {
			return slices.Contains(margins[i], l) && !slices.Contains(usual.larger, l.size) && isRunning(l)
		})
	}
	return kept
}

// outermost gives a page's highest line and its lowest, if they stand apart from the others.
func outermost(lines []line) (apart []line) {
	sorted := slices.SortedStableFunc(slices.Values(lines), func(a, b line) int { return cmp.Compare(b.top, a.top) })
	last := len(sorted) - 1
	if last < 1 {
		return nil
	}
	if sorted[0].bottom-sorted[1].top >= marginGap*sorted[0].size {
		apart = append(apart, sorted[0])
	}
	if sorted[last-1].bottom-sorted[last].top >= marginGap*sorted[last].size {
		apart = append(apart, sorted[last])
	}
	return apart
}

// lineEndHyphen is what PDFium writes for a hyphen at which it has joined two lines.
const lineEndHyphen = "\ufffe"

var dividedWord = regexp.MustCompile(`\pL*` + lineEndHyphen + `\pL*`)

// mendHyphens joins the words that a line's end divided. A word that has a hyphen elsewhere in the document keeps it.
func mendHyphens(lines []line) {
	compounds := map[string]bool{}
	for _, l := range lines {
		for word := range strings.FieldsFuncSeq(l.text, func(r rune) bool { return r != '-' && !unicode.IsLetter(r) }) {
			if strings.Contains(word, "-") {
				compounds[strings.ToLower(word)] = true
			}
		}
	}
	mend := func(word string) string {
		if compound := strings.ReplaceAll(word, lineEndHyphen, "-"); compounds[strings.ToLower(compound)] {
			return compound
		}
		return strings.ReplaceAll(word, lineEndHyphen, "")
	}
	for i, l := range lines {
		if strings.Contains(l.text, lineEndHyphen) {
			lines[i].text = cmp.Or(dividedWord.ReplaceAllStringFunc(l.text, mend), "-")
		}
	}
}
