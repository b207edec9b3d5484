package reader

import (
	"strings"
	"testing"
	"time"

	"reask/schemas"
)

func TestASpanWidensOnlyWhereWordsEndAtSpaces(t *testing.T) {
	for _, c := range [][4]string{ // before, the span, after, and what it becomes
		{"in Ber", "g", "en now", "Bergen"},
		{"船は", "港町", "で", "港町"},
		{"ที่", "เชียงใหม่", "เมื่อ", "เชียงใหม่"},
		{"ที่", "เชียงใหม", "่เมื่อ", "เชียงใหม่"}, // the tone mark belongs to its letter
		{"ຢູ່", "ວຽງຈັນ", "ເມື່ອ", "ວຽງຈັນ"},
		{"នៅ", "ភ្នំពេញ", "កាល", "ភ្នំពេញ"},
		{"ကို", "ရန်ကုန်", "တွင်", "ရန်ကုန်"},
		{"배는 ", "부산", "에서", "부산"},
	} {
		passage := c[0] + c[1] + c[2]
		if got := wholeWords(passage, stretch{len(c[0]), len(c[0] + c[1])}).of(passage); got != c[3] {
			t.Errorf("%q becomes %q, want %q", c[1], got, c[3])
		}
	}
}

func TestAFreeFormAnswerIsFoundByTheWordsThatItsScoreCounts(t *testing.T) {
	for _, c := range [][3]string{
		{"这艘船在上海建造。", "是上海", "上海"},
		{"It was Ida’s yard then.", "Ida's yard", "Ida’s yard"},
		{"It was SÖL then.", "söl", "SÖL"},
	} {
		turn := schemas.Turn{Format: schemas.Dialogues, Passage: c[0], Answer: c[1], Start: -1}
		if got := labelOf(turn).span.of(c[0]); got != c[2] {
			t.Errorf("%q is taught as %q, want %q", c[1], got, c[2])
		}
	}
}

// Each of these would take hours in quadratic time, and takes under a second.
func TestAPassageOfOneRepeatedLetterTakesLinearTime(t *testing.T) {
	letters, words := strings.Repeat("b", 1e6), strings.Repeat("b ", 5e5)
	started := time.Now()
	for _, c := range []struct {
		passage, answer string
		start, length   int
	}{
		{letters, "b", 0, 1},
		{letters, letters[:1e5-1] + "c", 0, 0},
		{words, words[:1e5-2] + "c", 0, 1e5 - 3},
		{words, "b " + strings.Repeat("c ", 1000), 0, 1},
	} {
		turn := schemas.Turn{Format: schemas.CoQA, Passage: c.passage, Answer: c.answer, End: len(c.passage)}
		if got := labelOf(turn).span; got != (stretch{c.start, c.start + c.length}) {
			t.Errorf("%.9q is at %v", c.answer, got)
		}
	}
	for start := 1000; start < len(letters)-1000; start += 200 { // as a reader does for each window
		if span := (stretch{start, start + 5}); wholeWords(letters, span) != span {
			t.Fatalf("%v is widened", span)
		}
	}
	if took := time.Since(started); took > 20*time.Second {
		t.Errorf("it took %v", took)
	}
}
