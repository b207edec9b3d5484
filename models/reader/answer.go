package reader

import (
	"context"
	"fmt"
	"math"
	"slices"

	"reask/internal/parallel"
	"reask/models/nn"
	"reask/models/torch"
	"reask/schemas"
)

// Consume implements models.Consumer: it gives the answer to each question.
func (r *Reader) Consume(ctx context.Context, queries []schemas.Query) ([]schemas.Output, error) {
	guesses, err := r.guess(ctx, queries, nil)
	if err != nil {
		return nil, err
	}
	return r.answers(queries, guesses)
}

func (r *Reader) answers(queries []schemas.Query, guesses []guess) ([]schemas.Output, error) {
	if slices.ContainsFunc(guesses, guess.broken) {
		return nil, fmt.Errorf("%s: the model's scores are not numbers: download or train it again", r.dir)
	}
	answers := make([]schemas.Output, len(guesses))
	for i, g := range guesses {
		answers[i].Text = g.answer(r.Settings.Threshold, queries[i].Format)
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

// scored is a window with what the network made of it.
type scored struct {
	window
	starts, ends []float32 // logits by position
	classes      []float32 // empty without CoQA heads
	spans        spans
}

// guess reads every window of the questions. Unless also is nil, it is shown those of each
// question, from several goroutines.
func (r *Reader) guess(
	ctx context.Context, questions []schemas.Query, also func(question int, windows []scored),
) ([]guess, error) {
	guesses := make([]guess, len(questions))
	atOnce := nn.QuestionsAtOnce(r.Device)
	for first := 0; first < len(questions); first += atOnce {
		chunk := questions[first:min(first+atOnce, len(questions))]
		all, err := r.score(ctx, r.windows(chunk))
		if err != nil {
			return nil, err
		}
		byQuestion := make([][]scored, len(chunk))
		for _, s := range all {
			byQuestion[s.question] = append(byQuestion[s.question], s)
		}
		parallel.Each(len(chunk), func(i int) {
			g, windows := guess{score: math.Inf(-1), null: math.Inf(1)}, byQuestion[i]
			for j, w := range windows {
				windows[j].spans = w.searchSpans(chunk[i].Passage, w.starts, w.ends, r.Settings.AnswerTokens)
				g.consider(windows[j], chunk[i].Passage)
			}
			guesses[first+i] = g
			if also != nil {
				also(first+i, windows)
			}
		})
	}
	return guesses, nil
}

// score returns the windows' logits, in any order. No other step of answering takes the tensor thread.
func (r *Reader) score(ctx context.Context, windows []window) (all []scored, err error) {
	split := func(tokens int) [][]window { return nn.Batches(windows, window.len, tokens) }
	batches, values, err := nn.Read(ctx, r.Weights, split, func(batch []window) *torch.Tensor {
		return r.network.forward(batch, 0).inRows().Reshape(-1)
	})
	if err != nil {
		return nil, err
	}

	take := func(count int) (taken []float32) {
		taken, values = values[:count], values[count:]
		return taken
	}
	classes := 0
	if r.network.coqa != nil {
		classes = classCount
	}
	for _, batch := range batches {
		longest := batch[0].len()
		for _, w := range batch {
			all = append(all, scored{window: w, starts: take(longest), ends: take(longest), classes: take(classes)})
		}
	}
	return all, nil
}

// consider takes in one window.
func (g *guess) consider(w scored, passage string) {
	offer := func(text string, score float32) {
		if float64(score) > g.score {
			g.text, g.score = text, float64(score)
		}
	}
	if len(w.classes) == 0 {
		g.null = min(g.null, float64(w.starts[0]+w.ends[0]))
	} else {
		// A class stands for both the start and the end.
		g.null = min(g.null, float64(2*w.classes[unknownClass]))
		offer("yes", 2*w.classes[yesClass])
		offer("no", 2*w.classes[noClass])
	}
	if tokens := w.spans.best; tokens.len() > 0 {
		bytes := wholeWords(passage, stretch{w.passage[tokens.start].Start, w.passage[tokens.end-1].End})
		offer(passage[bytes.start:bytes.end], w.spans.score)
	}
}
