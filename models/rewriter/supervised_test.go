package rewriter

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// near allows for fp32 sums taken in another order.
func near(a, b float64) bool { return math.Abs(a-b) <= 1e-4*(1+math.Abs(b)) }

func jobOf(t *testing.T, steps int, questions, validation []schemas.Question) train.Job {
	settings := schemas.DefaultRewriterTraining(schemas.MethodSupervised)
	settings.Epochs, settings.Steps, settings.ValidateEvery = steps, steps, (steps+1)/2
	settings.LearningRate, settings.Dropout = 1e-2, 0
	return train.Job{Settings: settings, Seed: 1, Train: questions, Validation: validation, Out: t.TempDir()}
}

func TestLearnsToRewriteAndToStopAndRemembersItsSettings(t *testing.T) {
	want := schemas.Rewriting{
		Prompt:   schemas.Prompt{History: 1, MaxTokens: 40},
		Decoding: schemas.Decoding{Beams: 3, MinTokens: 2, MaxTokens: 12, RepetitionPenalty: 1},
	}
	job := jobOf(t, 120, followUps(500, 1), followUps(20, 2))
	open(t, tiny.Folder(t, tiny.Spec{Type: "gpt2", Words: words, Gain: 3}), want, func(r *Rewriter) error {
		_, err := r.Train(t.Context(), job)
		return err
	})

	settings, positions, err := Describe(job.Out)
	if !reflect.DeepEqual(settings, want) || positions != 256 || err != nil {
		t.Fatalf("got %+v, %d positions, %v; want %+v", settings, positions, err, want)
	}
	questions := followUps(40, 3)
	for _, settings.Decoding.Beams = range []int{1, 3} {
		open(t, job.Out, settings, func(r *Rewriter) error {
			rewrites, err := r.Rewrite(t.Context(), schemas.Queries(questions))
			for i, got := range rewrites { // one that did not stop would run on to 12 tokens
				if got.Text != questions[i].Rewrite {
					t.Errorf("%d beams: got %+v, want %+v", settings.Decoding.Beams, got, questions[i].Rewrite)
				}
			}
			return err
		})
	}
}

func TestAPromptThatOverflowsKeepsItsTargetAndAFiniteLoss(t *testing.T) {
	huge := strings.Repeat("sing 🎉 ", 500)
	questions := slices.Repeat(followUps(1, 1), 4)
	questions[0].Question, questions[1].Title = huge, huge
	questions[2].History = []schemas.Exchange{{Question: "who", Answer: huge}}
	questions[3].History = slices.Repeat(questions[3].History, 500)
	untrained(t, func(r *Rewriter) error {
		job := jobOf(t, 1, questions, questions)
		examples, _ := supervised{r, job.Settings}.examples(questions)
		want := append(r.tokenizer.IDs(" "+questions[0].Rewrite), r.tokenizer.EOS)
		for _, e := range examples {
			if len(e.Prompt) > r.Settings.Prompt.MaxTokens || !slices.Equal(e.Target, want) {
				t.Errorf("a prompt of %d tokens has the target %v, want %v", len(e.Prompt), e.Target, want)
			}
		}
		steps, err := r.Train(t.Context(), job)
		if err == nil && !(steps[0].Loss > 0 && steps[0].Loss < 20) {
			t.Errorf("the loss is %v", steps[0].Loss)
		}
		return err
	})
}

func TestATargetThatIsCutDoesNotTeachToStop(t *testing.T) {
	r, questions := prompting(t), followUps(1, 1)
	questions[0].Rewrite = strings.Repeat(" sing", 300)
	examples, tokens := supervised{r, schemas.DefaultReaderTraining()}.examples(questions)
	if got := examples[0].Target; tokens != 10 || !slices.Equal(got, slices.Repeat(r.tokenizer.IDs(" sing"), 10)) {
		t.Errorf("got %v, counted as %v", got, tokens)
	}
}

// plainLoss is the mean over all target tokens, each predicted in a pass of its own.
func plainLoss(r *Rewriter, questions []schemas.Question) float64 {
	sum, count := 0.0, 0.0
	for _, q := range questions {
		seen := r.Prompt(q.Query())
		for _, token := range append(r.tokenizer.IDs(" "+q.Rewrite), r.tokenizer.EOS) {
			torch.Scope(func() {
				state, _ := r.Model.States([]decode.Example{{Prompt: seen, Target: []int{0}}}, 0)
				sum -= float64(r.Model.Logits(state).LogSoftmax().Floats()[token])
			})
			seen, count = append(seen, token), count+1
		}
	}
	return sum / count
}

func TestLossIsTheMeanOverTargetTokensWithDropoutOffInValidation(t *testing.T) {
	questions := followUps(8, 1)
	for _, c := range []struct {
		tokens  int
		dropout float64
	}{{1, 0}, {2048, 0}, {2048, 0.5}} {
		// The question without a rewrite is to be skipped.
		mixed := append(slices.Clone(questions), schemas.Question{Turn: schemas.Turn{Question: "who", Rewrite: " "}})
		job := jobOf(t, 1, mixed, mixed)
		job.Settings.BatchTokens, job.Settings.Dropout = c.tokens, c.dropout
		untrained(t, func(r *Rewriter) error {
			before := plainLoss(r, questions)
			steps, err := r.Train(t.Context(), job)
			if err != nil {
				return err
			}
			if near(steps[0].Loss, before) != (c.dropout == 0) {
				t.Errorf("%+v: the training loss is %v, and a plain loop's %v", c, steps[0].Loss, before)
			}
			if got, want := *steps[0].ValidationLoss, plainLoss(r, questions); !near(got, want) {
				t.Errorf("%+v: the validation loss is %v, want %v", c, got, want)
			}
			return nil
		})
	}
}

func TestAnAppendingRewriterLearnsWhatToAddAndLeavesTheQuestionWhole(t *testing.T) {
	labelled := func(count int, seed uint64) []schemas.Question {
		questions := followUps(count, seed)
		for i, q := range questions {
			questions[i].Rewrite = q.Question + " " + q.History[0].Answer
			questions[i].History[0].Answer += " sing Ann" // past AnswerWords
			if i%3 == 0 {
				questions[i].History = nil
				questions[i].Rewrite = q.Question
			}
		}
		return questions
	}
	settings := Appending(schemas.DefaultRewriting())
	settings.Prompt.AnswerWords = 1
	job := jobOf(t, 120, labelled(500, 1), labelled(20, 2))
	open(t, tiny.Folder(t, tiny.Spec{Type: "gpt2", Words: words, Gain: 3}), settings, func(r *Rewriter) error {
		if _, err := r.Train(t.Context(), job); err != nil {
			return err
		}
		questions := labelled(30, 3)
		rewrites, err := r.Rewrite(t.Context(), schemas.Queries(questions))
		for i, got := range rewrites {
			if got != (schemas.Rewrite{Text: questions[i].Rewrite}) {
				t.Errorf("got %+v, want %q", got, questions[i].Rewrite)
			}
		}
		if prompt := r.tokenizer.Decode(r.Prompt(questions[1].Query())); strings.Contains(prompt, "sing Ann") {
			t.Errorf("the answer is whole in %q", prompt)
		}
		long := schemas.Query{Question: strings.Repeat("did  they ", 20)} // more than it could write
		if got := r.Usable(r.target("", "Bob"), long); got.Text != long.Question+" Bob" {
			t.Errorf("got %+v", got)
		}
		return err
	})
}
