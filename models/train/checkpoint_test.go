package train_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// interrupted is a regression with a state of its own, which cancels its context in a step or a validation.
type interrupted struct {
	*regression
	scale  float64
	calls  int // of Learn and Validate, until the one that cancels
	cancel func()
}

func (l *interrupted) State() any { return &l.scale }

func (l *interrupted) call(ctx context.Context) error {
	if l.calls--; l.calls == 0 {
		l.cancel()
	}
	return ctx.Err()
}

func (l *interrupted) Learn(
	ctx context.Context, batch []schemas.Question, step *schemas.Step, update train.Update,
) error {
	if err := l.call(ctx); err != nil {
		return err
	}
	l.scale *= 0.9
	l.spoil = func(_ int, loss *torch.Tensor) *torch.Tensor { return loss.Scale(l.scale) }
	return l.regression.Learn(ctx, batch, step, update)
}

func (l *interrupted) Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error {
	return errors.Join(l.regression.Validate(ctx, questions, step), l.call(ctx))
}

// attempt trains from scratch or from the checkpoint, with a model folder of its own.
func attempt(t *testing.T, checkpoint string, calls int) (steps []schemas.Step, best float64, learnt int, err error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l, job := &interrupted{newRegression(t, ""), 1, calls, cancel}, newJob(t)
	l.dropout, job.Train, job.Checkpoint, job.Every = 0.3, numbered(3, 9, 4, 7, 1, 8, 5, 6, 2), checkpoint, time.Hour
	job.Settings.Clip, job.Settings.ValidateEvery, job.Settings.Decay = 100, 2, "linear"
	err = torch.Do(func() error {
		steps, err = train.Run(ctx, job, l.Weights, l)
		return err
	})
	if err == nil {
		best = newRegression(t, job.Out).value(t)
	}
	return steps, best, len(l.batches), err
}

func TestTrainingThatIsInterruptedAnywhereGoesOnAsIfItHadNotBeen(t *testing.T) {
	want, wantBest, _, err := attempt(t, "", -1)
	if err != nil || len(want) != 10 || !want[3].Kept {
		t.Fatalf("%+v, %v", want, err)
	}
	for calls := 1; calls <= 15; calls++ { // ten steps and five validations
		checkpoint := filepath.Join(t.TempDir(), "checkpoint")
		_, _, before, err := attempt(t, checkpoint, calls)
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("call %d: %v", calls, err)
		}
		got, best, after, err := attempt(t, checkpoint, -1)
		if err != nil || !reflect.DeepEqual(got, want) || best != wantBest || before+after != len(want) {
			t.Errorf("call %d: %d and %d steps kept %v, want %v (%v):\n%+v",
				calls, before, after, best, wantBest, err, got)
		}
	}
}

func TestADamagedCheckpointIsRefusedOnce(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":   func([]byte) []byte { return nil },
		"cut":     func(b []byte) []byte { return b[:len(b)-1000] },
		"garbled": func(b []byte) []byte { b[len(b)/2]++; return b },
	} {
		checkpoint := filepath.Join(t.TempDir(), "checkpoint")
		_, _, _, _ = attempt(t, checkpoint, 8)
		whole, err := os.ReadFile(checkpoint)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(checkpoint, damage(whole), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, _, err = attempt(t, checkpoint, -1)
		if err == nil || !strings.Contains(err.Error(), checkpoint+" was damaged") {
			t.Errorf("%s: %v", name, err)
		}
		if _, _, learnt, err := attempt(t, checkpoint, -1); err != nil || learnt != 10 {
			t.Errorf("%s: the next attempt took %d steps: %v", name, learnt, err)
		}
	}
}

func TestAStartThatCompetesIsKeptOnlyIfEveryCheckpointIsWorse(t *testing.T) {
	// The weight starts at 0, and every step adds a quarter.
	for target, want := range map[int]float64{-1: 0, 1: 1} {
		checkpoint := filepath.Join(t.TempDir(), "checkpoint")
		attempt := func(calls int) (steps []schemas.Step, out string, err error) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			l, job := &interrupted{newRegression(t, ""), 1, calls, cancel}, newJob(t)
			job.Validation, job.StartCompetes, job.Checkpoint, job.Every = numbered(target), true, checkpoint, time.Hour
			err = torch.Do(func() error {
				steps, err = train.Run(ctx, job, l.Weights, l)
				return err
			})
			return steps, job.Out, err
		}
		if _, _, err := attempt(4); !errors.Is(err, context.Canceled) { // in the second step
			t.Fatal(err)
		}
		steps, out, err := attempt(-1)
		if err != nil {
			t.Fatal(err)
		}
		kept := slices.ContainsFunc(steps, func(step schemas.Step) bool { return step.Kept })
		if got := newRegression(t, out).value(t); math.Abs(got-want) > 0.01 || kept != (want != 0) {
			t.Errorf("towards %d, the saved weight is %v, and a step is kept: %v", target, got, kept)
		}
	}
}
