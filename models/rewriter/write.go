package rewriter

import (
	"cmp"
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/internal/seeded"
	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// Rewrite returns the model's best rewrite of each question.
func (r *Rewriter) Rewrite(ctx context.Context, questions []schemas.Query) ([]schemas.Rewrite, error) {
	return prompt.Sparing(questions, r.Settled, func(asked []schemas.Query) ([]schemas.Rewrite, error) {
		return r.rewrite(ctx, asked)
	})
}

// Settled gives the outcome of a question for which the network need not run: one that has nothing to refer to,
// or one whose rewrite would fall back whatever it said.
func (r *Rewriter) Settled(q schemas.Query) (rewrite schemas.Rewrite, settled bool) {
	if prompt.Skips(r.Settings.Prompt, q) {
		return schemas.Rewrite{Text: q.Question, Skipped: true}, true
	}
	cause := r.questionFault(q)
	return schemas.Rewrite{Text: q.Question, Fallback: cause}, cause != ""
}

func (r *Rewriter) rewrite(ctx context.Context, questions []schemas.Query) ([]schemas.Rewrite, error) {
	if r.Settings.Decoding.Guesses > 0 {
		return r.guess(ctx, questions)
	}
	beams := r.Settings.Decoding.Beams
	texts, err := inBatches(ctx, r, questions, beams, func(batch []schemas.Query, prompts [][]int) [][]int {
		return r.best(batch, prompts, 0)
	})
	if err != nil {
		return nil, err
	}
	rewrites := make([]schemas.Rewrite, len(questions))
	parallel.Each(len(questions), func(i int) { rewrites[i] = r.Usable(texts[i], questions[i]) })
	return rewrites, nil
}

// Sample draws candidate rewrites of each question. A candidate depends on the
// seed, the turn's id and its own number, and not on what else is drawn.
func (r *Rewriter) Sample(
	ctx context.Context, questions []schemas.Query, s schemas.Sampling, seed uint64,
) ([][]schemas.Rewrite, error) {
	sampling := decode.Sampling{Temperature: s.Temperature, TopK: s.TopK, TopP: s.TopP}
	limits := r.limits(0)
	limits.MinTokens = r.Settings.Decoding.MinTokens
	stream := Streams(func(q schemas.Query, sample int) *rand.Rand {
		return seeded.Stream(seed, "candidate", q.ID, sample)
	})
	drawn, err := inBatches(ctx, r, questions, s.Candidates, func(batch []schemas.Query, prompts [][]int) [][][]int {
		return decode.Sample(r.Model, prompts, stream.of(batch, s.Candidates), sampling, limits)
	})
	candidates := make([][]schemas.Rewrite, len(questions))
	parallel.Each(len(drawn), func(i int) {
		for _, tokens := range drawn[i] {
			candidates[i] = append(candidates[i], r.Usable(tokens, questions[i]))
		}
	})
	return candidates, err
}

// Streams gives each sample of a question its own random numbers.
type Streams func(q schemas.Query, sample int) *rand.Rand

func (stream Streams) of(questions []schemas.Query, samples int) [][]*rand.Rand {
	streams := make([][]*rand.Rand, len(questions))
	for i, q := range questions {
		for sample := range samples {
			streams[i] = append(streams[i], stream(q, sample))
		}
	}
	return streams
}

// Rollouts says how RollOut writes.
type Rollouts struct {
	Samples int // of each question
	// Temperature is that of the model's own distribution. No top-k, least length
	// or penalty reshapes it, so its log-probabilities are those of what was drawn.
	Temperature float64
	Streams     Streams
	Decode      bool // write one as Rewrite does, and do not sample
	Forced      int  // tokens of the question that the rewrite must start with; below Decoding.MaxTokens
}

// RollOut writes continuations for training on a reward. They are indexed by question and sample.
func (r *Rewriter) RollOut(ctx context.Context, questions []schemas.Query, how Rollouts) ([][]decode.Example, error) {
	breadth := how.Samples
	if how.Decode {
		breadth = r.Settings.Decoding.Beams
	}
	return inBatches(ctx, r, questions, breadth, func(batch []schemas.Query, prompts [][]int) [][]decode.Example {
		begun := make([][]int, len(batch)) // each prompt with its forced tokens
		for i, q := range batch {
			begun[i] = prompts[i]
			if how.Forced > 0 {
				copied := r.target(q.Question, q.Question)
				begun[i] = slices.Concat(prompts[i], copied[:min(how.Forced, len(copied)-1)]) // never the end token
			}
		}
		rollouts := make([][]decode.Example, len(batch))
		for i, texts := range r.continuations(batch, begun, how) {
			for _, tokens := range texts {
				target := slices.Concat(begun[i][len(prompts[i]):], tokens)
				rollouts[i] = append(rollouts[i], decode.Example{Prompt: prompts[i], Target: target})
			}
		}
		return rollouts
	})
}

func (r *Rewriter) continuations(questions []schemas.Query, prompts [][]int, how Rollouts) [][][]int {
	if how.Decode {
		return slices.Collect(slices.Chunk(r.best(questions, prompts, how.Forced), 1))
	}
	streams := how.Streams.of(questions, how.Samples)
	return decode.Sample(r.Model, prompts, streams, decode.Sampling{Temperature: how.Temperature}, r.limits(how.Forced))
}

// Copying is the example that teaches the model to leave a question as it is.
func (r *Rewriter) Copying(q schemas.Query) decode.Example {
	return decode.Example{Prompt: r.Prompt(q), Target: r.target(q.Question, q.Question)}
}

// best gives the best continuations of prompts that end in some tokens of the rewrite.
func (r *Rewriter) best(questions []schemas.Query, prompts [][]int, written int) [][]int {
	limits := r.strictLimits(questions, written)
	if r.Settings.Decoding.Beams == 1 {
		return decode.Greedy(r.Model, prompts, limits)
	}
	return decode.Beam(r.Model, prompts, r.Settings.Decoding.Beams, limits)
}

// strictLimits has all of the settings for decoding, most of which samples do not obey.
func (r *Rewriter) strictLimits(questions []schemas.Query, written int) decode.Limits {
	limits := r.limits(written)
	limits.MinTokens = r.Settings.Decoding.MinTokens - written
	limits.RepetitionPenalty = r.Settings.Decoding.RepetitionPenalty
	limits.LengthPenalty = r.Settings.Decoding.LengthPenalty
	limits.Banned = r.spellings(r.Settings.Decoding.Avoid...)
	if r.Settings.Decoding.Grounded {
		limits = r.withholding(limits, questions)
	}
	return limits
}

// spellings gives the tokens that spell one of the words, with or without a capital and a space before it.
func (r *Rewriter) spellings(words ...string) (tokens []int) {
	for _, word := range words {
		capital := cases.Title(language.Und).String(word)
		for _, text := range []string{word, " " + word, capital, " " + capital} {
			if ids := r.tokenizer.IDs(text); len(ids) == 1 {
				tokens = append(tokens, ids[0])
			}
		}
	}
	return tokens
}

func (r *Rewriter) limits(written int) decode.Limits {
	return decode.Limits{End: r.tokenizer.EOS, MaxTokens: r.Settings.Decoding.MaxTokens - written}
}

// echoedLabel opens the text of a model that goes on with its prompt, and does not rewrite.
var echoedLabel = regexp.MustCompile(`^(Q|A|Question|Title):`)

// Usable is the text of the tokens, or else the question itself with the reason.
func (r *Rewriter) Usable(tokens []int, q schemas.Query) schemas.Rewrite {
	text := prompt.OneLine(r.tokenizer.Decode(tokens))
	if r.Settings.Prompt.Append {
		text = strings.TrimSuffix(q.Question+" "+text, " ")
	} else if r.Settings.Prompt.Chat {
		text = prompt.Reply(q.Question, text)
	}
	if cause := cmp.Or(r.questionFault(q), r.textFault(tokens, text, q)); cause != "" {
		return schemas.Rewrite{Text: q.Question, Fallback: cause}
	}
	return schemas.Rewrite{Text: text}
}

// questionFault is why no text could replace a question, if none could.
func (r *Rewriter) questionFault(q schemas.Query) schemas.Fallback {
	copied := r.target(q.Question, q.Question)
	switch {
	case len(copied) > r.Settings.Decoding.MaxTokens,
		r.Settings.Prompt.Template != "" && !r.fitsPrompt(prompt.Dialogue{Question: q.Question}):
		return schemas.FallbackTooLong
	case slices.Contains(copied, r.tokenizer.Unknown):
		return schemas.FallbackUnknown
	}
	return ""
}

// textFault is why a text must not replace its question, if it must not.
func (r *Rewriter) textFault(tokens []int, text string, q schemas.Query) schemas.Fallback {
	decoding := r.Settings.Decoding
	switch {
	case slices.Contains(tokens, r.tokenizer.Unknown):
		return schemas.FallbackUnknown
	case len(tokens) > 0 && tokens[len(tokens)-1] != r.tokenizer.EOS: // mostly in a loop
		return schemas.FallbackUnfinished
	case text == "":
		return schemas.FallbackEmpty
	case decoding.Keep > 0 && (metrics.Kept(q.Question, text) < decoding.Keep || echoedLabel.MatchString(text)):
		return schemas.FallbackStrayed
	case decoding.Grounded && text != q.Question && !grounded(text, q):
		return schemas.FallbackUngrounded
	case decoding.Grounded && text != q.Question && altered(text, q, r.Settings.Prompt.Examples):
		return schemas.FallbackAltered
	}
	return ""
}

// inBatches calls write on the tensor thread with some questions and their prompts, and joins what it returns for each.
// The questions stay in order, since the turns of a dialogue begin alike, and the model reads that beginning once.
// If a GPU runs out of memory, write is called again for the same questions in smaller batches.
func inBatches[Written any](
	ctx context.Context, r *Rewriter, questions []schemas.Query, breadth int,
	write func(batch []schemas.Query, prompts [][]int) []Written,
) (written []Written, err error) {
	prompts := parallel.Map(questions, r.Prompt)
	length := func(prompt []int) int { return len(prompt) - r.shared() + breadth*r.Settings.Decoding.MaxTokens }
	err = r.Writing.Fit(func(tokens int) error {
		r.expect()
		for _, batch := range nn.Chunks(prompts[len(written):], length, tokens) {
			if err := ctx.Err(); err != nil {
				return err
			}
			written = append(written, write(questions[len(written):][:len(batch)], slices.Clone(batch))...)
		}
		return nil
	})
	return written, err
}
