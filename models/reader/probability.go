package reader

import (
	"context"
	"math"

	"reask/schemas"
)

// Weigh is Answer, and also gives the probability that the reader puts on each
// turn's gold answer. That is its share of a softmax over every answer that the
// decoder chooses from, in all windows, so it rises before the answer changes.
// It is 0 for a free-form answer that shares no word with the passage.
func (r *Reader) Weigh(ctx context.Context, questions []schemas.Question) (answers []string, probabilities []float64, err error) {
	beliefs := make([]belief, len(questions))
	for i, q := range questions {
		beliefs[i] = newBelief(q.Turn, r.Settings.Heads)
	}
	guesses, err := r.guess(ctx, questions, func(question int, w window, starts, ends, classes []float32) {
		beliefs[question].consider(w, questions[question].Passage, starts, ends, classes, r.Settings.AnswerTokens)
	})
	if err != nil {
		return nil, nil, err
	}
	probabilities = make([]float64, len(questions))
	for i, b := range beliefs {
		probabilities[i] = b.probability(guesses[i].null - r.Settings.Threshold)
	}
	answers, err = r.answers(questions, guesses)
	return answers, probabilities, err
}

// belief gathers the decoder's scores for one question. They are logits.
type belief struct {
	gold    label
	span    float64 // the gold span's
	spans   float64 // the log of the summed exponentials of all spans'
	yes, no float64 // in the window that is surest of them
}

func newBelief(turn schemas.Turn, heads string) belief {
	gold, never := labelOf(turn), math.Inf(-1)
	switch {
	case gold.kind == unknownAnswer && !turn.Unanswered: // training falls back on that, but it would earn no F1
		gold = label{}
	case heads == schemas.SpanHeads && (gold.kind == yesAnswer || gold.kind == noAnswer):
		gold = label{span: gold.rationale}
	}
	return belief{gold, never, never, never, never}
}

func (b *belief) consider(w window, passage string, starts, ends, classes []float32, longest int) {
	if len(classes) > 0 {
		b.yes, b.no = max(b.yes, float64(2*classes[yesClass])), max(b.no, float64(2*classes[noClass]))
	}
	// Of an answer that is longer than the reader can give, the beginning counts.
	gold := tokensOf(w.passage, b.gold.span)
	gold.end = min(gold.end, gold.start+longest, w.shown.end)

	highest := math.Inf(-1)
	for _, score := range w.spans(passage, starts, ends, longest) {
		highest = max(highest, float64(score))
	}
	sum := 0.0
	for tokens, score := range w.spans(passage, starts, ends, longest) {
		if sum += math.Exp(float64(score) - highest); tokens == gold && b.gold.span.len() > 0 {
			b.span = float64(score)
		}
	}
	b.spans = logSumExp(b.spans, highest+math.Log(sum))
}

// probability takes the score of "no answer", less the threshold that it has to clear.
func (b belief) probability(null float64) float64 {
	gold := map[kind]float64{spanAnswer: b.span, yesAnswer: b.yes, noAnswer: b.no, unknownAnswer: null}[b.gold.kind]
	return math.Exp(gold - logSumExp(b.spans, b.yes, b.no, null))
}

func logSumExp(logits ...float64) float64 {
	highest, sum := math.Inf(-1), 0.0
	for _, logit := range logits {
		highest = max(highest, logit)
	}
	if math.IsInf(highest, -1) {
		return highest
	}
	for _, logit := range logits {
		sum += math.Exp(logit - highest)
	}
	return highest + math.Log(sum)
}
