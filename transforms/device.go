package transforms

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"reask/models/nn"
	"reask/models/torch"
)

// wholeDevice is all of the device's shares. Every nn.BlocksAtOnce divides it.
const wholeDevice = 4

// shares admits blocks to model work, in the order in which they ask. That bounds the
// models and rows in memory, however many stages a runner starts at once.
var shares = semaphore.NewWeighted(wholeDevice)

// gpuShardBlocks is how many blocks make a shard on a GPU, unless the run says how many shards it
// wants. A runner takes shards one by one, so only the blocks within one overlap for certain.
const gpuShardBlocks = 16

// device is where the stage's models run on this worker; the CPU if it has none.
func (j Job) device() (torch.Device, error) {
	if j.Stage.Precision == "" {
		return torch.CPU, nil
	}
	backend, err := torch.NewBackend(j.Site.Device, j.Stage.Precision)
	return backend.Device, err
}

// onModels runs f once it is this block's turn, beside as many others as keep the device
// busy. f is not on the tensor thread: frozen models enter that by themselves.
func (w *work) onModels(ctx context.Context, f func(torch.Backend) error) error {
	return w.onDevice(ctx, func(device torch.Device) int { return wholeDevice / nn.BlocksAtOnce(device) }, f)
}

// alone runs f on the tensor thread, once no other block has any model.
func (w *work) alone(ctx context.Context, f func(torch.Backend) error) error {
	all := func(torch.Device) int { return wholeDevice }
	return w.onDevice(ctx, all, func(backend torch.Backend) error {
		return torch.Do(func() error { return f(backend) })
	})
}

func (w *work) onDevice(ctx context.Context, share func(torch.Device) int, f func(torch.Backend) error) error {
	backend, err := torch.NewBackend(w.Site.Device, w.Stage.Precision)
	if err != nil {
		return err
	}
	taken := int64(share(backend.Device))
	if err := shares.Acquire(ctx, taken); err != nil {
		return err
	}
	defer shares.Release(taken)
	defer w.models.Release()

	began := clock.change(+1)
	err = f(backend)
	w.cost.Seconds = clock.change(-1) - began
	w.cost.Backend = fmt.Sprint(backend.Device, " ", backend.Precision)
	w.cost.Shrunk = nn.TakeShrunk()
	return err
}

// sharedClock deals time out evenly among the blocks that have the device, so
// that their seconds add up to those that passed.
type sharedClock struct {
	mutex   sync.Mutex
	blocks  int
	last    time.Time
	seconds float64
}

var clock sharedClock

// change adds to the number of blocks, and reads the clock.
func (c *sharedClock) change(blocks int) (seconds float64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := time.Now()
	if c.blocks > 0 {
		c.seconds += now.Sub(c.last).Seconds() / float64(c.blocks)
	}
	c.blocks, c.last = c.blocks+blocks, now
	return c.seconds
}
