// Package transforms has the stages of an experiment, one Task to a file, and
// the Beam transform that runs any of them.
//
// Beam carries only the names of shards and the keys of finished stages. Rows
// and weights stay in the output folder.
package transforms

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"reask/internal/artifact"
	"reask/schemas"
)

// Task is what a stage does. Its fields are its settings, and enter its key as JSON.
type Task interface {
	// Kind names the task. Its version must rise whenever the same settings and
	// inputs come to give another output.
	Kind() (name string, version int)
	run(ctx context.Context, w *work) error
}

// sharded is a Task that runs once for each shard, and not just once.
type sharded interface {
	shards(w *work) ([]string, error)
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
}

// Apply adds a stage to a pipeline, to start once its parents are committed. The
// parents and the result are each a PCollection<string> of one key.
//
//	Impulse → list shards → Reshuffle → run each → commit
func Apply(s beam.Scope, site Site, stage schemas.Stage, parents ...beam.PCollection) beam.PCollection {
	s = s.Scope(stage.Name)
	job := Job{site, stage}
	// Side inputs make a step wait for a whole collection, and keep Beam from
	// fusing two stages into one unit of retry.
	ready := beam.Flatten(s, append(parents, beam.Create(s, ""))...)
	shards := beam.ParDo(s, &listFn{job}, beam.Impulse(s), beam.SideInput{Input: ready})
	done := beam.ParDo(s, &runFn{job}, beam.Reshuffle(s, shards))
	return beam.ParDo(s, &commitFn{job}, beam.Impulse(s), beam.SideInput{Input: done})
}

func init() {
	beam.RegisterDoFn(reflect.TypeFor[listFn]())
	beam.RegisterDoFn(reflect.TypeFor[runFn]())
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
	Name    string // a file of the parent; empty if the task runs once
	Of      int
	Backend string  // once it has run
	Seconds float64 // likewise
}

// do calls f with the stage's task. It posts an error on the board, because Beam mangles it.
func (j Job) do(ctx context.Context, f func(Task, *work) error) error {
	task := reflect.New(tasks[j.Stage.Kind])
	err := json.Unmarshal(j.Stage.Settings, task.Interface())
	if err == nil {
		err = f(task.Elem().Interface().(Task), &work{Job: j})
	}
	if err != nil && ctx.Err() == nil {
		j.Site.Board.Fail(fmt.Errorf("%s: %w", j.Stage.Name, err))
	}
	return err
}

// pending is false for a stage that turns out to be done: a runner may retry a
// whole job, and a parent that ran again may have given the same output.
func (j Job) pending() (bool, error) {
	_, err := j.Site.Root.Done(j.Stage)
	if artifact.Pending(err) {
		return true, nil
	}
	return false, err
}

func shardsOf(task Task, w *work) ([]string, error) {
	if task, ok := task.(sharded); ok {
		return task.shards(w)
	}
	return []string{""}, nil
}

type listFn struct{ Job }

func (fn *listFn) ProcessElement(ctx context.Context, _ []byte, _ func(*string) bool, emit func(shard)) error {
	return fn.do(ctx, func(task Task, w *work) error {
		if pending, err := fn.pending(); !pending {
			return err
		}
		names, err := shardsOf(task, w)
		if err != nil {
			return err
		}
		if err := fn.Site.Root.Begin(fn.Stage.Key); err != nil {
			return err
		}
		for _, name := range names {
			emit(shard{Name: name, Of: len(names)})
		}
		return nil
	})
}

type runFn struct{ Job }

func (fn *runFn) ProcessElement(ctx context.Context, s shard) (shard, error) {
	err := fn.do(ctx, func(task Task, w *work) error {
		w.shard, w.started, w.progress = s.Name, time.Now(), fn.Site.Board.Reporter(fn.Stage.Key, s.Name, s.Of)
		if err := task.run(ctx, w); err != nil {
			return err
		}
		w.progress(1, 1)
		s.Backend, s.Seconds = w.backend, time.Since(w.started).Seconds()
		return nil
	})
	return s, err
}

type commitFn struct{ Job }

func (fn *commitFn) ProcessElement(ctx context.Context, _ []byte, next func(*shard) bool) (string, error) {
	return fn.Stage.Key, fn.do(ctx, func(task Task, w *work) error {
		if pending, err := fn.pending(); !pending {
			return err
		}
		names, err := shardsOf(task, w)
		if err != nil {
			return err
		}
		var s shard
		count, seconds, backend := 0, 0.0, ""
		for next(&s) {
			count, seconds, backend = count+1, seconds+s.Seconds, s.Backend
		}
		if count != len(names) { // an empty collection releases a side input too
			return fmt.Errorf("only %d of %d shards finished: run again", count, len(names))
		}
		return fn.Site.Root.Commit(fn.Stage, backend, seconds)
	})
}
