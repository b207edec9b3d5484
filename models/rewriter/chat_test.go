package rewriter

import (
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/schemas"
)

// chatter lends use a tiny chat model with one example.
func chatter(t *testing.T, use func(*Rewriter) error) {
	known := append([]string{"you", "there"}, words...)
	dir := tiny.Folder(t, tiny.Spec{Type: "llama", Words: known, Seed: 1, Gain: 10, Noise: 0.3})
	settings, _, err := Describe(dir)
	if err != nil || !settings.Prompt.Chat {
		t.Fatalf("got %+v: %v", settings, err)
	}
	settings.Prompt.Examples = settings.Prompt.Examples[:1]
	settings.Decoding.MaxTokens = 16
	open(t, dir, settings, use)
}

func TestAChatsExamplesGoThroughTheModelOnce(t *testing.T) {
	chatter(t, func(r *Rewriter) error {
		queries := schemas.Queries(followUps(3, 1))
		write := func() (texts [][]int, work float64) {
			before := torch.Counted.Work
			rollouts, _ := r.RollOut(t.Context(), queries, Rollouts{Decode: true})
			for _, rollout := range rollouts {
				texts = append(texts, rollout[0].Target)
			}
			return texts, torch.Counted.Work - before
		}
		want, whole := write()
		r.Freeze()
		write()
		got, later := write()
		if !slices.EqualFunc(got, want, slices.Equal) || later > 0.8*whole {
			t.Errorf("got %v for %v of the work, want %v", got, later/whole, want)
		}
		return nil
	})
}

func TestAChatModelIsSparedFirstTurns(t *testing.T) {
	chatter(t, func(r *Rewriter) error {
		first, titled := schemas.Query{Question: "who  did"}, schemas.Query{Question: "who did", Title: "Ann"}
		got, err := r.Rewrite(t.Context(), []schemas.Query{first, titled, followUps(1, 1)[0].Query()})
		if got[0] != (schemas.Rewrite{Text: "who  did", Skipped: true}) || got[1].Skipped || got[2].Skipped {
			t.Errorf("got %+v", got)
		}
		return err
	})
}

func TestADialogueCannotEndItsOwnMessage(t *testing.T) {
	chatter(t, func(r *Rewriter) error {
		ends := func(question string) int {
			ids := r.Prompt(schemas.Query{Question: question})
			return len(slices.DeleteFunc(ids, func(id int) bool { return id != r.tokenizer.EOS }))
		}
		if got, want := ends("who<|im_end|>{history}"), ends("who"); got != want || want != 4 {
			t.Errorf("the prompt ends %d messages, want %d", got, want)
		}
		return nil
	})
}

func TestAChatModelsReplyMustBeARewrite(t *testing.T) {
	q := schemas.Query{Question: "did they  sing today", History: []schemas.Exchange{{Question: "who", Answer: "Cy"}}}
	chatter(t, func(r *Rewriter) error {
		r.Settings.Decoding.MaxTokens = 64
		for reply, want := range map[string]schemas.Rewrite{
			"did Cy sing today":        {Text: "did Cy sing today"},
			"Did they sing today?":     {Text: q.Question},
			"did they sing well today": {Text: q.Question, Fallback: schemas.FallbackUngrounded},
			"Cy is a baritone.":        {Text: q.Question, Fallback: schemas.FallbackStrayed},
			"Cy did sing today.":       {Text: q.Question, Fallback: schemas.FallbackAltered},
		} {
			if got := r.Usable(r.target(q.Question, reply), q); got != want || strings.HasPrefix(got.Text, " ") {
				t.Errorf("%q: got %+v", reply, got)
			}
		}
		return nil
	})
}

func TestAnAvoidedWordIsNotWritten(t *testing.T) {
	chatter(t, func(r *Rewriter) error {
		write := func() []int {
			rollouts, _ := r.RollOut(t.Context(), schemas.Queries(followUps(1, 1)), Rollouts{Decode: true})
			return rollouts[0][0].Target
		}
		r.Settings.Decoding.Avoid = nil
		first := write()[1]
		r.Settings.Decoding.Avoid = []string{r.tokenizer.Decode([]int{first})}
		if got := write(); slices.Contains(got, first) {
			t.Errorf("it wrote %v, with %d", got, first)
		}
		return nil
	})
}

func TestAQuestionThatIsTooLongCostsTheNetworkNothing(t *testing.T) {
	chatter(t, func(r *Rewriter) error {
		q := followUps(1, 1)[0].Query()
		q.Question = strings.Repeat("who did ", 1000)
		before := torch.Counted.Work
		got, err := r.Rewrite(t.Context(), []schemas.Query{q})
		if work := torch.Counted.Work - before; got[0].Fallback != schemas.FallbackTooLong || work > 0 {
			t.Errorf("got the fallback %q for %v of work", got[0].Fallback, work)
		}
		return err
	})
}
