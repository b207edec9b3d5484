package rewriter

import (
	"context"
	"math"
	"slices"
	"strings"

	"reask/internal/parallel"
	"reask/models/nn/decode"
	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// BM25 counts a word as often as a query has it, so copies are weights. These
// were chosen on held-out training conversations of TopiOCQA.
const (
	questionCopies = 2
	certainCopies  = 3 // of a guess; any other has that times the root of its share
)

// guess is Rewrite for a model that is to hedge between several subjects.
func (r *Rewriter) guess(ctx context.Context, questions []schemas.Query) ([]schemas.Rewrite, error) {
	k := r.Settings.Decoding.Guesses
	guesses, err := inBatches(ctx, r, questions, k, func(batch []schemas.Query, prompts [][]int) [][]decode.Guess {
		return decode.Guesses(r.Model, prompts, k, r.strictLimits(batch, 0))
	})
	if err != nil {
		return nil, err
	}
	rewrites := make([]schemas.Rewrite, len(questions))
	parallel.Each(len(questions), func(i int) {
		rewrites[i] = r.Usable(guesses[i][0].Tokens, questions[i])
		if rewrites[i].Fallback == "" {
			rewrites[i].Text = r.weighted(questions[i].Question, guesses[i])
		}
	})
	return rewrites, nil
}

// weighted writes the question and the guesses, each as often as it should count.
// Guesses that differ only in letter case count as one guess.
func (r *Rewriter) weighted(question string, guesses []decode.Guess) string {
	var texts []string
	chances := map[string]float64{}
	total := 0.0
	for _, guess := range guesses {
		text := prompt.OneLine(r.tokenizer.Decode(guess.Tokens))
		if _, seen := chances[strings.ToLower(text)]; !seen && text != "" {
			texts = append(texts, text)
		}
		chances[strings.ToLower(text)] += guess.Chance
		total += guess.Chance
	}
	var added []string
	for _, text := range texts {
		copies := math.Round(certainCopies * math.Sqrt(chances[strings.ToLower(text)]/total))
		added = append(added, slices.Repeat([]string{text}, int(copies))...)
	}
	if len(added) == 0 {
		return question
	}
	return strings.Join(append(slices.Repeat([]string{question}, questionCopies), added...), " ")
}
