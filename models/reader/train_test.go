package reader

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"reask/internal/metrics"
	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

func jobOf(t *testing.T, steps int, questions, validation []schemas.Question) train.Job {
	settings := schemas.DefaultReaderTraining()
	settings.Epochs, settings.Steps, settings.ValidateEvery = steps, steps, (steps+1)/2
	settings.LearningRate, settings.Dropout = 5e-3, 0
	return train.Job{Settings: settings, Seed: 1, Train: questions, Validation: validation, Out: t.TempDir()}
}

func trainFrom(t *testing.T, dir string, settings schemas.Reading, job train.Job) (steps []schemas.Step) {
	t.Helper()
	tiny.DoClean(t, func() error {
		r, err := LoadForTraining(dir, settings, torch.Reference, job.Seed)
		if err != nil {
			return err
		}
		defer r.Free()
		steps, err = r.Train(t.Context(), job)
		return err
	})
	return steps
}

// reopen answers with a saved reader and the settings that it remembers.
func reopen(t *testing.T, dir string, questions []schemas.Question) (settings schemas.Reading, answers []string) {
	t.Helper()
	settings, ready, err := Describe(dir)
	if err != nil || !ready {
		t.Fatalf("ready: %v, error: %v", ready, err)
	}
	tiny.DoClean(t, func() error {
		r, err := Load(dir, settings, torch.Reference)
		if err != nil {
			return err
		}
		defer r.Free()
		answers, err = answersOf(t.Context(), r, questions)
		return err
	})
	return settings, answers
}

func TestLearnsEveryKindOfAnswerAcrossWindows(t *testing.T) {
	eachHeads(t, func(t *testing.T, heads string, format schemas.Format) {
		steps := map[string]int{schemas.SpanHeads: 150, schemas.CoQAHeads: 250}[heads]
		job := jobOf(t, steps, quiz(format, 2000, 1), quiz(format, 50, 2))
		untrained(t, "roberta", narrow(heads), func(r *Reader) error {
			_, err := r.Train(t.Context(), job)
			return err
		})

		unseen := quiz(format, 300, 3)
		_, answers := reopen(t, job.Out, unseen)
		right, asked := map[string]int{}, map[string]int{}
		for i, q := range unseen {
			group := q.Question
			if labelOf(q.Turn).kind != spanAnswer {
				group = q.Answer
			} else if len(strings.Fields(q.Passage[:q.End])) > 15 {
				group = "beyond the first window"
			}
			if asked[group]++; answers[i] == q.Answer {
				right[group]++
			}
		}
		if want := map[string]int{schemas.SpanHeads: 4, schemas.CoQAHeads: 6}[heads]; len(asked) != want {
			t.Errorf("the questions cover only %v", asked)
		}
		for group, count := range asked {
			if t.Logf("%s: %d of %d", group, right[group], count); 10*right[group] < 9*count {
				t.Errorf("%s: want nine in ten right", group)
			}
		}
	})
}

func TestNewerTypesLearnAndAnswerOnceSaved(t *testing.T) {
	for _, family := range []string{"xlm-roberta", "electra", "deberta-v2"} {
		t.Run(family, func(t *testing.T) {
			job := jobOf(t, 250, quiz(schemas.QuAC, 2000, 1), quiz(schemas.QuAC, 50, 2))
			job.Settings.Dropout = 0.02
			untrained(t, family, narrow(schemas.SpanHeads), func(r *Reader) error {
				_, err := r.Train(t.Context(), job)
				return err
			})
			unseen, right := quiz(schemas.QuAC, 100, 3), 0
			_, answers := reopen(t, job.Out, unseen)
			for i, q := range unseen {
				if answers[i] == q.Answer {
					right++
				}
			}
			if t.Logf("%d of %d are right", right, len(unseen)); right < 90 {
				t.Error("want nine in ten")
			}
		})
	}
}

func TestASavedReaderRemembersItsHistoryAndThreshold(t *testing.T) {
	eachHeads(t, func(t *testing.T, heads string, format schemas.Format) {
		want := narrow(heads)
		want.History = 2
		// After so few steps, 0 is not the best threshold.
		job := jobOf(t, 10, quiz(format, 100, 1), quiz(format, 50, 2))
		steps := trainFrom(t, tiny.Folder(t, tiny.Spec{Type: "bert", Words: words}), want, job)

		got, answers := reopen(t, job.Out, job.Validation)
		if want.Threshold = got.Threshold; got != want || got.Threshold == 0 {
			t.Errorf("got %+v, want %+v with a tuned threshold", got, want)
		}
		f1 := 0.0
		for i, q := range job.Validation {
			f1 += 100 * metrics.ScoreTurn(q.Turn, answers[i]).F1 / float64(len(answers))
		}
		kept := steps[slices.IndexFunc(steps, func(s schemas.Step) bool { return s.Kept })]
		if !near(f1, *kept.ValidationScore) {
			t.Errorf("the saved reader scores %v, and was kept for %v", f1, *kept.ValidationScore)
		}
	})
}

func TestDropoutIsOnInTrainingAndOffInValidation(t *testing.T) {
	eachHeads(t, func(t *testing.T, heads string, format schemas.Format) {
		untrained(t, "roberta", narrow(heads), func(r *Reader) error {
			questions := quiz(format, 30, 1)
			var losses, scores, thresholds []float64
			for _, dropout := range []float64{0, 0.5} {
				training := schemas.Training{BatchTokens: 2048, Dropout: dropout}
				var step schemas.Step
				if err := (learner{r, training}).Validate(t.Context(), questions, &step); err != nil {
					return err
				}
				loss, _ := learnOnce(t, r, questions, training)
				losses = append(losses, loss)
				scores = append(scores, *step.ValidationScore)
				thresholds = append(thresholds, r.Settings.Threshold)
			}
			if losses[0] == losses[1] || scores[0] != scores[1] || thresholds[0] != thresholds[1] {
				t.Errorf("without and with dropout: losses %v, F1 %v, thresholds %v", losses, scores, thresholds)
			}
			return nil
		})
	})
}

func TestUnlabelledQuestionsTeachNothing(t *testing.T) {
	dir, labelled := tiny.Folder(t, tiny.Spec{Type: "roberta", Words: words}), quiz(schemas.Dialogues, 4, 1)
	mixed := append(slices.Clone(labelled), schemas.Question{Turn: schemas.Turn{
		Format: schemas.Dialogues, Passage: "it was red", Question: "colour", Start: -1, End: -1,
	}})
	want := trainFrom(t, dir, narrow(schemas.SpanHeads), jobOf(t, 1, labelled, labelled))[0].Loss
	if got := trainFrom(t, dir, narrow(schemas.SpanHeads), jobOf(t, 1, mixed, mixed))[0].Loss; got != want {
		t.Errorf("the loss is %v, and %v without the unlabelled question", got, want)
	}
}

func TestWeightsThatBreakInTheLastStepAreNotSaved(t *testing.T) {
	questions := quiz(schemas.QuAC, 4, 1)
	job := jobOf(t, 1, questions, questions)
	job.Settings.LearningRate = math.MaxFloat32
	untrained(t, "roberta", narrow(schemas.SpanHeads), func(r *Reader) error {
		if _, err := r.Train(t.Context(), job); err == nil || !strings.Contains(err.Error(), "diverged") {
			t.Errorf("got %v", err)
		}
		return nil
	})
	if files, _ := os.ReadDir(job.Out); len(files) > 0 {
		t.Errorf("saved %v", files)
	}
}
