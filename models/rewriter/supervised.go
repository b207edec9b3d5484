package rewriter

import (
	"context"
	"slices"

	"reask/internal/parallel"
	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/rewriter/prompt"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// Train teaches the model to write each question's Rewrite, and skips questions
// without one. The model that is kept has the lowest validation loss.
func (r *Rewriter) Train(ctx context.Context, job train.Job) ([]schemas.Step, error) {
	bare := func(q schemas.Question) bool { return prompt.IsBlank(q.Rewrite) }
	job.Train = slices.DeleteFunc(slices.Clone(job.Train), bare)
	job.Validation = slices.DeleteFunc(slices.Clone(job.Validation), bare)
	return train.Run(ctx, job, r.Weights, supervised{r, job.Settings})
}

type supervised struct {
	*Rewriter
	training schemas.Training
}

func (s supervised) Learn(_ context.Context, batch []schemas.Question, _ *schemas.Step, update train.Update) error {
	examples, targets := s.examples(batch)
	_, err := update(func(tokens int) *torch.Tensor {
		parts := nn.Batches(examples, decode.Example.Len, tokens)
		return train.Accumulate(parts, func(part []decode.Example) *torch.Tensor {
			return s.Loss(part, s.training.Dropout).Scale(1 / targets)
		})
	})
	return err
}

func (s supervised) Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error {
	examples, targets := s.examples(questions)
	return s.Training.Fit(func(tokens int) error {
		var sums []*torch.Tensor
		for _, part := range nn.Batches(examples, decode.Example.Len, tokens) {
			if err := ctx.Err(); err != nil {
				return err
			}
			sums = append(sums, torch.Compute(func() *torch.Tensor { return s.Loss(part, 0).Reshape(1) }))
		}
		step.ValidationLoss = new(torch.Cat(0, sums...).Sum().Item() / targets)
		return nil
	})
}

// examples also counts the questions' target tokens.
func (s supervised) examples(questions []schemas.Question) (examples []decode.Example, targets float64) {
	examples = parallel.Map(questions, func(q schemas.Question) decode.Example {
		return s.Example(q.Query(), q.Rewrite)
	})
	for _, e := range examples {
		targets += float64(len(e.Target))
	}
	return examples, targets
}

// Loss is the cross-entropy of the targets, summed over their tokens. Prompts add nothing to it.
func (r *Rewriter) Loss(examples []decode.Example, dropout float64) *torch.Tensor {
	states, targets := r.Model.States(examples, dropout)
	return r.Model.Logits(states).LogSoftmax().Pick(targets).Sum().Scale(-1)
}
