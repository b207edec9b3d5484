package nn

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"reask/models/torch"
	"reask/schemas"
)

// The device decides how much goes through a model at once. A CPU's sizes keep a batch in its
// caches and a process small. They are the same on every machine, and so are its results.
// A GPU's follow from its memory and the model's shape.

const (
	cpuQuestions     = 32
	cpuReadingTokens = 2048
	cpuWritingTokens = 16384
	// gpuReadingTokens is where a GPU gets no faster. More would only make it wait longer for its first batch.
	gpuReadingTokens = 32768
	// leastTokens is a budget that no window or prompt is much below, so halving it frees no memory.
	leastTokens = 64
)

// QuestionsAtOnce is how many are prepared together: enough to fill batches, and few enough to show progress.
func QuestionsAtOnce(device torch.Device) int {
	const bytesEach = 16 << 20
	return max(cpuQuestions, device.Memory()/bytesEach)
}

// BlocksAtOnce is how many blocks of dialogues a process works on. While one has the GPU,
// the host prepares and finishes the others. A CPU has no cores to spare for that.
func BlocksAtOnce(device torch.Device) int {
	if device.IsGPU() {
		return 4
	}
	return 1
}

// Budgets has a model's budget for each way of using the model.
type Budgets struct {
	Reading  Budget // of a forward pass without gradients
	Writing  Budget // of prompts and all their continuations, which is what a KV cache holds
	Training Budget // of one part of a batch
}

// Budget is how many tokens go through a model at once.
type Budget struct {
	Tokens int

	device torch.Device
}

// planBudgets estimates what a token takes from the widths of the linear layers. It need
// not be exact, since a budget that turns out too large shrinks.
func (w *Weights) planBudgets() {
	w.Reading = Budget{cpuReadingTokens, w.Device}
	w.Writing = Budget{cpuWritingTokens, w.Device}
	w.Training = Budget{device: w.Device}
	w.LimitTraining(schemas.CPUBatchTokens)
	if !w.Device.IsGPU() {
		return
	}
	all, widest := w.vocabulary, 1 // activations of a token
	for _, width := range w.widths {
		all, widest = all+width, max(widest, width)
	}
	// The other half is for weights, gradients and the optimiser.
	elements := w.Device.Memory() / 2 / w.Precision.Size()
	w.Reading.Tokens = min(gpuReadingTokens, elements/(16*widest))
	w.Writing.Tokens = elements / max(1, all/2)
	w.Training.Tokens = elements / max(1, 2*all)
}

// LimitTraining applies the setting batch_tokens. In fp32 each token takes about twice the memory.
func (w *Weights) LimitTraining(batchTokens int) {
	w.Training.Tokens = batchTokens
	if w.Precision == torch.Float32 {
		w.Training.Tokens /= 2
	}
}

// shrunk counts the budgets that were halved.
var shrunk atomic.Int64

// TakeShrunk says how often a budget was halved since the last call.
func TakeShrunk() int { return int(shrunk.Swap(0)) }

// ShrunkWarning tells a user of that count.
func ShrunkWarning(times int) string {
	return fmt.Sprintf("the GPU ran out of memory, and the work went on in smaller batches (halvings: %d)", times)
}

// Fit runs work on the tensor thread. Whenever a GPU runs out of memory in that,
// it halves the budget for good, and runs the work again.
func (b *Budget) Fit(work func(tokens int) error) error {
	return torch.Do(func() error {
		for {
			err := torch.Do(func() error { return work(b.Tokens) })
			if !errors.Is(err, torch.ErrGPUMemory) || b.Tokens <= leastTokens {
				return err
			}
			b.Tokens /= 2
			shrunk.Add(1)
			b.device.Trim()
		}
	})
}

// Read runs a network without gradients over the batches that split makes for a number of tokens. It returns the
// batches, and their outputs one after another. It takes the tensor thread, and waits for the device once.
func Read[Item any](
	ctx context.Context, w *Weights, split func(tokens int) [][]Item, forward func([]Item) *torch.Tensor,
) (batches [][]Item, values []float32, err error) {
	err = w.Reading.Fit(func(tokens int) error {
		batches = split(tokens)
		outputs := make([]*torch.Tensor, len(batches))
		for i, batch := range batches {
			if err := ctx.Err(); err != nil {
				return err
			}
			outputs[i] = torch.Compute(func() *torch.Tensor { return forward(batch) })
		}
		values = torch.Cat(0, outputs...).Floats()
		return nil
	})
	return batches, values, err
}
