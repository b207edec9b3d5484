package train_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// regression is the smallest network there is: one weight, from zero, which
// learns the mean of the questions' numbers.
type regression struct {
	*nn.Weights
	weight  *nn.Parameter
	dropout float64
	spoil   func(step int, loss *torch.Tensor) *torch.Tensor // may be nil
	batches [][]int
}

func newRegression(t *testing.T, dir string) *regression {
	r := &regression{}
	tiny.Do(t, func() {
		r.Weights = nn.Load(dir, torch.Reference, func(w *nn.Weights) {
			w.Initialising(0, func() { r.weight = w.Take("weight", nn.Zero, 1) })
		})
	})
	t.Cleanup(func() { tiny.Do(t, r.Free) })
	return r
}

func (r *regression) value(t *testing.T) (value float64) {
	tiny.Do(t, func() { value = r.weight.Value.Item() })
	return value
}

func (r *regression) loss(questions []schemas.Question, dropout float64) *torch.Tensor {
	var targets []float32
	for _, q := range questions {
		targets = append(targets, float32(q.Number))
	}
	miss := r.weight.Value.Sub(torch.CPU.Floats(targets)).Dropout(dropout)
	return miss.Dot(miss).Scale(1 / float64(len(questions)))
}

func (r *regression) Learn(_ context.Context, batch []schemas.Question, step *schemas.Step, update train.Update) error {
	var numbers []int
	for _, q := range batch {
		numbers = append(numbers, q.Number)
	}
	r.batches = append(r.batches, numbers)
	loss := func(part []schemas.Question) *torch.Tensor {
		if r.spoil != nil {
			return r.spoil(step.Step, r.loss(part, r.dropout))
		}
		return r.loss(part, r.dropout)
	}
	_, err := update(func(int) *torch.Tensor { return train.Accumulate([][]schemas.Question{batch}, loss) })
	return err
}

func (r *regression) Validate(_ context.Context, questions []schemas.Question, step *schemas.Step) error {
	step.ValidationLoss = new(r.loss(questions, 0).Item())
	return nil
}

func (r *regression) run(ctx context.Context, job train.Job) (steps []schemas.Step, err error) {
	err = torch.Do(func() error {
		steps, err = train.Run(ctx, job, r.Weights, r)
		return err
	})
	return steps, err
}

func (r *regression) mustRun(t *testing.T, job train.Job) []schemas.Step {
	t.Helper()
	steps, err := r.run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return steps
}

func numbered(numbers ...int) []schemas.Question {
	questions := make([]schemas.Question, len(numbers))
	for i, number := range numbers {
		questions[i].Number = number
	}
	return questions
}

// newJob clips so hard that every step moves the weight by its rate: a quarter,
// past the validation's 1 and on towards 100.
func newJob(t *testing.T) train.Job {
	return train.Job{
		Settings: schemas.Training{Epochs: 20, Batch: 4, LearningRate: 0.25, Epsilon: 1e-8, Clip: 1, Patience: 3},
		Train:    numbered(100), Validation: numbered(1), Out: t.TempDir(),
	}
}

func TestEarlyStoppingKeepsTheBestCheckpoint(t *testing.T) {
	r, job := newRegression(t, ""), newJob(t)
	steps := r.mustRun(t, job)
	if len(steps) != 4+job.Settings.Patience {
		t.Errorf("took %d steps", len(steps))
	}
	for _, step := range steps {
		if step.Kept != (step.Step == 4) {
			t.Errorf("step %d is kept: %v", step.Step, step.Kept)
		}
	}
	got := []float64{newRegression(t, job.Out).value(t), r.value(t)}
	if parity.Distance(got, []float64{1, 1.75}) > 1e-4 {
		t.Errorf("the saved and the last weight are %v, want 1 and 1.75", got)
	}
}

func TestValidationComesAtIntervalsAndAfterTheLastStep(t *testing.T) {
	job := newJob(t)
	job.Settings.Steps, job.Settings.ValidateEvery = 7, 3
	var validated []int
	for _, step := range newRegression(t, "").mustRun(t, job) {
		if step.ValidationLoss != nil {
			validated = append(validated, step.Step)
		}
	}
	if !slices.Equal(validated, []int{3, 6, 7}) {
		t.Errorf("validated after %v", validated)
	}
}

func TestShuffleAndDropoutFollowTheSeed(t *testing.T) {
	all := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	run := func(seed uint64) (batches [][]int, weight float64) {
		r, job := newRegression(t, ""), newJob(t)
		r.dropout, job.Seed, job.Train, job.Settings.Epochs, job.Settings.Clip = 0.5, seed, numbered(all...), 2, 1000
		r.mustRun(t, job)
		return r.batches, r.value(t)
	}
	batches, weight := run(1)
	first, second := slices.Concat(batches[:3]...), slices.Concat(batches[3:]...)
	if slices.IsSorted(first) || slices.Equal(first, second) {
		t.Errorf("the epochs are not each shuffled: %v", batches)
	}
	for _, epoch := range [][]int{first, second} {
		if slices.Sort(epoch); !slices.Equal(epoch, all) {
			t.Errorf("an epoch holds %v", epoch)
		}
	}
	if again, sameWeight := run(1); !slices.EqualFunc(again, batches, slices.Equal) || sameWeight != weight {
		t.Errorf("one seed gave %v and %v, then %v and %v", batches, weight, again, sameWeight)
	}
	if other, _ := run(2); slices.EqualFunc(other, batches, slices.Equal) {
		t.Error("another seed gave the same order")
	}
}

func TestNothingIsUpdatedOrSavedOnANonFiniteLoss(t *testing.T) {
	for name, spoil := range map[string]func(*torch.Tensor) *torch.Tensor{
		"NaN": func(loss *torch.Tensor) *torch.Tensor { return loss.Scale(math.NaN()) },
		"infinite, of finite gradient": func(loss *torch.Tensor) *torch.Tensor {
			return loss.Add(torch.CPU.Floats([]float32{1e30}).Scale(1e30))
		},
		"finite, of infinite gradient": func(loss *torch.Tensor) *torch.Tensor {
			return loss.Sub(loss.Detach()).Scale(1e30).Scale(1e30)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, job := newRegression(t, ""), newJob(t)
			job.Settings.ValidateEvery = 3
			r.spoil = func(step int, loss *torch.Tensor) *torch.Tensor {
				if step == 3 {
					return spoil(loss)
				}
				return loss
			}
			if _, err := r.run(t.Context(), job); err == nil || !strings.Contains(err.Error(), "diverged at step 3") {
				t.Errorf("got %v", err)
			}
			if files, _ := os.ReadDir(job.Out); len(files) > 0 || !(math.Abs(r.value(t)-0.5) < 1e-4) {
				t.Errorf("saved %v with the weight at %v, want nothing and 0.5", files, r.value(t))
			}
		})
	}
}

func TestNothingIsSavedOnANonFiniteValidation(t *testing.T) {
	job := newJob(t)
	job.Settings.LearningRate = 1e30 // the weight's square overflows
	_, err := newRegression(t, "").run(t.Context(), job)
	files, _ := os.ReadDir(job.Out)
	if len(files) > 0 || err == nil || !strings.Contains(err.Error(), "diverged at step 1") {
		t.Errorf("saved %v, and got %v", files, err)
	}
}

func TestCancellingStopsTrainingAndFreesItsState(t *testing.T) {
	r, job := newRegression(t, ""), newJob(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job.Progress = func(done, _ int) {
		if done == 1 {
			cancel()
		}
	}
	before := torch.Live()
	if _, err := r.run(ctx, job); !errors.Is(err, context.Canceled) || len(r.batches) != 2 || torch.Live() != before {
		t.Errorf("got %v after %d steps, with %d tensors left", err, len(r.batches), torch.Live()-before)
	}
}

func TestAccumulationGivesTheGradientOfTheWholeBatch(t *testing.T) {
	r, batch := newRegression(t, ""), numbered(1, 2, 6)
	tiny.Do(t, func() {
		r.weight.Value.Trainable()
		for size := 1; size <= len(batch); size++ {
			parts := slices.Collect(slices.Chunk(batch, size))
			loss := train.Accumulate(parts, func(part []schemas.Question) *torch.Tensor {
				return r.loss(part, 0).Scale(float64(len(part)) / float64(len(batch)))
			})
			// The mean square is 41/3, and its slope at zero twice the mean, negated.
			got := []float64{loss.Item(), r.weight.Value.Grad().Item()}
			if parity.Distance(got, []float64{41.0 / 3, -6}) > 1e-5 {
				t.Errorf("parts of %d: loss and gradient are %v", size, got)
			}
			r.weight.Value.Grad().Fill(0)
		}
	})
}

func TestTheRateFollowsItsSchedule(t *testing.T) {
	for _, c := range []struct {
		warmup float64
		decay  string
		want   []float64
	}{
		{0, "none", []float64{12, 12, 12, 12, 12, 12}},
		{0, "linear", []float64{12, 10, 8, 6, 4, 2}},
		{2, "linear", []float64{6, 12, 12, 9, 6, 3}},
		{0.5, "none", []float64{4, 8, 12, 12, 12, 12}},
		{12, "linear", []float64{1, 2, 3, 4, 5, 6}},
	} {
		t.Run(fmt.Sprint(c.warmup, " ", c.decay), func(t *testing.T) {
			r, job := newRegression(t, ""), newJob(t)
			job.Train, job.Validation = numbered(1000), numbered(1000)
			job.Settings.Epochs = 6
			job.Settings.LearningRate = 12
			job.Settings.Warmup = c.warmup
			job.Settings.Decay = c.decay
			var got []float64
			sum := 0.0
			for _, step := range r.mustRun(t, job) {
				got, sum = append(got, step.LearningRate), sum+step.LearningRate
			}
			if parity.Distance(got, c.want) > 1e-9 || math.Abs(r.value(t)-sum) > 1e-3 {
				t.Errorf("rates %v moved the weight to %v, want %v and their sum", got, r.value(t), c.want)
			}
		})
	}
}
