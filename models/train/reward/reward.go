// Package reward says how good rewrites are, by what a consumer makes of them.
package reward

import (
	"cmp"
	"context"
	"slices"

	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/models"
	"reask/models/torch"
	"reask/schemas"
)

// Attempt is a rewrite of a question.
type Attempt struct {
	Of      schemas.Question
	Rewrite schemas.Rewrite
}

// Outcome is what came of an attempt. Its figures run from 0 to 1.
type Outcome struct {
	Output  schemas.Output
	Score   float64
	Counted bool
	Failed  bool    // the consumer or the judge gave no usable reply, so the figures mean nothing
	Dense   float64 // 0 unless the consumer is models.Dense
}

// Reward scores attempts. An outcome depends on its own attempt alone.
type Reward func(ctx context.Context, attempts []Attempt) ([]Outcome, error)

// Of gives each rewrite to the consumer in place of its question, and scores the output by the metric of
// the final test. A rewrite that comes up again for the same turn is consumed once. One that fell back
// is not consumed, and scores 0: with the reward of its question, failing would be as good as copying.
func Of(consumer models.Consumer, metric models.Metric) Reward {
	type rewriteOfTurn struct{ id, text string }
	return func(ctx context.Context, attempts []Attempt) ([]Outcome, error) {
		var queries []schemas.Query
		var questions []schemas.Question
		var gold []schemas.Turn
		places := map[rewriteOfTurn]int{}
		for _, attempt := range attempts {
			key := rewriteOfTurn{attempt.Of.ID, attempt.Rewrite.Text}
			if _, seen := places[key]; seen || attempt.Rewrite.Fallback != "" {
				continue
			}
			places[key] = len(queries)
			query := attempt.Of.Query()
			query.Question = attempt.Rewrite.Text
			queries = append(queries, query)
			questions = append(questions, attempt.Of)
			gold = append(gold, attempt.Of.Turn)
		}
		outputs, dense, err := consume(ctx, consumer, queries, gold)
		if err != nil {
			return nil, err
		}
		var grades []models.Grade
		err = torch.Yield(func() (err error) { // a judge waits for its service
			grades, err = metric.Score(ctx, questions, outputs)
			return cmp.Or(err, models.OnePerQuery(grades, queries))
		})
		if err != nil {
			return nil, err
		}
		return parallel.Map(attempts, func(attempt Attempt) Outcome {
			if attempt.Rewrite.Fallback != "" {
				return Outcome{Counted: metric.Counts(attempt.Of.Turn)}
			}
			i := places[rewriteOfTurn{attempt.Of.ID, attempt.Rewrite.Text}]
			if outputs[i].Failed() || grades[i].Failed {
				return Outcome{Output: outputs[i], Failed: true}
			}
			counted := metric.Counts(attempt.Of.Turn)
			return Outcome{Output: outputs[i], Score: grades[i].Score, Counted: counted, Dense: dense[i]}
		}), nil
	}
}

// consume is off the tensor thread even where a trainer calls it.
func consume(
	ctx context.Context, consumer models.Consumer, queries []schemas.Query, gold []schemas.Turn,
) (outputs []schemas.Output, dense []float64, err error) {
	err = torch.Yield(func() (err error) {
		if rewarding, ok := consumer.(models.Dense); ok {
			outputs, dense, err = rewarding.ConsumeWithReward(ctx, queries, gold)
		} else {
			outputs, err = consumer.Consume(ctx, queries)
			dense = make([]float64, len(queries))
		}
		return cmp.Or(err, models.OnePerQuery(outputs, queries), models.OnePerQuery(dense, queries))
	})
	return outputs, dense, err
}

// Candidates scores each question as it is, and then its samples. A sample without a score cannot win.
// A question without a score has nothing for its samples to beat, so its turn is left out.
func (reward Reward) Candidates(
	ctx context.Context, questions []schemas.Question, samples [][]schemas.Rewrite,
) ([]schemas.Candidate, error) {
	var attempts []Attempt
	var candidates []schemas.Candidate
	for i, q := range questions {
		for sample, rewrite := range append([]schemas.Rewrite{{Text: q.Question}}, samples[i]...) {
			attempts = append(attempts, Attempt{Of: q, Rewrite: rewrite})
			candidates = append(candidates, schemas.Candidate{
				ID: q.ID, DialogueID: q.DialogueID, Sample: sample,
				Question: q.Question, Rewrite: rewrite.Text, Fallback: rewrite.Fallback,
			})
		}
	}
	outcomes, err := reward(ctx, attempts)
	if err != nil {
		return nil, err
	}
	unscored := map[string]bool{} // by turn
	for i, outcome := range outcomes {
		if outcome.Failed && candidates[i].Sample == 0 {
			unscored[candidates[i].ID] = true
		} else if outcome.Failed {
			candidates[i].Fallback = schemas.FallbackUnscored
		}
		candidates[i].Prediction = outcome.Output.Stored()
		candidates[i].Score = 100 * outcome.Score
		candidates[i].Dense = 100 * outcome.Dense
	}
	return slices.DeleteFunc(candidates, func(c schemas.Candidate) bool { return unscored[c.ID] }), nil
}

// Rivals gives those of a turn's candidates that can win, which no fallback can. The first candidate is the
// original question. Under schemas.FirstSample, the paper's rule, it competes only if nothing else does.
func Rivals(candidates []schemas.Candidate, rule string) []schemas.Candidate {
	rivals := slices.DeleteFunc(slices.Clone(candidates), func(c schemas.Candidate) bool { return c.Fallback != "" })
	if rule == schemas.FirstSample && len(rivals) > 1 {
		return rivals[1:]
	}
	return rivals
}

// Best picks the rival that is highest by a signal. The earliest wins ties.
func Best(candidates []schemas.Candidate, rule, signal string) schemas.Candidate {
	candidates = Rivals(candidates, rule)
	best := candidates[0]
	for _, c := range candidates {
		if metrics.Beats(c.Reward(signal), best.Reward(signal)) {
			best = c
		}
	}
	return best
}
