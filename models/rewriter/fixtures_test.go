package rewriter

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/schemas"
)

var (
	names = []string{"Ann", "Bob", "Cy", "Dee"}
	verbs = []string{"sing", "leave", "win"}
	words = slices.Concat(names, verbs, []string{
		"Title", "Question", "Rewrite", "Q", "A", "who", "did", "they", "today",
	})
)

// brief is the default, with rewrites short enough to be quick.
func brief() schemas.Rewriting {
	settings := schemas.DefaultRewriting()
	settings.Decoding.MaxTokens = 10
	return settings
}

// open lends use the folder's rewriter.
func open(t *testing.T, dir string, settings schemas.Rewriting, use func(*Rewriter) error) {
	t.Helper()
	tiny.DoClean(t, func() error {
		r, err := Load(dir, settings, torch.Reference)
		if err != nil {
			return err
		}
		defer r.Free()
		return use(r)
	})
}

// untrained lends use a rewriter with random weights, which mostly ends its texts in time.
func untrained(t *testing.T, use func(*Rewriter) error) {
	t.Helper()
	dir := tiny.Folder(t, tiny.Spec{Type: "gpt2", Words: words, Seed: 1, Gain: 10, Noise: 0.3, Stop: 1.6})
	open(t, dir, brief(), use)
}

// prompting is a rewriter whose weights are gone, which can still lay out prompts.
func prompting(t *testing.T) (r *Rewriter) {
	t.Helper()
	untrained(t, func(loaded *Rewriter) error { r = loaded; return nil })
	return r
}

// followUps makes questions whose "they" is the name in the last answer. Their
// prompts and their rewrites come in two lengths each.
func followUps(count int, seed uint64) []schemas.Question {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	questions := make([]schemas.Question, count)
	for i := range questions {
		name, rest := pick(names...), pick(verbs...)+pick("", " today")
		questions[i] = schemas.Question{
			Turn:    schemas.Turn{ID: fmt.Sprint(i), Question: "did they " + rest, Rewrite: "did " + name + " " + rest},
			History: []schemas.Exchange{{Question: "who", Answer: name}},
		}
	}
	return questions
}
