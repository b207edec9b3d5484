// Package train is the training loop that readers and rewriters share: shuffled
// batches, AdamW on a schedule, validation, and early stopping.
// Everything here runs inside torch.Do.
package train

import (
	"context"
	"errors"
	"fmt"
	"math"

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
	perEpoch := (len(job.Train) + s.Batch - 1) / s.Batch
	total, every := s.Epochs*perEpoch, perEpoch
	if s.Steps > 0 {
		total = min(total, s.Steps)
	}
	if s.ValidateEvery > 0 {
		every = s.ValidateEvery
	}

	optimiser := NewAdamW(parameters, s)
	var steps []schemas.Step
	var order []int
	best, kept, misses := math.Inf(-1), 0, 0
	for i := 0; i < total && misses < s.Patience; i++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if job.Progress != nil {
			job.Progress(i, total)
		}
		step := schemas.Step{Step: i + 1, Epoch: i/perEpoch + 1, LearningRate: Rate(s, i, total)}
		if i%perEpoch == 0 {
			order = seeded.Stream(job.Seed, "shuffle", step.Epoch).Perm(len(job.Train))
		}
		var batch []schemas.Question
		for ; len(batch) < s.Batch && len(order) > 0; order = order[1:] {
			batch = append(batch, job.Train[order[0]])
		}

		var err error
		torch.Scope(func() {
			torch.Seed(seeded.Stream(job.Seed, "dropout", step.Step).Uint64())
			err = learner.Learn(ctx, batch, &step, func(loss float64) error {
				if step.Loss = loss; finite(loss) {
					step.GradNorm = optimiser.Update(step.LearningRate)
				}
				return diverged(step.Step, loss, step.GradNorm)
			})
		})
		if err != nil {
			return nil, err
		}
		// Every batch has other shapes, so the heap's holes seldom fit the next
		// one, and the process would creep up by a few percent every ten steps.
		torch.Trim()

		if step.Step%every == 0 || step.Step == total {
			if err := learner.Validate(ctx, job.Validation, &step); err != nil {
				return nil, err
			}
			if err := diverged(step.Step, merit(step)); err != nil {
				return nil, err
			}
			if misses++; merit(step) > best {
				best, kept, misses = merit(step), i, 0
				if err := learner.Save(job.Out); err != nil {
					return nil, err
				}
			}
		}
		steps = append(steps, step)
	}
	steps[kept].Kept = true
	return steps, nil
}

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
