// Package train is the training loop that readers and rewriters share: shuffled
// batches, AdamW on a schedule, validation, early stopping and checkpoints.
// Everything here runs inside torch.Do.
package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"reask/internal/seeded"
	"reask/models/nn"
	"reask/models/torch"
	"reask/schemas"
)

// Job is what a trainer is told, whatever it trains.
type Job struct {
	Settings   schemas.Training
	Seed       uint64
	Train      []schemas.Question
	Validation []schemas.Question
	Out        string                // folder for the best model
	Progress   func(done, total int) // in steps; may be nil

	// Checkpoint is a file to resume from, or empty for none. It is written at
	// intervals of Every, and when the context ends.
	Checkpoint string
	Every      time.Duration
}

// Learner is a model with its objective.
type Learner interface {
	// Learn gathers the gradient of a batch and calls update with its loss, once or
	// more. It may add figures of its own to the step.
	Learn(ctx context.Context, batch []schemas.Question, step *schemas.Step, update func(loss float64) error) error
	// Validate records how good the model is in the step, as its loss or its F1.
	Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error
	// Save writes the model as it was just validated.
	Save(dir string) error
}

// Run trains the learner's parameters, leaves the model that validated best in
// job.Out, and returns every step's figures.
func Run(ctx context.Context, job Job, parameters []*nn.Parameter, learner Learner) ([]schemas.Step, error) {
	if len(job.Train) == 0 || len(job.Validation) == 0 {
		return nil, errors.New("there is nothing to train or to validate on: add dialogues")
	}
	s := job.Settings
	t := &trainer{job: job, learner: learner, optimiser: NewAdamW(parameters, s), perEpoch: (len(job.Train) + s.Batch - 1) / s.Batch}
	t.total = s.Epochs * t.perEpoch
	if s.Steps > 0 {
		t.total = min(t.total, s.Steps)
	}
	if job.Checkpoint != "" {
		if err := t.resume(); err != nil {
			return nil, err
		}
	}

	err := t.run(ctx)
	if errors.Is(err, context.Canceled) && job.Checkpoint != "" && !t.midStep && len(t.steps) > 0 {
		if err := t.save(); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	t.steps[t.kept].Kept = true
	return t.steps, nil
}

type trainer struct {
	job             Job
	learner         Learner
	optimiser       *AdamW
	perEpoch, total int // steps

	steps   []schemas.Step
	midStep bool // the weights are ahead of steps

	// These follow from steps.
	best         float64
	kept, misses int
	order        []int // of the training questions in this epoch
}

func (t *trainer) run(ctx context.Context) error {
	t.best = math.Inf(-1)
	for i, step := range t.steps {
		if validated(step) {
			t.rank(i)
		}
	}
	every := cmp.Or(t.job.Settings.ValidateEvery, t.perEpoch)
	for saved := time.Now(); ; {
		if err := ctx.Err(); err != nil {
			return err
		}
		done := len(t.steps)
		if done > 0 && t.job.Checkpoint != "" && time.Since(saved) >= t.job.Every {
			if err := t.save(); err != nil {
				return err
			}
			saved = time.Now()
		}

		var err error
		switch {
		case done > 0 && (done%every == 0 || done == t.total) && !validated(t.steps[done-1]):
			err = t.validate(ctx)
		case done == t.total || t.misses >= t.job.Settings.Patience:
			return nil
		default:
			err = t.learn(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// Order is the indices of n training questions as an epoch, which counts from 1, takes them.
func Order(seed uint64, epoch, n int) []int { return seeded.Stream(seed, "shuffle", epoch).Perm(n) }

// learn takes the next step.
func (t *trainer) learn(ctx context.Context) (err error) {
	i, job := len(t.steps), t.job
	if job.Progress != nil {
		job.Progress(i, t.total)
	}
	step := schemas.Step{Step: i + 1, Epoch: i/t.perEpoch + 1, LearningRate: Rate(job.Settings, i, t.total)}
	if i%t.perEpoch == 0 || t.order == nil {
		t.order = Order(job.Seed, step.Epoch, len(job.Train))
	}
	var batch []schemas.Question
	rest := t.order[i%t.perEpoch*job.Settings.Batch:]
	for _, index := range rest[:min(job.Settings.Batch, len(rest))] {
		batch = append(batch, job.Train[index])
	}

	torch.Scope(func() {
		torch.Seed(seeded.Stream(job.Seed, "dropout", step.Step).Uint64())
		err = t.learner.Learn(ctx, batch, &step, func(loss float64) error {
			if step.Loss, t.midStep = loss, true; finite(loss) {
				step.GradNorm = t.optimiser.Update(step.LearningRate)
			}
			return diverged(step.Step, loss, step.GradNorm)
		})
	})
	if err != nil {
		return err
	}
	t.steps, t.midStep = append(t.steps, step), false
	// Every batch has other shapes, so the heap's holes seldom fit the next
	// one, and the process would creep up by a few percent every ten steps.
	torch.TrimSmall()
	return nil
}

// validate scores the last step, and saves the model if it is the best so far.
func (t *trainer) validate(ctx context.Context) error {
	last := len(t.steps) - 1
	step := t.steps[last] // a copy, which an interruption discards
	if err := t.learner.Validate(ctx, t.job.Validation, &step); err != nil {
		return err
	}
	if err := diverged(step.Step, merit(step)); err != nil {
		return err
	}
	if t.steps[last] = step; t.rank(last) {
		return t.learner.Save(t.job.Out)
	}
	return nil
}

// rank takes note of a validated step, and reports whether it is the best so far.
func (t *trainer) rank(i int) bool {
	if t.misses++; merit(t.steps[i]) > t.best {
		t.best, t.kept, t.misses = merit(t.steps[i]), i, 0
	}
	return t.misses == 0
}

func validated(step schemas.Step) bool { return step.ValidationF1 != nil || step.ValidationLoss != nil }

// merit is higher for a better model.
func merit(validated schemas.Step) float64 {
	if validated.ValidationF1 != nil {
		return *validated.ValidationF1
	}
	return -*validated.ValidationLoss
}

func diverged(step int, figures ...float64) error {
	for _, figure := range figures {
		if !finite(figure) {
			return fmt.Errorf("training diverged at step %d, where the loss or its gradient is %v: lower train.learning_rate", step, figure)
		}
	}
	return nil
}

// Rate is the learning rate of step i, from 0, of total. It rises in a line to
// its peak, and with linear decay falls in a line. No step has a rate of zero.
func Rate(s schemas.Training, i, total int) float64 {
	warmup := s.Warmup
	if warmup < 1 {
		warmup = math.Round(warmup * float64(total))
	}
	switch step := float64(i); {
	case step < warmup:
		return s.LearningRate * min(1, (step+1)/warmup)
	case s.Decay == "linear":
		return s.LearningRate * (float64(total) - step) / (float64(total) - warmup)
	default:
		return s.LearningRate
	}
}

// Accumulate adds the gradient of each part's loss, freeing one part before the
// next, and returns the sum of the losses. Each must be that part's share of the
// whole batch's loss.
func Accumulate[Part any](parts []Part, loss func(Part) *torch.Tensor) (sum float64) {
	for _, part := range parts {
		torch.Record(func() {
			// Compute drops our hold on the activations, so that each is freed
			// as soon as the backward pass is through with it.
			share := torch.Compute(func() *torch.Tensor { return loss(part) })
			share.Backward()
			sum += share.Item()
		})
	}
	return sum
}
