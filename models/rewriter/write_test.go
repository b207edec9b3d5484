package rewriter

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"reask/internal/seeded"
	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/torch"
	"reask/schemas"
)

func TestCandidatesDependOnlyOnSeedTurnAndNumber(t *testing.T) {
	untrained(t, func(r *Rewriter) error {
		sample := func(questions []schemas.Question, count int, seed uint64) [][]schemas.Rewrite {
			sampling := schemas.DefaultSampling()
			sampling.Candidates = count
			candidates, err := r.Sample(t.Context(), schemas.Queries(questions), sampling, seed)
			if err != nil {
				torch.Failf("%w", err)
			}
			return candidates
		}
		questions := followUps(6, 1)
		together := sample(questions, 5, 1)
		for i := range questions {
			if alone := sample(questions[i:i+1], 3, 1)[0]; !slices.Equal(alone, together[i][:3]) {
				t.Errorf("question %d: %+v alone, and %+v among others", i, alone, together[i])
			}
		}
		renamed := questions[0]
		renamed.ID = "other"
		for name, other := range map[string]schemas.Rewrite{
			"seed":   sample(questions[:1], 1, 2)[0][0],
			"turn":   sample([]schemas.Question{renamed}, 1, 1)[0][0],
			"number": together[0][1],
		} {
			if other == together[0][0] {
				t.Errorf("another %s gives the same candidate, %+v", name, other)
			}
		}
		return nil
	})
}

func TestARewriteIsTheSameInABatchAsAlone(t *testing.T) {
	untrained(t, func(r *Rewriter) error {
		questions := followUps(5, 1)
		questions[2].Title = "Ann did sing today"
		for _, r.Settings.Decoding.Beams = range []int{1, 3} {
			together, err := r.Rewrite(t.Context(), schemas.Queries(questions))
			if err != nil {
				return err
			}
			changed := func(rewrite schemas.Rewrite) bool { return !strings.HasPrefix(rewrite.Text, "did they") }
			if !slices.ContainsFunc(together, changed) {
				t.Errorf("%d beams rewrite nothing: %+v", r.Settings.Decoding.Beams, together)
			}
			for i := range questions {
				alone, err := r.Rewrite(t.Context(), schemas.Queries(questions[i:i+1]))
				if err != nil || alone[0] != together[i] {
					t.Errorf("%d beams: %+v alone (%v), and %+v among others",
						r.Settings.Decoding.Beams, alone, err, together[i])
				}
			}
		}
		return nil
	})
}

func TestRollOutsIgnoreTheDecodingSettings(t *testing.T) {
	untrained(t, func(r *Rewriter) error {
		questions := followUps(6, 1)
		stream := func(q schemas.Query, _ int) *rand.Rand { return seeded.Stream(1, q.ID) }
		want, err := r.RollOut(t.Context(), schemas.Queries(questions), Rollouts{
			Samples: 1, Temperature: 1, Streams: stream,
		})
		if err != nil {
			return err
		}
		r.Settings.Decoding.MinTokens, r.Settings.Decoding.RepetitionPenalty = 9, 50
		got, err := r.RollOut(t.Context(), schemas.Queries(questions), Rollouts{
			Samples: 1, Temperature: 1, Streams: stream,
		})
		for i, e := range slices.Concat(got...) {
			if !slices.Equal(e.Prompt, r.Prompt(questions[i].Query())) || !slices.Equal(e.Target, want[i][0].Target) {
				t.Errorf("question %d: got %v, want %v", i, e, want[i])
			}
		}
		return err
	})
}

func TestTheQuestionStandsInForAnUnusableRewrite(t *testing.T) {
	r := prompting(t)
	long := strings.Repeat("sing ", r.Settings.Decoding.MaxTokens)
	for _, c := range []struct {
		question, written string
		want              schemas.Rewrite
	}{
		{"who", " did\nAnn  win ", schemas.Rewrite{Text: "did Ann win"}},
		{"who", "who", schemas.Rewrite{Text: "who"}},
		{"who", " \n", schemas.Rewrite{Text: "who", Fallback: schemas.FallbackEmpty}},
		{long, "sing", schemas.Rewrite{Text: long, Fallback: schemas.FallbackTooLong}},
	} {
		tokens := append(r.tokenizer.IDs(c.written), r.tokenizer.EOS)
		if got := r.Usable(tokens, schemas.Query{Question: c.question}); got != c.want {
			t.Errorf("%+v for %+v: got %+v, want %+v", c.written, c.question, got, c.want)
		}
	}
	got := r.Usable(r.tokenizer.IDs(" did Ann did Ann"), schemas.Query{Question: "who"})
	if got != (schemas.Rewrite{Text: "who", Fallback: schemas.FallbackUnfinished}) {
		t.Errorf("a text without its end gives %+v", got)
	}
}

func TestLoadRefusesSettingsThatDoNotFit(t *testing.T) {
	dir := tiny.Folder(t, tiny.Spec{Type: "gpt2"})
	long, contrary := brief(), brief()
	long.Prompt.MaxTokens, contrary.Decoding.MinTokens = 247, 10
	for settings, want := range map[*schemas.Rewriting]string{&long: "add up to 257", &contrary: "min_tokens"} {
		err := torch.Do(func() error { _, err := Load(dir, *settings, torch.Reference); return err })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheValueHeadStartsAtZeroAndIsSaved(t *testing.T) {
	dir, out := tiny.Folder(t, tiny.Spec{Type: "gpt2"}), t.TempDir()
	for want, from := range []string{dir, out} {
		tiny.DoClean(t, func() error {
			r, err := Parts{Value: true}.Load(from, brief(), torch.Reference)
			if err != nil {
				return err
			}
			defer r.Free()
			if got := r.Value.Weight.Value.Floats(); !slices.Equal(got, slices.Repeat([]float32{float32(want)}, 32)) {
				t.Errorf("got %v, want all %d", got, want)
			}
			r.Value.Weight.Value.Fill(1)
			return r.Save(out)
		})
	}
}

func TestGuessesAreRepeatedByTheRootOfTheirShare(t *testing.T) {
	r := prompting(t)
	guess := func(text string, chance float64) decode.Guess {
		return decode.Guess{Tokens: r.target("", text), Chance: chance}
	}
	// The shares are 0.72, 0.26, 0.01 and 0.01, whose roots times 3 are 2.55, 1.53, 0.3 and 0.3.
	guesses := []decode.Guess{
		guess("Ann", .3), guess("Bob", .13), guess("ann", .06), guess("", .005), guess("Cy", .005),
	}
	if got, want := r.weighted("who?", guesses), "who? who? Ann Ann Ann Bob Bob"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := r.weighted("who?", []decode.Guess{guess("", .99), guess("Ann", .01)}); got != "who?" {
		t.Errorf("a clear question became %q", got)
	}
}
