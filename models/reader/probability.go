package reader

import (
	"context"
	"math"

	gonum "gonum.org/v1/gonum/floats"

	"reask/schemas"
)

// ConsumeWithReward implements models.Dense. The reward is the probability of the gold answer: its share of
// a softmax over every answer that the decoder chooses from, in all windows, so it rises before the answer
// changes. It is 0 for a free-form answer that shares no word with the passage.
func (r *Reader) ConsumeWithReward(
	ctx context.Context, questions []schemas.Query, gold []schemas.Turn,
) (answers []schemas.Output, probabilities []float64, err error) {
	beliefs := make([]belief, len(questions))
	guesses, err := r.guess(ctx, questions, func(i int, windows []scored) {
		beliefs[i] = newBelief(gold[i], r.Settings.Heads)
		for _, w := range windows {
			beliefs[i].consider(w, questions[i].Passage, r.Settings.AnswerTokens)
		}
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

func (b *belief) consider(w scored, passage string, longest int) {
	if len(w.classes) > 0 {
		b.yes, b.no = max(b.yes, float64(2*w.classes[yesClass])), max(b.no, float64(2*w.classes[noClass]))
	}
	b.spans = gonum.LogSumExp([]float64{b.spans, w.spans.logSum})

	// Of an answer that is longer than the reader can give, the beginning counts.
	gold := w.tokensOf(b.gold.span)
	gold.end = min(gold.end, gold.start+longest, w.shown.end)
	if b.gold.span.len() > 0 && w.mayGive(passage, gold) {
		b.span = float64(w.starts[w.position(gold.start)]) + float64(w.ends[w.position(gold.end-1)])
	}
}

// probability takes the score of "no answer", less the threshold that it has to clear.
func (b belief) probability(null float64) float64 {
	gold := map[kind]float64{spanAnswer: b.span, yesAnswer: b.yes, noAnswer: b.no, unknownAnswer: null}[b.gold.kind]
	return math.Exp(gold - gonum.LogSumExp([]float64{b.spans, b.yes, b.no, null}))
}
