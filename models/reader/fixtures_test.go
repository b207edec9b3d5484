package reader

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/torch"
	"reask/schemas"
)

var (
	colours = []string{"red", "green", "blue"}
	animals = []string{"cat", "dog", "owl"}
	fillers = []string{"so", "then", "it", "was"}
	words   = slices.Concat(colours, animals, fillers, []string{"colour", "animal", "door", "open", "shut", "big"})
)

// narrow has windows so small that a few sentences need several.
func narrow(heads string) schemas.Reading {
	return schemas.Reading{Heads: heads, WindowTokens: 20, QueryTokens: 8, Overlap: 6, AnswerTokens: 3}
}

// gain is about √(768/32). With it, fresh layers of width 32 pass on as much of
// their input as those of a full-size model do.
const gain = 5

// untrained lends use a reader with random weights.
func untrained(t *testing.T, family string, settings schemas.Reading, use func(*Reader) error) {
	t.Helper()
	dir := tiny.Folder(t, tiny.Spec{Type: family, Words: words, Gain: gain})
	tiny.DoClean(t, func() error {
		r, err := LoadForTraining(dir, settings, torch.Reference, 1)
		if err != nil {
			return err
		}
		defer r.Free()
		for _, p := range r.Parameters {
			switch {
			case !strings.HasPrefix(p.Name, nn.HeadPrefix) && !strings.HasPrefix(p.Name, "qa_outputs"):
			case strings.HasSuffix(p.Name, ".bias"):
				p.Value.Set(p.Value.Add(torch.CPU.Floats([]float32{0.01}))) // so that leaving one out would show
			default:
				p.Value.ScaleBy(gain)
			}
		}
		return use(r)
	})
}

// tokenizing is a reader whose weights are gone, which can still cut windows.
func tokenizing(t *testing.T, family string, settings schemas.Reading) (r *Reader) {
	t.Helper()
	untrained(t, family, settings, func(loaded *Reader) error { r = loaded; return nil })
	return r
}

// turnOf makes a turn whose place is the first occurrence of marked, or none if that is empty.
func turnOf(format schemas.Format, passage, answer, marked string) schemas.Turn {
	turn := schemas.Turn{
		Format: format, Passage: passage, Answer: answer, References: []string{answer},
		Unanswered: answer == format.NoAnswer(), Start: -1, End: -1,
	}
	if marked != "" {
		turn.Start = utf8.RuneCountInString(passage[:strings.Index(passage, marked)])
		turn.End = turn.Start + utf8.RuneCountInString(marked)
	}
	return turn
}

// quiz makes questions about passages of filler that may name a colour, a big
// animal, and an open door. Only CoQA's ask whether that is "open" or "shut".
func quiz(format schemas.Format, count int, seed uint64) []schemas.Question {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	questions := make([]schemas.Question, count)
	for i := range questions {
		var parts []string
		for range 3 + random.IntN(20) {
			parts = append(parts, pick(fillers...))
		}
		facts := []string{pick(colours...), "big " + pick(animals...), "door open"}
		for j, fact := range facts {
			if random.IntN(4) == 0 {
				facts[j] = ""
			} else {
				parts = slices.Insert(parts, random.IntN(len(parts)+1), fact)
			}
		}
		asked := []struct{ question, answer, fact string }{
			{"colour", facts[0], facts[0]}, {"animal", facts[1], facts[1]},
			{"open", "yes", facts[2]}, {"shut", "no", facts[2]},
		}
		if format != schemas.CoQA {
			asked = asked[:2]
		}
		q := asked[random.IntN(len(asked))]
		if q.fact == "" {
			q.answer = format.NoAnswer()
		}
		questions[i].Turn = turnOf(format, strings.Join(parts, " "), q.answer, q.fact)
		questions[i].ID, questions[i].Question = fmt.Sprint(i), q.question
	}
	return questions
}

// eachHeads runs test for both sets of heads, with the format that each was made for.
func eachHeads(t *testing.T, test func(t *testing.T, heads string, format schemas.Format)) {
	t.Run(schemas.SpanHeads, func(t *testing.T) { test(t, schemas.SpanHeads, schemas.QuAC) })
	t.Run(schemas.CoQAHeads, func(t *testing.T) { test(t, schemas.CoQAHeads, schemas.CoQA) })
}

// textAt is the part of the passage at these positions of the window's input.
func textAt(w window, passage string, positions stretch) string {
	offset := w.shown.start - w.Second
	return passage[w.passage[positions.start+offset].Start:w.passage[positions.end-1+offset].End]
}

func textsOf(outputs []schemas.Output) (texts []string) {
	for _, output := range outputs {
		texts = append(texts, output.Text)
	}
	return texts
}

func answersOf(ctx context.Context, r *Reader, questions []schemas.Question) ([]string, error) {
	outputs, err := r.Consume(ctx, schemas.Queries(questions))
	return textsOf(outputs), err
}

func withProbabilities(ctx context.Context, r *Reader, questions []schemas.Question) ([]string, []float64, error) {
	var gold []schemas.Turn
	for _, q := range questions {
		gold = append(gold, q.Turn)
	}
	outputs, probabilities, err := r.ConsumeWithReward(ctx, schemas.Queries(questions), gold)
	return textsOf(outputs), probabilities, err
}
