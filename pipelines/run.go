package pipelines

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"go.yaml.in/yaml/v3"

	"reask/internal/artifact"
	"reask/internal/hub"
	"reask/internal/report"
	"reask/internal/store"
	"reask/models/torch"
	"reask/schemas"
	"reask/transforms"
)

// Options say where and how far a graph is run. None of them changes a result's key.
type Options struct {
	Out             string
	Until           string // a stage's name or its beginning; empty for all
	Device          string
	Shards          int           // of a stage that fans out; 0 leaves it to the device
	CheckpointEvery time.Duration // 0 is after every step

	Gate    string // an earlier run to compare with: a pin or an id in Out, or a folder
	Strict  bool   // the gate also fails what is inconclusive
	Pin     string // a name for this run, unless it fails the gate
	History string // its folder, if not the one in Out

	// Runner runs a job to its end. Without one, Service gets the job.
	Runner func(context.Context, *beam.Pipeline) error
	// Elsewhere is whether the workers are other processes, which see nothing but Out.
	Elsewhere bool
	// Service also follows a job that an earlier run left in Out.
	Service Service
	Detach  bool // from a job on the Service, with the error Detached

	// These may be nil.
	Download hub.Progress
	// Progress hears of a stage once it has begun, and last with a share of 1. A
	// stage is paused while its shards wait for their turn.
	Progress func(stage string, share float64, paused bool)
	Say      func(line string)
}

func (o Options) say(format string, args ...any) {
	if o.Say != nil {
		o.Say(fmt.Sprintf(format, args...))
	}
}

// Refusal is an error that stopped a run before any work, because of what it was given.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

const runIDLayout = "20060102-150405.000"

// run is one go at some stages.
type run struct {
	Options `json:"-"`
	root    artifact.Root
	stages  []schemas.Stage

	ID      string         `json:"run"`
	Planned []report.Stage `json:"planned"` // one for each of the stages
}

// Run runs what is not yet done, as one Beam job, and writes the results.
func (g *Graph) Run(ctx context.Context, o Options) (_ *report.Results, err error) {
	r := &run{Options: o}
	if r.stages, err = g.until(o.Until); err != nil {
		return nil, Refusal{err}
	}
	if o.Elsewhere {
		_, err = torch.ParseDevice(o.Device)
	} else {
		_, err = torch.NewBackend(o.Device, g.Experiment.Precision)
	}
	if err != nil {
		return nil, Refusal{err}
	}
	ctx, root, unlock, err := claim(ctx, o)
	if err != nil {
		return nil, Refusal{err}
	}
	defer unlock()
	r.root = root
	gate, err := g.prepareGate(r)
	if err != nil {
		return nil, Refusal{err}
	}

	collected, err := r.attach(ctx)
	if err == nil && !collected {
		err = g.start(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	results, err := g.results(root, r.Planned)
	if err != nil {
		return nil, err
	}
	results.Run = r.ID
	if o.Until != "" { // part of a run does not replace the latest results
		return results, results.Write(r.dir())
	}
	return results, g.publish(r, results, gate)
}

// claim waits until no other process is using the output folder.
func claim(ctx context.Context, o Options) (held context.Context, root artifact.Root, unlock func(), err error) {
	dir, err := store.Abs(o.Out)
	if root = artifact.Root(dir); err == nil {
		held, unlock, err = store.Lock(ctx, root.LockFile(), func() { o.say("waiting for another run in %s", o.Out) })
	}
	if err != nil {
		return nil, "", nil, fmt.Errorf("--out: %w", err)
	}
	return held, root, unlock, nil
}

func (r *run) dir() string           { return store.Join(r.root.Runs(), r.ID) }
func (r *run) board() artifact.Board { return r.root.Board(r.ID) }

// pending gives the stages that the job has to do.
func (r *run) pending() (stages []schemas.Stage) {
	seen := map[string]bool{} // two names may share a key
	for i, stage := range r.stages {
		if !r.Planned[i].Cached && !seen[stage.Key] {
			stages, seen[stage.Key] = append(stages, stage), true
		}
	}
	return stages
}

// start plans a run, records it, and sees its job through.
func (g *Graph) start(ctx context.Context, r *run) (err error) {
	if err := r.root.CloseBoards(); err != nil {
		return err
	}
	if r.Planned, err = plan(r.root, r.stages); err != nil {
		return Refusal{err}
	}
	for _, stage := range r.Planned {
		if stale(stage) {
			r.say("%s runs again, as it is %s", stage.Name, stage.Reason)
		}
	}
	pending := r.pending()
	if err := checkReplaced(r.root, pending, r.stages); err != nil {
		return Refusal{err}
	}
	if err := g.prepareModels(ctx, pending, r.Download); err != nil {
		return Refusal{err}
	}
	r.ID = time.Now().UTC().Format(runIDLayout)
	if err := g.record(r.dir(), r.stages); err != nil || len(pending) == 0 {
		return err
	}
	if r.Elsewhere {
		if err := r.share(ctx, pending); err != nil {
			return err
		}
	}
	if err := r.board().Open(); err != nil {
		return err
	}
	pipeline := Pipeline(transforms.Site{Root: r.root, Board: r.board(), Device: r.Device, Shards: r.Shards, CheckpointEvery: r.CheckpointEvery}, pending)
	if r.Runner == nil {
		return r.submit(ctx, g.Experiment.Name, pipeline)
	}

	job, cancel := context.WithCancel(ctx)
	err = r.watch(func() error { return r.Runner(job, pipeline) })
	cancel()
	if ctx.Err() != nil && !r.Elsewhere {
		r.say("saving a checkpoint of any training; interrupt again to stop at once")
	}
	if err := transforms.Release(); err != nil {
		return err
	}
	return r.conclude(ctx, err)
}

// record writes what a run is about to do.
func (g *Graph) record(dir string, stages []schemas.Stage) error {
	if err := store.WriteJSON(store.Join(dir, artifact.StagesFile), stages); err != nil {
		return err
	}
	return store.Write(store.Join(dir, artifact.ExperimentFile), func(out io.Writer) error {
		encoder := yaml.NewEncoder(out)
		encoder.SetIndent(2)
		return errors.Join(encoder.Encode(g.resolved), encoder.Close())
	})
}

// share gives the stages copies, in the output folder, of what only this machine has.
func (r *run) share(ctx context.Context, stages []schemas.Stage) (err error) {
	copies := map[schemas.Input]schemas.Input{}
	for i := range stages {
		stages[i].Inputs = maps.Clone(stages[i].Inputs)
		for role, input := range stages[i].Inputs {
			if input.Stage != "" || store.Remote(input.Path) {
				continue
			}
			if _, copied := copies[input]; !copied {
				r.say("copying %s for the workers", input.Path)
				if copies[input], err = r.root.Share(input); err != nil || ctx.Err() != nil {
					return errors.Join(err, context.Cause(ctx))
				}
			}
			stages[i].Inputs[role] = copies[input]
		}
	}
	return context.Cause(ctx)
}

// Pipeline turns stages, parents first, into a Beam pipeline. Parents that are
// not among them must be done.
func Pipeline(site transforms.Site, stages []schemas.Stage) *beam.Pipeline {
	pipeline, scope := beam.NewPipelineWithRoot()
	committed := map[string]beam.PCollection{}
	for _, stage := range stages {
		var parents []beam.PCollection
		for _, key := range parentsOf(stage) {
			if parent, pending := committed[key]; pending {
				parents = append(parents, parent)
			}
		}
		committed[stage.Key] = transforms.Apply(scope, site, stage, parents...)
	}
	return pipeline
}
