package rewriter

import (
	"context"
	"math/rand/v2"
	"slices"

	"reask/internal/seeded"
	"reask/models/gpt2"
	"reask/models/nn"
	"reask/schemas"
)

// writeBatchTokens bounds a batch's prompts and all their continuations, which
// is what the attention cache holds.
const writeBatchTokens = 16384

// Rewrite gives the model's best rewrite of each question.
func (r *Rewriter) Rewrite(ctx context.Context, questions []schemas.Question) ([]string, error) {
	rewrites := make([]string, len(questions))
	err := r.inBatches(ctx, questions, r.Settings.Decoding.Beams, func(indices []int, prompts [][]int) {
		texts := r.decode(prompts, 0)
		for i, index := range indices {
			rewrites[index] = r.Usable(texts[i], questions[index])
		}
	})
	return rewrites, err
}

// Sample draws candidate rewrites of each question. A candidate depends on the
// seed, the turn's id and its own number, and not on what else is drawn.
func (r *Rewriter) Sample(ctx context.Context, questions []schemas.Question, s schemas.Sampling, seed uint64) ([][]string, error) {
	limits := r.limits(0)
	limits.MinTokens = r.Settings.Decoding.MinTokens
	drawn, err := r.draw(ctx, questions, s.Candidates, gpt2.Sampling{Temperature: s.Temperature, TopK: s.TopK, TopP: s.TopP}, limits,
		func(q schemas.Question, sample int) *rand.Rand { return seeded.Stream(seed, "candidate", q.ID, sample) })
	candidates := make([][]string, len(questions))
	for i, samples := range drawn {
		for _, sample := range samples {
			candidates[i] = append(candidates[i], r.Usable(sample.Target, questions[i]))
		}
	}
	return candidates, err
}

// RollOutGroups writes several continuations for each question, from the model's
// own distribution at this temperature. They are indexed by question and sample.
func (r *Rewriter) RollOutGroups(ctx context.Context, questions []schemas.Question, samples int, temperature float64, stream Streams) ([][]gpt2.Example, error) {
	return r.draw(ctx, questions, samples, gpt2.Sampling{Temperature: temperature}, r.limits(0), stream)
}

// Streams gives each sample of a question its own random numbers.
type Streams func(q schemas.Question, sample int) *rand.Rand

func (r *Rewriter) draw(ctx context.Context, questions []schemas.Question, samples int, how gpt2.Sampling, limits gpt2.Limits, stream Streams) ([][]gpt2.Example, error) {
	drawn := make([][]gpt2.Example, len(questions))
	err := r.inBatches(ctx, questions, samples, func(indices []int, prompts [][]int) {
		streams := make([][]*rand.Rand, len(indices))
		for i, index := range indices {
			for sample := range samples {
				streams[i] = append(streams[i], stream(questions[index], sample))
			}
		}
		for i, texts := range r.Model.Sample(prompts, streams, how, limits) {
			for _, tokens := range texts {
				drawn[indices[i]] = append(drawn[indices[i]], gpt2.Example{Prompt: prompts[i], Target: tokens})
			}
		}
	})
	return drawn, err
}

// Rollouts says how RollOut writes.
type Rollouts struct {
	// Temperature is that of the model's own distribution. No top-k, least length
	// or penalty reshapes it, so its log-probabilities are those of what was drawn.
	Temperature float64
	Decode      bool // write as Rewrite does, and do not sample
	Forced      int  // tokens of the question that the rewrite must start with; below Decoding.MaxTokens
}

// RollOut writes one continuation for each question.
func (r *Rewriter) RollOut(ctx context.Context, questions []schemas.Question, how Rollouts, stream func(schemas.Question) *rand.Rand) ([]gpt2.Example, error) {
	rollouts := make([]gpt2.Example, len(questions))
	breadth := 1
	if how.Decode {
		breadth = r.Settings.Decoding.Beams
	}
	err := r.inBatches(ctx, questions, breadth, func(indices []int, prompts [][]int) {
		streams := make([][]*rand.Rand, len(indices))
		for i, index := range indices {
			forced := r.target(questions[index].Question)
			forced = forced[:min(how.Forced, len(forced)-1)] // never the end token
			rollouts[index] = gpt2.Example{Prompt: prompts[i], Target: forced}
			prompts[i], streams[i] = slices.Concat(prompts[i], forced), []*rand.Rand{stream(questions[index])}
		}
		var texts [][]int
		if how.Decode {
			texts = r.decode(prompts, how.Forced)
		} else {
			texts = slices.Concat(r.Model.Sample(prompts, streams, gpt2.Sampling{Temperature: how.Temperature}, r.limits(how.Forced))...)
		}
		for i, index := range indices {
			rollouts[index].Target = append(rollouts[index].Target, texts[i]...)
		}
	})
	return rollouts, err
}

// Copying is the example that teaches the model to leave a question as it is.
func (r *Rewriter) Copying(q schemas.Question) gpt2.Example {
	return gpt2.Example{Prompt: r.Prompt(q), Target: r.target(q.Question)}
}

// decode gives the best continuations of prompts that end in some tokens of the rewrite.
func (r *Rewriter) decode(prompts [][]int, written int) [][]int {
	decoding, limits := r.Settings.Decoding, r.limits(written)
	limits.MinTokens, limits.RepetitionPenalty = decoding.MinTokens-written, decoding.RepetitionPenalty
	limits.LengthPenalty = decoding.LengthPenalty
	if decoding.Beams == 1 {
		return r.Model.Greedy(prompts, limits)
	}
	return r.Model.Beam(prompts, decoding.Beams, limits)
}

func (r *Rewriter) limits(written int) gpt2.Limits {
	return gpt2.Limits{End: r.tokenizer.EOS, MaxTokens: r.Settings.Decoding.MaxTokens - written}
}

// Usable is the text of the tokens, or else the question itself: if they spell
// nothing, if they were cut off, mostly in a loop, or if the question is too long
// to be written out again without losing its end.
func (r *Rewriter) Usable(tokens []int, q schemas.Question) string {
	ended := tokens[len(tokens)-1] == r.tokenizer.EOS
	if text := oneLine(r.tokenizer.Decode(tokens)); text != "" && ended && len(r.target(q.Question)) <= r.Settings.Decoding.MaxTokens {
		return text
	}
	return q.Question
}

// inBatches calls write with the prompts of some questions, and their indices. They stay
// in order, since the turns of a dialogue begin alike, and the model reads that once.
func (r *Rewriter) inBatches(ctx context.Context, questions []schemas.Question, breadth int, write func(indices []int, prompts [][]int)) error {
	indices, prompts := make([]int, len(questions)), make([][]int, len(questions))
	for i, q := range questions {
		indices[i], prompts[i] = i, r.Prompt(q)
	}
	length := func(i int) int { return len(prompts[i]) + breadth*r.Settings.Decoding.MaxTokens }
	for _, batch := range nn.Chunks(indices, length, writeBatchTokens) {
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
