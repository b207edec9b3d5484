package reward_test

import (
	"context"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/internal/metrics"
	"reask/models/metric"
	"reask/models/modeltest/tiny"
	"reask/models/reader"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/schemas"
)

var words = strings.Fields("who what where red green blue cat dog owl ran sat slept first last")

// withReader lends use a reader with random weights that sees two earlier turns. It
// runs on the tensor thread, where t.Fatal must not be called.
func withReader(t *testing.T, use func(*reader.Reader) error) {
	t.Helper()
	dir, settings := tiny.Folder(t, tiny.Spec{Type: "roberta", Words: words, Gain: 10}), schemas.DefaultReading()
	settings.History, settings.Threshold = 2, 1e6
	err := torch.Do(func() error {
		r, err := reader.LoadForTraining(dir, settings, torch.Reference, 1)
		if err != nil {
			return err
		}
		defer r.Free()
		return use(r)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func attempts() (all []reward.Attempt) {
	var dialogue schemas.Dialogue
	for _, answer := range []string{"red cat", "dog sat", "blue owl slept"} {
		dialogue = append(dialogue, schemas.Turn{
			ID: answer, Format: schemas.CoQA, Passage: "red cat ran green dog sat blue owl slept",
			Question: "what", Answer: answer, References: []string{answer},
		})
	}
	for _, q := range schemas.Questions(dialogue) {
		for _, rewrite := range []string{"what", "who ran", "where blue owl sat", "who ran", ""} {
			all = append(all, reward.Attempt{Of: q, Rewrite: schemas.Rewrite{Text: rewrite}})
		}
	}
	return all
}

// alike allows for the rounding of another batch in the probability, which is given apart.
func alike(got, want reward.Outcome, probability float64) bool {
	return got.Output.Text == want.Output.Text && got.Score == want.Score &&
		got.Counted && math.Abs(got.Dense/probability-1) < 1e-3
}

func TestARewardDependsOnTheTurnAndTheRewriteAlone(t *testing.T) {
	withReader(t, func(r *reader.Reader) error {
		judge, given := reward.Of(r, metric.F1{}), attempts()
		forwards, err := judge(t.Context(), given)
		if err != nil {
			return err
		}
		slices.Reverse(given)
		backwards, err := judge(t.Context(), given)
		if err != nil {
			return err
		}
		slices.Reverse(given)
		slices.Reverse(backwards)
		same := func(a, b reward.Outcome) bool { return alike(a, b, b.Dense) }
		if !slices.EqualFunc(forwards, backwards, same) {
			t.Errorf("in order: %v\nreversed: %v", forwards, backwards)
		}
		if !reflect.DeepEqual(given, attempts()) {
			t.Errorf("judging changed the questions or their history: %+v", given)
		}

		for i, attempt := range attempts() {
			attempt.Of.Question = attempt.Rewrite.Text
			alone, probability, err := r.ConsumeWithReward(t.Context(),
				[]schemas.Query{attempt.Of.Query()}, []schemas.Turn{attempt.Of.Turn})
			if err != nil {
				return err
			}
			want := reward.Outcome{Output: alone[0], Score: metrics.ScoreTurn(attempt.Of.Turn, alone[0].Text).F1}
			if !alike(forwards[i], want, probability[0]) {
				t.Errorf("attempt %d: got %+v, want %+v", i, forwards[i], want)
			}
		}
		differs := func(o reward.Outcome) bool { return o.Output.Text != forwards[0].Output.Text }
		if !slices.ContainsFunc(forwards[:5], differs) {
			t.Error("this reader answers all rewrites alike, and so shows nothing")
		}
		return nil
	})
}

// counting notes how many questions its reader is asked.
type counting struct {
	*reader.Reader
	asked int
}

func (c *counting) ConsumeWithReward(
	ctx context.Context, questions []schemas.Query, gold []schemas.Turn,
) ([]schemas.Output, []float64, error) {
	c.asked += len(questions)
	return c.Reader.ConsumeWithReward(ctx, questions, gold)
}

func TestARepeatedRewriteIsReadOnce(t *testing.T) {
	withReader(t, func(r *reader.Reader) error {
		counted := &counting{Reader: r}
		outcomes, err := reward.Of(counted, metric.F1{})(t.Context(), attempts())
		if len(outcomes) != 15 || counted.asked != 12 { // 3 turns with 5 rewrites, 4 of them distinct
			t.Errorf("%d outcomes from %d questions", len(outcomes), counted.asked)
		}
		return err
	})
}

func TestRewardAndTestShareOneDecoderAndOneMetric(t *testing.T) {
	answer := "first " + strings.Repeat("red cat ", 19) + "last" // 40 tokens
	dialogue := schemas.Dialogue{{
		ID: "1", Format: schemas.QuAC, Passage: "owl " + answer + " dog", Question: "what",
		Answer: answer, Start: 4, End: 4 + len(answer), References: []string{answer, strings.Repeat("red cat ", 10)},
	}}
	questions := schemas.Questions(dialogue)
	job := train.Job{
		Settings: schemas.DefaultReaderTraining(), Train: questions, Validation: questions, Out: t.TempDir(),
	}
	job.Settings.Epochs, job.Settings.ValidateEvery, job.Settings.LearningRate, job.Settings.Dropout = 20, 20, 1e-2, 0
	withReader(t, func(r *reader.Reader) error {
		if _, err := r.Train(t.Context(), job); err != nil {
			return err
		}
		attempts := []reward.Attempt{{Of: questions[0], Rewrite: schemas.Rewrite{Text: "what"}}}
		outcomes, err := reward.Of(r, metric.F1{})(t.Context(), attempts)
		if err != nil {
			return err
		}
		tested, err := r.Consume(t.Context(), schemas.Queries(questions))
		if err != nil {
			return err
		}
		// Leaving each reference out in turn gives (1 + 2/3) / 2; the first alone would give 1.
		got := outcomes[0]
		official := metrics.Score([]schemas.Dialogue{dialogue}, map[string]string{"1": tested[0].Text}).F1
		if got.Output.Text != answer || tested[0].Text != answer || 100*got.Score != official || int(official) != 83 {
			t.Errorf("the reward is %+v, and the test scores %v for %q", got, official, tested[0].Text)
		}
		return nil
	})
}

func TestTheOriginalWinsTiesUnlessThePapersRuleIsSet(t *testing.T) {
	// Two answers whose F1 is a third, but for rounding.
	const reference = "b c d e f"
	third, alsoThird := metrics.F1("b c x x x x x", reference), metrics.F1("b", reference)
	low, high := 100*min(third, alsoThird), 100*max(third, alsoThird)
	if low == high {
		t.Fatal("the two scores round alike, and so show nothing")
	}
	for _, c := range []struct {
		scores      []float64 // the original's first
		ours, paper int
	}{
		{[]float64{0, 0, 0}, 0, 1},
		{[]float64{50, 20, 50}, 0, 2},
		{[]float64{90, 20, 50}, 0, 2},
		{[]float64{50, 20, 80, 80}, 2, 2},
		{[]float64{low, low, high}, 0, 1},
	} {
		var candidates []schemas.Candidate
		for sample, f1 := range c.scores {
			candidates = append(candidates, schemas.Candidate{Sample: sample, Score: f1})
		}
		ours := reward.Best(candidates, schemas.OriginalWinsTies, schemas.ScoreSignal)
		paper := reward.Best(candidates, schemas.FirstSample, schemas.ScoreSignal)
		if ours.Sample != c.ours || paper.Sample != c.paper {
			t.Errorf("%v: got %d and %d, want %d and %d", c.scores, ours.Sample, paper.Sample, c.ours, c.paper)
		}
	}
}

func TestTheProbabilityBreaksTiesInF1(t *testing.T) {
	candidates := []schemas.Candidate{
		{Sample: 0, Dense: 1}, {Sample: 1, Dense: 20}, {Sample: 2, Dense: 5},
	}
	if best := reward.Best(candidates, schemas.OriginalWinsTies, schemas.ProbabilitySignal); best.Sample != 1 {
		t.Errorf("sample %d wins", best.Sample)
	}
}

func TestRewardsFollowTheSignal(t *testing.T) {
	withReader(t, func(r *reader.Reader) error {
		counted := &counting{Reader: r}
		judge := reward.Of(counted, metric.F1{})
		var step schemas.Step
		scores, err := judge.Rewards(t.Context(), attempts(), schemas.NoSignal, &step)
		if err != nil || slices.Max(scores) != 0 || counted.asked > 0 || step.Reward != nil || *step.CopyRate != 20 {
			t.Errorf("no signal pays %v (%v), after %d questions", scores, err, counted.asked)
		}
		outcomes, _ := judge(t.Context(), attempts())
		sparse, _ := judge.Rewards(t.Context(), attempts(), schemas.ScoreSignal, &step)
		dense, err := judge.Rewards(t.Context(), attempts(), schemas.ProbabilitySignal, &step)
		for i, outcome := range outcomes {
			if sparse[i] != outcome.Score || dense[i] != outcome.Dense || dense[i] <= 0 {
				t.Errorf("%+v is paid %v and %v", outcome, sparse[i], dense[i])
			}
		}
		return err
	})
}

func TestAFallbackEarnsNothingAndCannotWin(t *testing.T) {
	withReader(t, func(r *reader.Reader) error {
		copied := attempts()[0]
		failed := copied
		failed.Rewrite.Fallback = schemas.FallbackUnfinished
		var step schemas.Step
		attempts := []reward.Attempt{copied, failed}
		scores, err := reward.Of(r, metric.F1{}).Rewards(t.Context(), attempts, schemas.ProbabilitySignal, &step)
		if err != nil {
			return err
		}
		if scores[0] <= 0 || scores[1] != 0 || *step.CopyRate != 50 || *step.FallbackRate != 50 {
			t.Errorf("a copy and a fallback earn %v, as %v%% copies and %v%% fallbacks",
				scores, *step.CopyRate, *step.FallbackRate)
		}
		return nil
	})
	candidates := []schemas.Candidate{{Sample: 0}, {Sample: 1, Fallback: schemas.FallbackEmpty}, {Sample: 2}}
	for count, want := range map[int]int{2: 0, 3: 2} {
		if best := reward.Best(candidates[:count], schemas.FirstSample, schemas.ScoreSignal); best.Sample != want {
			t.Errorf("of %d candidates, sample %d wins", count, best.Sample)
		}
	}
}
