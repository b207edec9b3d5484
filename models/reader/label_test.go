package reader

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/metrics"
	"reask/internal/records"
	"reask/schemas"
)

func (s stretch) of(text string) string { return text[s.start:s.end] }

func TestCoQALabelsComeFromTheMatchedSpan(t *testing.T) {
	const passage = "In 1930 Ann had 3 cats. Her brother kept the old grey mare, and painted barns. Ann had two dogs."
	for _, c := range []struct{ name, answer, rationale, want string }{
		{"in any case", "HER BROTHER", "Her brother kept", "Her brother"},
		{"shorter than the answer", "it was an old grey mare that he kept", "the old grey mare, and", "old grey mare"},
		{"longer than the answer", "old mare", "kept the old grey mare, and", "old grey mare"},
		{"one character", "3", "In 1930 Ann had 3 cats", "3"},
		{"inside a word of the rationale", "paint", "and painted barns", "painted"},
		{"rationale cut mid-word", "brother", " brot", "brother"},
		{"outside the rationale", "two dogs", "In 1930", "two dogs"},
		{"no rationale", "grey mare", "", "grey mare"},
		{"not inside a word elsewhere", "9", "two dogs", ""},
		{"nowhere", "seven", "two dogs", ""},
	} {
		l := labelOf(turnOf(schemas.CoQA, passage, c.answer, c.rationale))
		if got := l.span.of(passage); got != c.want || (l.kind == unknownAnswer) != (c.want == "") {
			t.Errorf("%s: got %q of kind %d, want %q", c.name, got, l.kind, c.want)
		}
	}
	l := labelOf(turnOf(schemas.CoQA, passage, "Ann", "Ann had two"))
	if l.span.start != strings.LastIndex(passage, "Ann") {
		t.Errorf("the span starts at %d, outside the rationale", l.span.start)
	}
}

func TestYesAndNoGoByWholeWords(t *testing.T) {
	const passage = "Yesterday no one in Norway read notes. Yes"
	for answer, want := range map[string]kind{
		"Yes.": yesAnswer, "yese": yesAnswer, "NO": noAnswer, "Not really.": noAnswer, "unknown": unknownAnswer,
		"Yesterday": spanAnswer, "no one": spanAnswer, "Norway": spanAnswer, "notes": spanAnswer,
	} {
		if got := labelOf(turnOf(schemas.CoQA, passage, answer, passage)).kind; got != want {
			t.Errorf("%q is of kind %d, want %d", answer, got, want)
		}
	}
	if l := labelOf(turnOf(schemas.QuAC, passage, "Yes", "Yes")); l.kind != spanAnswer {
		t.Errorf("QuAC's answers are spans, and its Yes is of kind %d", l.kind)
	}
}

func TestBadTurnsAreUnknown(t *testing.T) {
	turn := turnOf(schemas.CoQA, "a red cat", "red", "red cat")
	turn.Bad = true
	if l := labelOf(turn); l != (label{kind: unknownAnswer}) {
		t.Errorf("got %+v", l)
	}
}

func TestClosestWordsHaveTheHighestF1(t *testing.T) {
	word := rapid.SampledFrom([]string{"red", "Red,", "cat", "dog.", "the", "owl", "so"})
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(word, 1, 12).Draw(t, "passage")
		answer := "cat " + strings.Join(rapid.SliceOfN(word, 0, 4).Draw(t, "answer"), " ")
		want := 0.0
		for first := range parts {
			for last := first; last < len(parts); last++ {
				want = max(want, metrics.F1(strings.Join(parts[first:last+1], " "), answer))
			}
		}
		passage := strings.Join(parts, " ")
		got := closestWords(passage, stretch{0, len(passage)}, answer, schemas.CoQA).of(passage)
		if metrics.F1(got, answer) < want-1e-9 {
			t.Fatalf("%q scores %v, and the best %v", got, metrics.F1(got, answer), want)
		}
	})
}

// wantSlicedBack checks that a network which is sure of an answer's target is decoded to that answer.
func wantSlicedBack(t *testing.T, r *Reader, passage string, answers ...string) {
	t.Helper()
	for _, answer := range answers {
		for _, format := range []schemas.Format{schemas.QuAC, schemas.CoQA} {
			turn := turnOf(format, passage, answer, answer)
			w := r.windows(schemas.Queries([]schemas.Question{{Turn: turn}}))[0]
			span := targetOf(w, labelOf(turn), schemas.SpanHeads).span
			starts, ends := make([]float32, w.len()), make([]float32, w.len())
			starts[span.start], ends[span.end-1] = 1, 1
			var g guess
			g.consider(scoredAs(w, passage, starts, ends, nil), passage)
			if g.text != answer {
				t.Errorf("%s, %s: got %q, want %q", r.config.ModelType, format, g.text, answer)
			}
		}
	}
}

func TestAccentsAndEmojiBeforeTheAnswerSliceBack(t *testing.T) {
	const passage = "Crème brûlée 🎉🎉  東京\r\nwas at the café Zoë ran 🙂 so"
	for _, family := range []string{"roberta", "bert", "xlm-roberta", "electra", "deberta-v2"} {
		r := tokenizing(t, family, schemas.DefaultReading())
		wantSlicedBack(t, r, passage, "café Zoë", "was", "🙂", "東京", "Crème", "so")
	}
}

func TestAnAnswerStartsAfterALoneWordMark(t *testing.T) {
	for _, family := range []string{"xlm-roberta", "deberta-v2"} {
		r := tokenizing(t, family, schemas.DefaultReading())
		for _, passage := range []string{"7 cat", "so 7 cat"} {
			turn := turnOf(schemas.QuAC, passage, "7", "7")
			w := r.windows(schemas.Queries([]schemas.Question{{Turn: turn}}))[0]
			span := targetOf(w, labelOf(turn), schemas.SpanHeads).span
			markAndDigit := r.tokenizer.IDs("7")
			if len(markAndDigit) != 2 || span.len() != 1 || w.IDs[span.start] != markAndDigit[1] {
				t.Errorf("%s: the target in %q is %v of %v", family, passage, span, w.IDs)
			}
		}
	}
}

func TestLabelsOfRealDataSliceBackToTheirAnswers(t *testing.T) {
	r := tokenizing(t, "roberta", schemas.DefaultReading())
	for _, c := range []struct {
		file  string
		floor float64
	}{
		{"quac/val.whole50.json", 0.995},
		{"doqa/cooking.json", 0.99}, // some of its answers end mid-word
		// No span says what a free-form answer says in other words.
		{"coqa/train.sample.json", 0.93},
		{"coqa/dev.rebuilt.json", 0.93},
	} {
		dialogues, err := datasets.Read(datasetstest.Path(t, c.file), records.Test)
		if err != nil {
			t.Fatal(err)
		}
		sum, count := 0.0, 0
		for _, dialogue := range dialogues {
			passage := dialogue[0].Passage
			tokens := r.tokenizer.Encode(passage)
			w := window{passage: tokens, shown: stretch{0, len(tokens)}, tokenizer: r.tokenizer}
			for _, turn := range dialogue {
				if turn.Unanswered || turn.Bad {
					continue
				}
				target := targetOf(w, labelOf(turn), schemas.CoQAHeads)
				text := target.kind.text(turn.Format)
				if target.kind == spanAnswer {
					text = textAt(w, passage, target.span)
				}
				sum, count = sum+metrics.F1(text, turn.Answer), count+1
			}
		}
		mean := sum / float64(count)
		if t.Logf("%s: F1 %.4f over %d labels", c.file, mean, count); !(mean >= c.floor) {
			t.Errorf("%s: want at least %v", c.file, c.floor)
		}
	}
}
