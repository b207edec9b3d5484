package reader

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"reask/models/nn"
	"reask/models/torch"
	"reask/schemas"
)

const (
	answerBatchTokens = 2048
	// questionsAtOnce bounds the windows in memory, and leaves enough to batch by length.
	questionsAtOnce = 128
)

// Answer gives the answer to each question.
func (r *Reader) Answer(ctx context.Context, questions []schemas.Question) ([]string, error) {
	guesses, err := r.guess(ctx, questions, nil)
	if err != nil {
		return nil, err
	}
	return r.answers(questions, guesses)
}

func (r *Reader) answers(questions []schemas.Question, guesses []guess) ([]string, error) {
	if slices.ContainsFunc(guesses, guess.broken) {
		return nil, fmt.Errorf("%s: the model's scores are not numbers: download or train it again", r.dir)
	}
	answers := make([]string, len(guesses))
	for i, g := range guesses {
		answers[i] = g.answer(r.Settings.Threshold, questions[i].Format)
	}
	return answers, nil
}

// guess is the best answer to a question before the reader decides whether to give it.
type guess struct {
	text  string
	score float64 // the sum of a start and an end logit
	null  float64 // the same for "no answer", in the window that is least sure of it
}

// doubt is by how much "no answer" outscores the guess.
func (g guess) doubt() float64 { return g.null - g.score }

// broken is true if the network gave NaN, which loses every comparison and so
// would pass for an empty answer.
func (g guess) broken() bool { return math.IsNaN(g.null) }

func (g guess) answer(threshold float64, format schemas.Format) string {
	if g.doubt() > threshold {
		return format.NoAnswer()
	}
	return g.text
}

// guess reads every window of the questions. It shows their logits to also, if that is not nil.
func (r *Reader) guess(ctx context.Context, questions []schemas.Question, also func(question int, w window, starts, ends, classes []float32)) ([]guess, error) {
	var all []guess
	for chunk := range slices.Chunk(questions, questionsAtOnce) {
		guesses := slices.Repeat([]guess{{score: math.Inf(-1), null: math.Inf(1)}}, len(chunk))
		for _, batch := range nn.Batches(r.windows(chunk), window.len, answerBatchTokens) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			var starts, ends, classes []float32
			torch.Scope(func() {
				l := r.network.forward(batch, 0)
				if starts, ends = l.start.Floats(), l.end.Floats(); l.classes != nil {
					classes = l.classes.Floats()
				}
			})
			longest, count := len(starts)/len(batch), len(classes)/len(batch)
			for i, w := range batch {
				starts, ends, classes := starts[i*longest:], ends[i*longest:], classes[i*count:][:count]
				guesses[w.question].consider(w, chunk[w.question].Passage, starts, ends, classes, r.Settings.AnswerTokens)
				if also != nil {
					also(len(all)+w.question, w, starts, ends, classes)
				}
			}
		}
		all = append(all, guesses...)
	}
	return all, nil
}

// consider takes in one window's logits. Without CoQA heads, classes is empty.
func (g *guess) consider(w window, passage string, starts, ends, classes []float32, longest int) {
	offer := func(text string, score float32) {
		if float64(score) > g.score {
			g.text, g.score = text, float64(score)
		}
	}
	if len(classes) == 0 {
		g.null = min(g.null, float64(starts[0]+ends[0]))
	} else {
		// A class stands for both the start and the end.
		g.null = min(g.null, float64(2*classes[unknownClass]))
		offer("yes", 2*classes[yesClass])
		offer("no", 2*classes[noClass])
	}

	best, bestScore := stretch{}, float32(math.Inf(-1))
	for tokens, score := range w.spans(passage, starts, ends, longest) {
		if score > bestScore {
			best, bestScore = stretch{w.passage[tokens.start].Start, w.passage[tokens.end-1].End}, score
		}
	}
	best = wholeWords(passage, best)
	offer(passage[best.start:best.end], bestScore)
}

// spans lists the answers that this window may give, as tokens of the passage, with their scores.
func (w window) spans(passage string, starts, ends []float32, longest int) iter.Seq2[stretch, float32] {
	blank := make([]bool, w.shown.len())
	for i, token := range w.passage[w.shown.start:w.shown.end] {
		blank[i] = strings.TrimSpace(passage[token.Start:token.End]) == ""
	}
	return func(yield func(stretch, float32) bool) {
		for first := w.central.start; first < w.central.end; first++ {
			for last := first; last < min(first+longest, w.shown.end); last++ {
				if !blank[first-w.shown.start] && !blank[last-w.shown.start] &&
					!yield(stretch{first, last + 1}, starts[w.position(first)]+ends[w.position(last)]) {
					return
				}
			}
		}
	}
}
