package reader

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/records"
	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/schemas"
)

// bruteForce reads each window alone, and tries every pair of positions in it. The
// passage must be of words that are one token each.
func bruteForce(r *Reader, q schemas.Question) guess {
	best, parts := guess{score: math.Inf(-1), null: math.Inf(1)}, strings.Fields(q.Passage)
	offer := func(text string, score float32) {
		if float64(score) > best.score {
			best.text, best.score = text, float64(score)
		}
	}
	windows := r.windows(schemas.Queries([]schemas.Question{q}))
	context := func(w window, token int) int { return min(token-w.shown.start, w.shown.end-1-token) }
	for _, w := range windows {
		l := r.network.forward([]window{w}, 0)
		starts, ends := l.start.Floats(), l.end.Floats()
		null := starts[0] + ends[0]
		if l.classes != nil {
			classes := l.classes.Floats()
			offer("yes", 2*classes[0])
			offer("no", 2*classes[1])
			null = 2 * classes[2]
		}
		best.null = min(best.null, float64(null))
		for i := w.Second; i < w.len()-1; i++ {
			first := w.shown.start + i - w.Second
			better := func(other window) bool { return context(other, first) > context(w, first) }
			if slices.ContainsFunc(windows, better) {
				continue
			}
			for j := i; j < w.len()-1 && j-i < r.Settings.AnswerTokens; j++ {
				offer(strings.Join(parts[first:first+j-i+1], " "), starts[i]+ends[j])
			}
		}
	}
	return best
}

func TestDecodingMatchesBruteForce(t *testing.T) {
	eachHeads(t, func(t *testing.T, heads string, format schemas.Format) {
		untrained(t, "roberta", narrow(heads), func(r *Reader) error {
			questions := quiz(format, 138, 1)
			guesses, err := r.guess(t.Context(), schemas.Queries(questions), nil)
			for i, got := range guesses {
				torch.Scope(func() {
					want := bruteForce(r, questions[i])
					if got.text != want.text || !near(got.score, want.score) || !near(got.null, want.null) {
						t.Errorf("question %d: got %+v, want %+v", i, got, want)
					}
				})
			}
			if len(guesses) != len(questions) {
				t.Errorf("%d guesses for %d questions", len(guesses), len(questions))
			}
			return err
		})
	})
}

// scoredAs gives a window these logits.
func scoredAs(w window, passage string, starts, ends, classes []float32) scored {
	return scored{w, starts, ends, classes, w.searchSpans(passage, starts, ends, 50)}
}

func TestOneCharacterIsAnAnswer(t *testing.T) {
	q := schemas.Question{Turn: schemas.Turn{Format: schemas.CoQA, Passage: "so 3 cat"}}
	w := tokenizing(t, "bert", narrow(schemas.CoQAHeads)).windows(schemas.Queries([]schemas.Question{q}))[0]
	logits := make([]float32, w.len())
	logits[w.position(1)] = 2
	g := guess{score: math.Inf(-1), null: math.Inf(1)}
	g.consider(scoredAs(w, q.Passage, logits, logits, []float32{1, 1, 1}), q.Passage)
	if got := g.answer(0, q.Format); got != "3" {
		t.Errorf("got %q", got)
	}
}

func TestCannotAnswerNeverAppearsInsideASpan(t *testing.T) {
	path := filepath.Join(t.TempDir(), "quac.json")
	err := os.WriteFile(path, []byte(`{"data": [{"title": "Owls", "paragraphs": [{"id": "d", `+
		`"context": "it was red CANNOTANSWER", "qas": [
		{"id": "d_q#0", "question": "animal", "answers": [{"text": "CANNOTANSWER", "answer_start": 11}], `+
		`"orig_answer": {"text": "CANNOTANSWER", "answer_start": 11}},
		{"id": "d_q#1", "question": "colour", "answers": [{"text": "red", "answer_start": 7}], `+
		`"orig_answer": {"text": "red CANNOTANSWER", "answer_start": 7}}
	]}]}]}`), 0o666)
	if err != nil {
		t.Fatal(err)
	}
	dialogues, err := datasets.Read(path, records.Test)
	if err != nil {
		t.Fatal(err)
	}
	questions := schemas.Questions(dialogues...)
	first, second := labelOf(questions[0].Turn), labelOf(questions[1].Turn)
	if first.kind != unknownAnswer || second.span.of(questions[1].Passage) != "red" {
		t.Errorf("the labels are %+v and %+v", first, second)
	}
	for _, w := range tokenizing(t, "roberta", schemas.DefaultReading()).windows(schemas.Queries(questions)) {
		// These logits favour the span that runs on the furthest.
		starts, ends := make([]float32, w.len()), make([]float32, w.len())
		for i := range ends {
			ends[i] = float32(i)
		}
		var g guess
		passage := questions[w.question].Passage
		g.consider(scoredAs(w, passage, starts, ends, nil), passage)
		given, withheld := g.answer(0, schemas.QuAC), g.answer(-100, schemas.QuAC)
		if given != "it was red" || withheld != "CANNOTANSWER" {
			t.Errorf("got %q, and %q when abstaining", given, withheld)
		}
	}
}

func TestABlankPassageHasNoAnswer(t *testing.T) {
	untrained(t, "roberta", narrow(schemas.SpanHeads), func(r *Reader) error {
		r.Settings.Threshold = 1e6
		answers, err := answersOf(t.Context(), r, []schemas.Question{{}, {Turn: schemas.Turn{Passage: " \n\t "}}})
		if !slices.Equal(answers, []string{"unknown", "unknown"}) {
			t.Errorf("got %q", answers)
		}
		return err
	})
}

func TestAnsweringFailsOnBrokenWeightsOrWhenCancelled(t *testing.T) {
	untrained(t, "roberta", narrow(schemas.SpanHeads), func(r *Reader) error {
		questions := quiz(schemas.QuAC, 2, 1)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := answersOf(ctx, r, questions); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled: got %v", err)
		}
		r.network.span.Bias.Value.Fill(math.NaN())
		if answers, err := answersOf(t.Context(), r, questions); err == nil {
			t.Errorf("broken weights answered %q", answers)
		}
		return nil
	})
}

func TestLoadRefusesWhatCannotAnswer(t *testing.T) {
	bare := tiny.Folder(t, tiny.Spec{Type: "distilbert"})
	ready := tiny.Folder(t, tiny.Spec{Type: "distilbert", SpanHead: true})
	for dir, want := range map[string]bool{bare: false, ready: true} {
		if settings, got, err := Describe(dir); got != want || settings != schemas.DefaultReading() || err != nil {
			t.Errorf("got %+v, %v, %v; want the defaults and %v", settings, got, err, want)
		}
	}
	for _, c := range []struct {
		dir      string
		settings schemas.Reading
		want     string
	}{
		{bare, narrow(schemas.SpanHeads), "train this one"},
		{ready, narrow(schemas.CoQAHeads), "train this one"},
		{ready, schemas.Reading{Heads: schemas.SpanHeads}, "window_tokens"},
	} {
		before := torch.Live()
		err := torch.Do(func() error { _, err := Load(c.dir, c.settings, torch.Reference); return err })
		if err == nil || !strings.Contains(err.Error(), c.want) || torch.Live() != before {
			t.Errorf("got %v and %d more tensors, want %q and none", err, torch.Live()-before, c.want)
		}
	}
}

func TestBestThresholdMatchesBruteForceWithTheOfficialMetric(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]schemas.Format{schemas.QuAC, schemas.CoQA}).Draw(t, "format")
		texts := []string{"red", "red cat", "big old dog", format.NoAnswer()}
		var dialogue schemas.Dialogue
		var guesses []guess
		for i := range rapid.IntRange(1, 12).Draw(t, "turns") {
			references := rapid.SliceOfN(rapid.SampledFrom(texts), 1, 4).Draw(t, "references")
			dialogue = append(dialogue, schemas.Turn{ID: string(rune('a' + i)), Format: format, References: references})
			guesses = append(guesses, guess{
				text: rapid.SampledFrom(texts[:3]).Draw(t, "guess"),
				// The values are few, so that some tie.
				null: rapid.SampledFrom([]float64{-3, -2, -1, 0, 1, 2, 3, math.Inf(1)}).Draw(t, "doubt"),
			})
		}
		official := func(threshold float64) float64 {
			predictions := map[string]string{}
			for i, g := range guesses {
				predictions[dialogue[i].ID] = g.answer(threshold, format)
			}
			return metrics.Score([]schemas.Dialogue{dialogue}, predictions).F1
		}
		want := 0.0
		for threshold := -4.0; threshold <= 4; threshold += 0.5 {
			want = max(want, official(threshold))
		}
		threshold, f1 := bestThreshold(schemas.Questions(dialogue), guesses)
		if !near(f1, want) || !near(official(threshold), want) {
			t.Fatalf("threshold %v claims %v and scores %v, want %v", threshold, f1, official(threshold), want)
		}
		if near(official(0), want) && threshold != 0 {
			t.Fatalf("chose %v where 0 is as good", threshold)
		}
	})
}
