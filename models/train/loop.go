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

	// StartCompetes leaves the starting model in Out if every checkpoint validates worse. No step is then Kept.
	StartCompetes bool

	// Checkpoint is a file to resume from, or empty for none. It is written at
	// intervals of Every, and when the context ends.
	Checkpoint string
	Every      time.Duration
}

// Learner is a model with its objective.
type Learner interface {
	// Learn calls update for a batch, once or more. It may add figures of its own to the step.
	Learn(ctx context.Context, batch []schemas.Question, step *schemas.Step, update Update) error
	// Validate records how good the model is in the step, as its loss or its score.
	Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error
	// Save writes the model as it was just validated.
	Save(dir string) error
}

// Update has gather add up a gradient, in parts of at most so many tokens, and applies it.
// gather returns Accumulate's figures, which Update reads. If a GPU runs out of memory,
// gather is called again with fewer tokens, so it must change nothing but the gradient.
type Update func(gather func(tokens int) *torch.Tensor) (figures []float32, err error)

// Run trains the learner's weights, leaves the model that validated best in
// job.Out, and returns every step's figures.
func Run(ctx context.Context, job Job, weights *nn.Weights, learner Learner) ([]schemas.Step, error) {
	if len(job.Train) == 0 || len(job.Validation) == 0 {
		return nil, errors.New("there is nothing to train or to validate on: add dialogues")
	}
	s := job.Settings
	if s.BatchTokens > 0 {
		weights.LimitTraining(s.BatchTokens)
	}
	t := &trainer{job: job, learner: learner, weights: weights, optimiser: NewAdamW(weights.Trainable(), s)}
	t.perEpoch, t.total = Steps(s, len(job.Train))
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
	t.steps[t.kept].Kept = t.matchesStart()
	return t.steps, nil
}

// Steps is how many an epoch over so many questions has, and the most that training takes.
func Steps(s schemas.Training, questions int) (perEpoch, total int) {
	perEpoch = (questions + s.Batch - 1) / s.Batch
	total = s.Epochs * perEpoch
	if s.Steps > 0 {
		total = min(total, s.Steps)
	}
	return perEpoch, total
}

type trainer struct {
	job             Job
	learner         Learner
	weights         *nn.Weights
	optimiser       *AdamW
	perEpoch, total int // steps

	start   *schemas.Step // the validation of the starting model, if that competes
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
		case t.job.StartCompetes && t.start == nil:
			err = t.validateStart(ctx)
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
		err = t.learner.Learn(ctx, batch, &step, func(gather func(int) *torch.Tensor) ([]float32, error) {
			return t.update(&step, gather)
		})
	})
	if err != nil {
		return err
	}
	t.steps, t.midStep = append(t.steps, step), false
	if !t.weights.Device.IsGPU() {
		// Every batch has other shapes, so the heap's holes seldom fit the next
		// one, and the process would creep up by a few percent every ten steps.
		torch.TrimSmall()
	}
	return nil
}

// update is an Update that records its loss and its gradient's norm in the step.
func (t *trainer) update(step *schemas.Step, gather func(tokens int) *torch.Tensor) (figures []float32, err error) {
	accumulated, attempts := torch.CPU.Empty(torch.Float32, 0), 0
	err = t.weights.Training.Fit(func(tokens int) error {
		attempts++
		if attempts > 1 {
			t.optimiser.Clear()
		}
		accumulated.Become(gather(tokens))
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.midStep = true
	figures, step.GradNorm = t.optimiser.Update(step.LearningRate, accumulated)
	step.Loss = float64(figures[0])
	return figures, diverged(step.Step, step.Loss, step.GradNorm)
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
	t.steps[last] = step
	if t.rank(last) && t.matchesStart() {
		return t.learner.Save(t.job.Out)
	}
	return nil
}

// validateStart scores and saves the model before its first step. The start has no part in early stopping,
// since a model often gets worse for a while before it gets better.
func (t *trainer) validateStart(ctx context.Context) error {
	var start schemas.Step
	if err := t.learner.Validate(ctx, t.job.Validation, &start); err != nil {
		return err
	}
	t.start = &start
	return t.learner.Save(t.job.Out)
}

// matchesStart reports whether the best checkpoint so far is at least as good as a start that competes.
func (t *trainer) matchesStart() bool { return t.start == nil || t.best >= merit(*t.start) }

// rank takes note of a validated step, and reports whether it is the best so far.
func (t *trainer) rank(i int) bool {
	t.misses++
	if merit(t.steps[i]) > t.best {
		t.best, t.kept, t.misses = merit(t.steps[i]), i, 0
	}
	return t.misses == 0
}

func validated(step schemas.Step) bool {
	return step.ValidationScore != nil || step.ValidationLoss != nil
}

// merit is higher for a better model.
func merit(validated schemas.Step) float64 {
	if validated.ValidationScore != nil {
		return *validated.ValidationScore
	}
	return -*validated.ValidationLoss
}

func diverged(step int, figures ...float64) error {
	for _, figure := range figures {
		if !finite(figure) {
			return fmt.Errorf("training diverged at step %d, where the loss or its gradient is %v: "+
				"lower train.learning_rate", step, figure)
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

// Accumulate adds the gradient of each part's loss, freeing one part before the next. Each loss must be
// that part's share of the whole batch's, and may be the first of a vector of figures. It returns
// the sums of those over the parts, of which there is at least one, and does not wait for the device.
func Accumulate[Part any](parts []Part, loss func(Part) *torch.Tensor) *torch.Tensor {
	shares := make([]*torch.Tensor, len(parts))
	for i, part := range parts {
		shares[i] = torch.CPU.Empty(torch.Float32, 0)
		torch.Record(func() {
			// Compute drops our hold on the activations, so that each is freed
			// as soon as the backward pass is through with it.
			figures := torch.Compute(func() *torch.Tensor { return loss(part).Reshape(1, -1) })
			figures.Narrow(1, 0, 1).Backward()
			shares[i].Become(figures.Detach())
		})
	}
	return torch.Cat(0, shares...).SumOver(0)
}
