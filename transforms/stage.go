// Package transforms has the stages of an experiment, one Task to a file, and
// the Beam transform that runs any of them.
//
// Beam carries only the names of blocks and the keys of finished stages. Rows
// and weights stay in the output folder.
package transforms

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"golang.org/x/sync/errgroup"

	"reask/internal/artifact"
	"reask/models/nn"
	"reask/models/torch"
	"reask/schemas"
)

// Task is what a stage does. Its fields are its settings, and enter its key as JSON.
type Task interface {
	// Kind names the task. Its version must rise whenever the same settings and
	// inputs come to give another output.
	Kind() (name string, version int)
	run(ctx context.Context, w *work) error
}

// Sized is a Task that trains.
type Sized interface {
	// SizedByDevice is true if the user has left batch_tokens to the device.
	SizedByDevice() bool
}

// fanned is a Task that runs once for each block of a parent, and not just once.
type fanned interface {
	blocks(w *work) ([]string, error)
}

var tasks = map[string]reflect.Type{}

func register(task Task) {
	name, _ := task.Kind()
	tasks[name] = reflect.TypeOf(task)
}

// Site is where a run happens. None of it enters a key.
type Site struct {
	Root   artifact.Root
	Board  artifact.Board
	Device string

	Shards          int // that a stage's blocks are dealt into; 0 leaves it to the device
	CheckpointEvery time.Duration
}

// Apply adds a stage to a pipeline, to start once its parents are committed. The
// parents and the result are each a PCollection<string> of one key.
//
//	Impulse → list shards → Reshuffle → run each → wait for all → Reshuffle → commit
func Apply(s beam.Scope, site Site, stage schemas.Stage, parents ...beam.PCollection) beam.PCollection {
	s = s.Scope(strings.ReplaceAll(stage.Name, "/", ":")) // Beam drops all before a slash
	job := Job{site, stage}
	// Side inputs make a step wait for a whole collection, and keep Beam from
	// fusing two stages into one unit of retry.
	ready := beam.Flatten(s, append(parents, beam.Create(s, ""))...)
	shards := beam.ParDo(s, &listFn{job}, beam.Impulse(s), beam.SideInput{Input: ready})
	done := beam.ParDo(s, &runFn{job}, beam.Reshuffle(s, shards))
	// Prism keeps a core spinning while a step with a side input runs, and committing a model takes a while.
	allDone := beam.ParDo(s, &waitFn{}, beam.Impulse(s), beam.SideInput{Input: done})
	return beam.ParDo(s, &commitFn{job}, beam.Reshuffle(s, allDone))
}

func init() {
	beam.RegisterDoFn(reflect.TypeFor[listFn]())
	beam.RegisterDoFn(reflect.TypeFor[runFn]())
	beam.RegisterDoFn(reflect.TypeFor[waitFn]())
	beam.RegisterDoFn(reflect.TypeFor[commitFn]())
	beam.RegisterType(reflect.TypeFor[shard]())
}

// Job is all that a worker is told about a stage.
type Job struct {
	Site  Site
	Stage schemas.Stage
}

// shard is one element of a stage.
type shard struct {
	Blocks []string // files of the parent; one empty name if the task runs once
	Of     int      // blocks in the stage
	Draft  string   // its name
}

// busy is held, for reading, by all work that this process has under way.
var busy sync.RWMutex

// do calls f with the stage's task. It posts an error on the board, because Beam mangles it.
func (j Job) do(ctx context.Context, f func(context.Context, Task) error) (err error) {
	busy.RLock()
	defer busy.RUnlock()
	ctx, stop := j.Site.Board.WhileOpen(ctx)
	defer stop()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	defer func() {
		if errors.Is(err, context.Canceled) {
			err = context.Cause(ctx)
		} else if err != nil && (!errors.Is(err, artifact.ErrUnfinished) || j.Site.Board.Failure() == nil) {
			// Prism may try to commit after a shard has failed, whose error says more.
			j.Site.Board.Fail(fmt.Errorf("%s: %w", j.Stage.Name, err))
		}
	}()

	task := reflect.New(tasks[j.Stage.Kind])
	if err := json.Unmarshal(j.Stage.Settings, task.Interface()); err != nil {
		return err
	}
	return f(ctx, task.Elem().Interface().(Task))
}

func (j Job) blocksOf(task Task) ([]string, error) {
	if task, ok := task.(fanned); ok {
		return task.blocks(&work{Job: j})
	}
	return []string{""}, nil
}

type listFn struct{ Job }

func (fn *listFn) ProcessElement(ctx context.Context, _ []byte, _ func(*string) bool, emit func(shard)) error {
	var blocks []string
	var draft artifact.Draft
	var device torch.Device
	err := fn.do(ctx, func(_ context.Context, task Task) (err error) {
		if device, err = fn.device(); err != nil {
			return err
		}
		if draft, err = fn.Site.Root.Draft(fn.Stage); err != nil {
			return err
		}
		// A runner may retry a whole job, and a parent that ran again may have given the same output.
		if _, err := fn.Site.Root.Done(fn.Stage); !artifact.Pending(err) {
			return err
		}
		blocks, err = fn.blocksOf(task)
		return err
	})
	shards := len(blocks)
	if fn.Site.Shards > 0 {
		shards = min(fn.Site.Shards, len(blocks))
	} else if device.IsGPU() {
		shards = (len(blocks) + gpuShardBlocks - 1) / gpuShardBlocks
	}
	for i := range shards {
		emit(shard{blocks[i*len(blocks)/shards : (i+1)*len(blocks)/shards], len(blocks), draft.Name()})
	}
	return err
}

type runFn struct{ Job }

func (fn *runFn) ProcessElement(ctx context.Context, s shard) (int, error) {
	return len(s.Blocks), fn.do(ctx, func(ctx context.Context, task Task) error {
		device, err := fn.device()
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(nn.BlocksAtOnce(device))
		for _, block := range s.Blocks {
			group.Go(func() error { return fn.makeBlock(ctx, task, s, block) })
		}
		return group.Wait()
	})
}

func (fn *runFn) makeBlock(ctx context.Context, task Task, s shard, block string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	draft, progress := fn.Site.Root.Reopen(fn.Stage, s.Draft), fn.Site.Board.Reporter(fn.Stage.Key, block, s.Of)
	err := draft.Make(block, func(dir string) (schemas.Cost, error) {
		w := &work{Job: fn.Job, block: block, dir: dir, checkpoint: draft.Checkpoint(), progress: progress}
		started := time.Now()
		err := task.run(ctx, w)
		if w.cost.Backend == "" {
			w.cost.Seconds = time.Since(started).Seconds()
		}
		return w.cost, err
	})
	if err == nil {
		progress(1, 1)
	}
	return err
}

type waitFn struct{}

func (*waitFn) ProcessElement(impulse []byte, _ func(*int) bool) []byte { return impulse }

type commitFn struct{ Job }

func (fn *commitFn) ProcessElement(ctx context.Context, _ []byte) (string, error) {
	err := fn.do(ctx, func(_ context.Context, task Task) error {
		draft, err := fn.Site.Root.Draft(fn.Stage)
		if err != nil {
			return err
		}
		blocks, err := fn.blocksOf(task)
		if err != nil {
			return err
		}
		return draft.Commit(blocks)
	})
	if err == nil {
		fn.Site.Board.Committed(fn.Stage.Key)
	}
	return fn.Stage.Key, err
}
