package rewriter

import (
	"context"
	"slices"

	"reask/models/decode"
	"reask/models/nn"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// Train teaches the model to write each question's Rewrite, and skips questions
// without one. The model that is kept has the lowest validation loss.
func (r *Rewriter) Train(ctx context.Context, job train.Job) ([]schemas.Step, error) {
	bare := func(q schemas.Question) bool { return isBlank(q.Rewrite) }
	job.Train = slices.DeleteFunc(slices.Clone(job.Train), bare)
	job.Validation = slices.DeleteFunc(slices.Clone(job.Validation), bare)
	return train.Run(ctx, job, r.Weights.Parameters, supervised{r, job.Settings})
}

type supervised struct {
	*Rewriter
	training schemas.Training
}

func (s supervised) Learn(_ context.Context, batch []schemas.Question, _ *schemas.Step, update func(float64) error) error {
	parts, tokens := s.examples(batch)
	return update(train.Accumulate(parts, func(part []decode.Example) *torch.Tensor {
		return s.Loss(part, s.training.Dropout).Scale(1 / tokens)
	}))
}

func (s supervised) Validate(ctx context.Context, questions []schemas.Question, step *schemas.Step) error {
	parts, tokens := s.examples(questions)
	mean := 0.0
	for _, part := range parts {
		if err := ctx.Err(); err != nil {
			return err
		}
		torch.Scope(func() { mean += s.Loss(part, 0).Item() / tokens })
	}
	step.ValidationLoss = &mean
	return nil
}

// examples batches the questions, and counts their target tokens. A target that
// is too long is cut, end token and all: the model should not learn to stop there.
func (s supervised) examples(questions []schemas.Question) (parts [][]decode.Example, tokens float64) {
	examples := make([]decode.Example, len(questions))
	for i, q := range questions {
		target := s.target(q.Rewrite)
		examples[i] = decode.Example{Prompt: s.Prompt(q), Target: target[:min(len(target), s.Settings.Decoding.MaxTokens)]}
		tokens += float64(len(examples[i].Target))
	}
	return nn.Batches(examples, decode.Example.Len, s.Weights.Room(s.training.BatchTokens)), tokens
}

// Loss is the cross-entropy of the targets, summed over their tokens. Prompts add nothing to it.
func (r *Rewriter) Loss(examples []decode.Example, dropout float64) *torch.Tensor {
	states, targets := r.Model.States(examples, dropout)
	return r.Model.Logits(states).LogSoftmax().Pick(targets).Sum().Scale(-1)
}
