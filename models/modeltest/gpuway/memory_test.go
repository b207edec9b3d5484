package gpuway

import (
	"context"
	"errors"
	"math"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// exhaust asks the device for more memory than it has.
func exhaust(device torch.Device) {
	if device == torch.CPU {
		torch.Failf("%w", torch.ErrGPUMemory)
	}
	device.Empty(torch.Float32, device.Memory())
}

// hungry learns the mean of the questions' numbers, each of which counts as 100
// tokens. The second part of a batch runs out of memory if it has more than two.
type hungry struct {
	*nn.Weights
	weight *nn.Parameter
}

func (h hungry) Learn(_ context.Context, batch []schemas.Question, _ *schemas.Step, update train.Update) error {
	_, err := update(func(tokens int) *torch.Tensor {
		parts := nn.Chunks(batch, func(schemas.Question) int { return 100 }, tokens)
		return train.Accumulate(parts, func(part []schemas.Question) *torch.Tensor {
			if len(part) > 2 && part[0].Number != batch[0].Number {
				exhaust(h.Device)
			}
			var numbers []float32
			for _, q := range part {
				numbers = append(numbers, float32(q.Number))
			}
			miss := h.weight.Value.Sub(h.Device.Floats(numbers))
			return miss.Dot(miss).Scale(1 / float64(len(batch)))
		})
	})
	return err
}

func (hungry) Validate(_ context.Context, _ []schemas.Question, step *schemas.Step) error {
	step.ValidationLoss = new(0.0)
	return nil
}

func TestRunningOutOfMemoryShrinksThePartAndCountsNoGradientTwice(t *testing.T) {
	backend := onGPU(t, "bf16")
	job := train.Job{Settings: schemas.DefaultReaderTraining(), Out: t.TempDir()}
	job.Settings.BatchTokens = 800
	for number := range 16 {
		job.Train = append(job.Train, schemas.Question{Turn: schemas.Turn{Number: number}})
	}
	job.Validation = job.Train
	nn.TakeShrunk()
	tiny.DoClean(t, func() error {
		var h hungry
		h.Weights = nn.Load("", backend, func(w *nn.Weights) {
			w.Initialising(0, func() { h.weight = w.Take("weight", nn.Zero, 1) })
		})
		defer h.Free()
		steps, err := train.Run(t.Context(), job, h.Weights, h)
		// The numbers' mean square is 77.5, and the slope at zero is twice their mean.
		if err == nil && (math.Abs(steps[0].Loss-77.5) > 1e-4 || math.Abs(steps[0].GradNorm-15) > 1e-4) {
			t.Errorf("the first step is %+v", steps[0])
		}
		if shrunk := nn.TakeShrunk(); shrunk != 2 || h.Training.Tokens != 200 {
			t.Errorf("the part shrank %d times, to %d tokens", shrunk, h.Training.Tokens)
		}
		return err
	})
}

func TestRunningOutOfMemoryWhileAStepIsRecordedIsSurvivedToo(t *testing.T) {
	backend := onGPU(t, "fp32")
	_, weights := tiny.Writer(t, tiny.Folder(t, tiny.Spec{Type: "gpt2"}), backend)
	first := weights.Writing.Tokens
	count := func(fits func(tokens int) bool) (total float64, err error) {
		err = weights.Writing.Fit(func(tokens int) error {
			sum, calls := backend.Device.Zeros(torch.Float32, 1), 0
			replay := torch.Replay{Device: backend.Device, Step: func() {
				sum.Set(sum.Offset(1))
				calls++
				if calls == 2 && !fits(tokens) {
					exhaust(backend.Device)
				}
			}}
			for range 5 {
				replay.Run()
			}
			total = sum.Item()
			return nil
		})
		return total, err
	}
	if total, err := count(func(tokens int) bool { return tokens < first }); total != 5 || err != nil {
		t.Errorf("got %v and %v", total, err)
	}
	if _, err := count(func(int) bool { return false }); !errors.Is(err, torch.ErrGPUMemory) {
		t.Errorf("where nothing fits: %v", err)
	}
}
