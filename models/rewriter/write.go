package rewriter

import (
	"context"
	"math/rand/v2"

	"reask/internal/seeded"
	"reask/models/gpt2"
	"reask/models/nn"
	"reask/schemas"
)

// writeBatchTokens bounds a batch's prompts and all their continuations, which
// is what the attention cache holds.
const writeBatchTokens = 8192

// Rewrite gives the model's best rewrite of each question.
func (r *Rewriter) Rewrite(ctx context.Context, questions []schemas.Question) ([]string, error) {
	decoding := r.Settings.Decoding
	limits := r.limits()
	limits.MinTokens, limits.RepetitionPenalty = decoding.MinTokens, decoding.RepetitionPenalty
	rewrites := make([]string, len(questions))
	err := r.inBatches(ctx, questions, decoding.Beams, func(indices []int, prompts [][]int) {
		var texts [][]int
		if decoding.Beams == 1 {
			texts = r.Model.Greedy(prompts, limits)
		} else {
			texts = r.Model.Beam(prompts, decoding.Beams, limits)
		}
		for i, index := range indices {
			rewrites[index] = r.usable(texts[i], questions[index])
		}
	})
	return rewrites, err
}

// Sample draws candidate rewrites of each question. A candidate depends on the
// seed, the turn's id and its own number, and not on what else is drawn.
func (r *Rewriter) Sample(ctx context.Context, questions []schemas.Question, s schemas.Sampling, seed uint64) ([][]string, error) {
	limits := r.limits()
	limits.MinTokens = r.Settings.Decoding.MinTokens
	candidates := make([][]string, len(questions))
	err := r.inBatches(ctx, questions, s.Candidates, func(indices []int, prompts [][]int) {
		streams := make([][]*rand.Rand, len(indices))
		for i, index := range indices {
			for sample := range s.Candidates {
				streams[i] = append(streams[i], seeded.Stream(seed, "candidate", questions[index].ID, sample))
			}
		}
		for i, samples := range r.Model.Sample(prompts, streams, gpt2.Sampling{Temperature: s.Temperature, TopK: s.TopK, TopP: s.TopP}, limits) {
			for _, tokens := range samples {
				candidates[indices[i]] = append(candidates[indices[i]], r.usable(tokens, questions[indices[i]]))
			}
		}
	})
	return candidates, err
}

// RollOut draws one continuation for each question from the model's own
// distribution at this temperature. No top-k, least length or penalty reshapes
// it, so the model's log-probabilities are those of what was drawn.
func (r *Rewriter) RollOut(ctx context.Context, questions []schemas.Question, temperature float64, stream func(schemas.Question) *rand.Rand) ([]gpt2.Example, error) {
	rollouts := make([]gpt2.Example, len(questions))
	err := r.inBatches(ctx, questions, 1, func(indices []int, prompts [][]int) {
		streams := make([][]*rand.Rand, len(indices))
		for i, index := range indices {
			streams[i] = []*rand.Rand{stream(questions[index])}
		}
		for i, samples := range r.Model.Sample(prompts, streams, gpt2.Sampling{Temperature: temperature}, r.limits()) {
			rollouts[indices[i]] = gpt2.Example{Prompt: prompts[i], Target: samples[0]}
		}
	})
	return rollouts, err
}

func (r *Rewriter) limits() gpt2.Limits {
	return gpt2.Limits{End: r.tokenizer.EOS, MaxTokens: r.Settings.Decoding.MaxTokens}
}

// usable is the text of the tokens, or the question itself if they spell nothing
// or the question is too long to be written out again without losing its end.
func (r *Rewriter) usable(tokens []int, q schemas.Question) string {
	if text := r.Text(tokens); text != "" && len(r.target(q.Question)) <= r.Settings.Decoding.MaxTokens {
		return text
	}
	return q.Question
}

// inBatches calls write with the prompts of questions of similar length, and their indices.
func (r *Rewriter) inBatches(ctx context.Context, questions []schemas.Question, breadth int, write func(indices []int, prompts [][]int)) error {
	indices, prompts := make([]int, len(questions)), make([][]int, len(questions))
	for i, q := range questions {
		indices[i], prompts[i] = i, r.Prompt(q)
	}
	length := func(i int) int { return len(prompts[i]) + breadth*r.Settings.Decoding.MaxTokens }
	for _, batch := range nn.Batches(indices, length, writeBatchTokens) {
		if err := ctx.Err(); err != nil {
			return err
		}
		batchPrompts := make([][]int, len(batch))
		for i, index := range batch {
			batchPrompts[i] = prompts[index]
		}
		write(batch, batchPrompts)
	}
	return nil
}
