package reader

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/schemas"
)

// kind is what sort of answer a turn has.
type kind int

const (
	spanAnswer kind = iota
	yesAnswer
	noAnswer
	unknownAnswer
)

// text spells an answer that is not a span.
func (k kind) text(format schemas.Format) string {
	return map[kind]string{yesAnswer: "yes", noAnswer: "no", unknownAnswer: format.NoAnswer()}[k]
}

// coqaSpellings are the slips and phrases with which CoQA's answerers also said yes and no.
var coqaSpellings = map[string]kind{
	"yese": yesAnswer, "ye": yesAnswer, "es": yesAnswer,
	"not": noAnswer, "not at all": noAnswer, "no not at all": noAnswer, "not yet": noAnswer, "not really": noAnswer,
}

// kindOf goes by the whole answer: "Norway" is not a no, nor is "no one".
func kindOf(answer string, unanswered bool, format schemas.Format) kind {
	switch normal := metrics.Normalize(answer); {
	case unanswered:
		return unknownAnswer
	case format == schemas.QuAC: // its answers are all spans
		return spanAnswer
	case normal == "yes":
		return yesAnswer
	case normal == "no":
		return noAnswer
	case format == schemas.CoQA:
		return coqaSpellings[normal]
	default:
		return spanAnswer
	}
}

// label is what a reader is taught to say. Its stretches are bytes of the
// passage, and empty where there is none.
type label struct {
	kind            kind
	span, rationale stretch
}

// labelOf finds a turn's answer in its passage. A free-form answer becomes the
// span that comes closest to it.
func labelOf(turn schemas.Turn) label {
	l := label{kind: kindOf(turn.Answer, turn.Unanswered || turn.Bad, turn.Format)}
	passage := turn.Passage
	if l.kind == unknownAnswer {
		return l
	}
	if turn.Start >= 0 {
		l.rationale = wholeWords(passage, stretch{byteOffset(passage, turn.Start), byteOffset(passage, turn.End)})
	}
	if l.kind != spanAnswer {
		return l
	}

	l.span = l.rationale
	if turn.Format != schemas.QuAC || turn.Start < 0 {
		l.span = locate(passage, l.rationale, turn.Answer)
	}
	if l.span.len() == 0 {
		return label{kind: unknownAnswer}
	}
	if l.rationale.len() == 0 {
		l.rationale = l.span
	}
	return l
}

func labelsOf(questions []schemas.Question) []label {
	return parallel.Map(questions, func(q schemas.Question) label { return labelOf(q.Turn) })
}

// locate finds the answer in the rationale: as whole words, else inside words, else
// as the words with the highest F1. Only then does it try the rest of the passage,
// and there not inside words, where "3" would be found in any "1930".
func locate(passage string, rationale stretch, answer string) stretch {
	whole, partial := occurrences(passage, rationale, answer)
	if found := cmp.Or(whole, partial, closestWords(passage, rationale, answer)); found.len() > 0 {
		return found
	}
	all := stretch{0, len(passage)}
	whole, _ = occurrences(passage, all, answer)
	return cmp.Or(whole, closestWords(passage, all, answer))
}

// occurrences finds the answer's first occurrence as whole words, in any case, and
// its first inside words, widened to them.
func occurrences(passage string, within stretch, answer string) (whole, partial stretch) {
	if answer = strings.TrimSpace(strings.ToValidUTF8(answer, "")); answer == "" {
		return whole, partial
	}
	pattern := regexp.MustCompile("(?i)" + regexp.QuoteMeta(answer))
	for _, match := range pattern.FindAllStringIndex(passage[within.start:within.end], -1) {
		found := stretch{within.start + match[0], within.start + match[1]}
		if widened := wholeWords(passage, found); widened == found {
			whole = cmp.Or(whole, found)
		} else {
			partial = cmp.Or(partial, widened)
		}
	}
	return whole, partial
}

var wordPattern = regexp.MustCompile(`[^\s\p{Z}]+`)

// closestWords is the earliest run of words with the highest F1 against the
// answer, or empty if no word is shared.
func closestWords(passage string, within stretch, answer string) (best stretch) {
	wanted, total := map[string]int{}, 0
	for word := range strings.FieldsSeq(metrics.Normalize(answer)) {
		wanted[word]++
		total++
	}
	var places []stretch
	var words []string
	for _, match := range wordPattern.FindAllStringIndex(passage[within.start:within.end], -1) {
		place := stretch{within.start + match[0], within.start + match[1]}
		if word := metrics.Normalize(passage[place.start:place.end]); word != "" { // articles do not count
			places, words = append(places, place), append(words, word)
		}
	}

	bestF1 := 0.0
	f1 := func(shared, length int) float64 { return 2 * float64(shared) / float64(length+total) }
	for first, word := range words {
		if wanted[word] == 0 {
			continue
		}
		used, shared := map[string]int{}, 0
		// Past some length, even a run with all the answer's words would not be better.
		for last := first; last < len(words) && f1(total, last-first+1) > bestF1; last++ {
			if used[words[last]]++; used[words[last]] > wanted[words[last]] {
				continue
			}
			if shared++; f1(shared, last-first+1) > bestF1 {
				best, bestF1 = stretch{places[first].start, places[last].end}, f1(shared, last-first+1)
			}
		}
	}
	return trim(passage, best, unicode.IsPunct)
}

// wholeWords drops the white space around a stretch, and widens it where it cuts a word.
func wholeWords(text string, s stretch) stretch {
	if s = trim(text, s, unicode.IsSpace); s.len() == 0 {
		return stretch{}
	}
	for insideWord(text, s.start) {
		_, size := utf8.DecodeLastRuneInString(text[:s.start])
		s.start -= size
	}
	for insideWord(text, s.end) {
		_, size := utf8.DecodeRuneInString(text[s.end:])
		s.end += size
	}
	return s
}

func insideWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return joins(before) && joins(after)
}

// joins is false for the scripts that put no spaces between their words.
func joins(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

func trim(text string, s stretch, drop func(rune) bool) stretch {
	s.start = s.end - len(strings.TrimLeftFunc(text[s.start:s.end], drop))
	s.end = s.start + len(strings.TrimRightFunc(text[s.start:s.end], drop))
	return s
}

// byteOffset converts an offset in code points.
func byteOffset(text string, codePoints int) int {
	for offset := range text {
		if codePoints == 0 {
			return offset
		}
		codePoints--
	}
	return len(text)
}
