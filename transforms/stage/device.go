package stage

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"reask/models"
	"reask/models/nn"
	"reask/models/nn/loaded"
	"reask/models/torch"
)

// wholeDevice is all of the device's shares. Every nn.BlocksAtOnce divides it.
const wholeDevice = 4

var (
	// shares admits blocks to work with networks, in the order in which they ask. That bounds the
	// models and rows in memory, however many stages a runner starts at once.
	shares = semaphore.NewWeighted(wholeDevice)
	// trainings admits one at a time.
	trainings = semaphore.NewWeighted(1)
)

const (
	// waitingBlocks is how many blocks of a shard run at once if they may wait for a service.
	waitingBlocks = 4
	// overlappingBlocks is how many blocks make a shard where several run at once, unless the run says how
	// many shards it wants. A runner takes shards one by one, so only the blocks within one overlap for certain.
	overlappingBlocks = 16
)

// open gives the stage's task, and how many of its blocks this worker runs at once.
func (a Assignment) open() (task Task, atOnce int, err error) {
	if task, err = taskOf(a.Stage); err != nil {
		return nil, 0, err
	}
	tree := models.TreeOf(task)
	if tree.Any(func(kind models.Kind) bool { return !kind.Tensors && !kind.Free }) {
		return task, waitingBlocks, nil
	}
	if !tree.UsesTensors() {
		return task, 1, nil
	}
	backend, err := torch.NewBackend(a.Site.Device, a.Stage.Precision)
	if err != nil {
		return nil, 0, err
	}
	return task, nn.BlocksAtOnce(backend.Device), nil
}

// Using runs f, which opens these specs and works with them. If one uses tensors, that waits for this
// block's turn on the device. f is not on the tensor thread: frozen networks enter that by themselves.
func (w *Work) Using(ctx context.Context, f func() error, specs ...models.Spec) error {
	tree := models.TreeOf(specs)
	if !tree.UsesTensors() {
		return f()
	}
	if len(tree.Services()) > 0 { // while one block waits for a reply, another can have the tensor thread
		return w.onDevice(ctx, func(torch.Device) int { return wholeDevice / waitingBlocks }, f)
	}
	return w.onDevice(ctx, func(device torch.Device) int { return wholeDevice / nn.BlocksAtOnce(device) }, f)
}

// Training runs f on the tensor thread, once no other block has any network. But if its reward comes
// from a consumer that is no network, frozen networks go on working whenever it waits for that.
func (w *Work) Training(ctx context.Context, consumer models.Spec, f func() error) error {
	began := time.Now()
	if err := trainings.Acquire(ctx, 1); err != nil {
		return err
	}
	defer trainings.Release(1)
	w.waited += time.Since(began).Seconds()

	share := wholeDevice
	if consumer != nil && !models.TreeOf(consumer).UsesTensors() {
		share = 0
	}
	return w.onDevice(ctx, func(torch.Device) int { return share }, func() error {
		return torch.Do(func() error {
			loaded.MakeRoom(w.backend.Device)
			return f()
		})
	})
}

func (w *Work) onDevice(ctx context.Context, share func(torch.Device) int, f func() error) error {
	backend, err := torch.NewBackend(w.Site.Device, w.Stage.Precision)
	if err != nil {
		return err
	}
	asked := time.Now()
	taken := int64(share(backend.Device))
	if err := shares.Acquire(ctx, taken); err != nil {
		return err
	}
	defer shares.Release(taken)
	defer w.lease.Release()

	w.backend = &backend
	stop := clock.start(taken == 0)
	err = f()
	own := stop()
	w.backend = nil

	w.waited += time.Since(asked).Seconds() - own
	w.cost.Backend = fmt.Sprint(backend.Device, " ", backend.PrecisionName())
	w.cost.Shrunk += nn.TakeShrunk()
	return err
}
