package stage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"golang.org/x/sync/errgroup"

	"reask/internal/artifact"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/torch"
	"reask/schemas"
)

func init() {
	beam.RegisterDoFn(reflect.TypeFor[readFn]())
	beam.RegisterDoFn(reflect.TypeFor[listFn]())
	beam.RegisterDoFn(reflect.TypeFor[runFn]())
	beam.RegisterDoFn(reflect.TypeFor[gatherFn]())
	beam.RegisterDoFn(reflect.TypeFor[commitFn]())
	// Flink cannot read a side input of Beam's rows, which a struct would be by default.
	for _, element := range []reflect.Type{reflect.TypeFor[Output](), reflect.TypeFor[shard]()} {
		beam.RegisterType(element)
		beam.RegisterCoder(element, encodeElement, decodeElement)
	}
}

func encodeElement(element beam.T) ([]byte, error) { return json.Marshal(element) }

func decodeElement(of reflect.Type, data []byte) (beam.T, error) {
	element := reflect.New(of)
	err := json.Unmarshal(data, element.Interface())
	return element.Elem().Interface(), err
}

// Assignment is all that a worker is told about a stage.
type Assignment struct {
	Site  Site
	Stage schemas.Stage
}

// shard is the blocks of a stage that a worker takes together.
type shard struct {
	Blocks []string // files of the parent; one empty name if the task runs once
	Of     int      // blocks in the stage
	Draft  string   // its name; empty if the stage is done already
}

// busy is held, for reading, by all work that this process has under way.
var busy sync.RWMutex

// Release waits for the work that this process has under way, and frees
// its models. Beam neither waits for a cancelled job nor tears its steps down.
func Release() error {
	busy.Lock()
	defer busy.Unlock()
	return torch.Do(func() error {
		loaded.Clear()
		return nil
	})
}

// do calls f while the run goes on. It posts an error on the board, because Beam mangles it.
func (a Assignment) do(ctx context.Context, f func(context.Context) error) error {
	busy.RLock()
	defer busy.RUnlock()
	ctx, stop := a.Site.Board.WhileOpen(ctx)
	defer stop()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err := f(ctx)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	// Prism may go on after a shard has failed, whose error says more.
	followsFailure := errors.Is(err, artifact.ErrUnfinished) && a.Site.Board.Failure() != nil
	if err != nil && !followsFailure {
		a.Site.Board.Fail(fmt.Errorf("%s: %w", a.Stage.Name, err))
	}
	return err
}

func (a Assignment) output() (Output, error) {
	dir := a.Site.Root.Stage(a.Stage.Key)
	manifest, err := artifact.ReadManifest(dir)
	return Output{Key: a.Stage.Key, Dir: dir, Files: slices.Sorted(maps.Keys(manifest.Outputs))}, err
}

// readFn stands for a stage that was done before the job.
type readFn struct{ Assignment }

func (fn *readFn) ProcessElement(ctx context.Context, _ []byte) (output Output, err error) {
	err = fn.do(ctx, func(context.Context) (err error) {
		output, err = fn.output()
		return err
	})
	return output, err
}

// listFn deals the blocks of a parent into shards. There is always at least one.
type listFn struct{ Assignment }

func (fn *listFn) ProcessElement(ctx context.Context, _ []byte, parents func(*Output) bool, emit func(shard)) error {
	files := map[string][]string{}
	for parent := (Output{}); parents(&parent); parent = (Output{}) {
		files[parent.Key] = parent.Files
	}
	return fn.do(ctx, func(context.Context) error {
		for _, key := range Parents(fn.Stage) {
			if _, finished := files[key]; !finished {
				return artifact.ErrUnfinished
			}
		}
		// A runner may retry a whole job, and a parent that ran again may have given the same output.
		if _, err := fn.Site.Root.Done(fn.Stage); !artifact.Pending(err) {
			emit(shard{})
			return err
		}
		return fn.deal(files, emit)
	})
}

// deal takes the files of each parent by its key.
func (fn *listFn) deal(files map[string][]string, emit func(shard)) error {
	task, atOnce, err := fn.open()
	if err != nil {
		return err
	}
	draft, err := fn.Site.Root.Draft(fn.Stage)
	if err != nil {
		return err
	}
	blocks := []string{""}
	if fanned, ok := task.(Fanned); ok {
		role, parts := fanned.Blocks()
		blocks = artifact.Within(files[fn.Stage.Inputs[role].Stage], parts...)
	}
	shards := len(blocks)
	if fn.Site.Shards > 0 {
		shards = min(fn.Site.Shards, len(blocks))
	} else if atOnce > 1 {
		shards = (len(blocks) + overlappingBlocks - 1) / overlappingBlocks
	}
	shards = max(shards, 1)
	for i := range shards {
		emit(shard{blocks[i*len(blocks)/shards : (i+1)*len(blocks)/shards], len(blocks), draft.Name()})
	}
	return nil
}

// runFn passes a shard on once its blocks are made.
type runFn struct{ Assignment }

func (fn *runFn) ProcessElement(ctx context.Context, s shard) (shard, error) {
	return s, fn.do(ctx, func(ctx context.Context) error {
		task, atOnce, err := fn.open()
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(atOnce)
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
	draft := fn.Site.Root.Reopen(fn.Stage, s.Draft)
	progress := fn.Site.Board.Reporter(fn.Stage.Key, block, s.Of)
	err := draft.Make(block, func(dir string) (schemas.Cost, error) {
		w := &Work{Assignment: fn.Assignment, Block: block, Progress: progress, dir: dir}
		w.Checkpoint = draft.Checkpoint()
		started := time.Now()
		err := task.Run(ctx, w)
		w.cost.Seconds = time.Since(started).Seconds() - w.waited
		if len(models.TreeOf(task).Services()) > 0 {
			w.cost.Asked = askedSince(started, w.cost.Usage)
		}
		return w.cost, err
	})
	if err == nil {
		progress(1, 1)
	}
	return err
}

// askedSince is the time of a block's work, reaching back to the oldest stored reply that it took.
func askedSince(started time.Time, usages map[string]schemas.Usage) schemas.Span {
	span := schemas.Span{From: started.UTC(), To: time.Now().UTC()}
	for _, usage := range usages {
		span = span.Join(schemas.Span{From: usage.Oldest, To: usage.Oldest})
	}
	return span
}

// gatherFn joins the shards that are made. If one failed and the runner went on, it gives nothing.
type gatherFn struct{}

func (*gatherFn) ProcessElement(_ []byte, shards func(*shard) bool, emit func(shard)) {
	whole := shard{Of: -1}
	for s := (shard{}); shards(&s); s = (shard{}) {
		whole = shard{append(whole.Blocks, s.Blocks...), s.Of, s.Draft}
	}
	slices.Sort(whole.Blocks)
	whole.Blocks = slices.Compact(whole.Blocks)
	if len(whole.Blocks) == whole.Of {
		emit(whole)
	}
}

type commitFn struct{ Assignment }

func (fn *commitFn) ProcessElement(ctx context.Context, whole shard) (output Output, err error) {
	err = fn.do(ctx, func(context.Context) error {
		if whole.Draft != "" {
			draft, err := fn.Site.Root.Draft(fn.Stage)
			if err != nil {
				return err
			}
			if err := draft.Commit(whole.Blocks); err != nil {
				return err
			}
		}
		fn.Site.Board.Committed(fn.Stage.Key)
		output, err = fn.output()
		return err
	})
	return output, err
}
