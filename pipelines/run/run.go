// Package run plans a graph, runs its unfinished stages as one Beam job, and writes the results.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"reask/internal/artifact"
	"reask/internal/spelling"
	"reask/internal/store"
	"reask/models/torch"
	"reask/pipelines"
	"reask/pipelines/results"
	"reask/schemas"
	"reask/transforms/stage"
)

// Options say where and how far a graph is run. None of them changes a result's key.
type Options struct {
	Out             string
	Until           string        // a stage's name or its beginning; empty for all
	Device          string        // auto if it is empty
	Shards          int           // of a stage that fans out; 0 leaves it to the device
	CheckpointEvery time.Duration // ten minutes if it is 0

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

// run is one go at some stages of a graph.
type run struct {
	Options `json:"-"`
	graph   *pipelines.Graph
	root    artifact.Root
	stages  []schemas.Stage

	ID      string                 `json:"run"`
	Planned []schemas.PlannedStage `json:"planned"` // one for each of the stages
}

// Run runs what is not yet done, as one Beam job, and writes the results and their report.
// A gate or a requirement that fails is no error: the results say so.
func Run(ctx context.Context, graph *pipelines.Graph, o Options) (*schemas.Results, error) {
	o.Device = cmp.Or(o.Device, "auto")
	o.CheckpointEvery = cmp.Or(o.CheckpointEvery, 10*time.Minute)
	graph.Settle()
	r := &run{Options: o, graph: graph, stages: graph.Until(o.Until)}
	if err := r.check(); err != nil {
		return nil, pipelines.Refuse(err)
	}
	ctx, root, unlock, err := claim(ctx, o)
	if err != nil {
		return nil, pipelines.Refuse(err)
	}
	defer unlock()
	r.root = root
	baseline, err := r.prepareGate()
	if err != nil {
		return nil, pipelines.Refuse(err)
	}

	collected, err := r.attach(ctx)
	if err == nil && !collected {
		err = r.start(ctx)
	}
	if err != nil {
		return nil, err
	}
	gathered, err := results.Gather(graph, root, r.Planned)
	if err != nil {
		return nil, err
	}
	asked, err := r.askedCost()
	if err != nil {
		return nil, err
	}
	gathered.Run = r.ID
	gathered.StoredSince = r.storedSince(asked.Asked)
	results.Advise(gathered, o.Out)
	if o.Until != "" { // part of a run does not replace the latest results
		return gathered.Results, gathered.Write(r.dir())
	}
	if err := r.publish(gathered, baseline); err != nil {
		return gathered.Results, err
	}
	return gathered.Results, r.endRound(asked.Unsettled())
}

func (r *run) check() error {
	if err := r.graph.Check(); err != nil {
		return err
	}
	if len(r.stages) == 0 {
		var names []string
		for _, s := range r.graph.Stages {
			names = append(names, s.Name)
		}
		return fmt.Errorf("--until: there is no stage %q: %s", r.Until, spelling.Suggest(r.Until, names))
	}
	if r.Runner == nil && r.Service == nil {
		return errors.New("the options have no runner: set Runner to runners.Local")
	}
	_, err := r.backend()
	return err
}

// backend is what this process tries the models on.
func (r *run) backend() (torch.Backend, error) {
	if r.Elsewhere {
		_, err := torch.ParseDevice(r.Device)
		return torch.Reference, err
	}
	return torch.NewBackend(r.Device, r.graph.Settings.Precision)
}

// claim waits until no other process is using the output folder.
func claim(ctx context.Context, o Options) (held context.Context, root artifact.Root, unlock func(), err error) {
	dir, err := store.Abs(o.Out)
	root = artifact.Root(dir)
	if err == nil {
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
	for i, s := range r.stages {
		if !r.Planned[i].Cached && !seen[s.Key] {
			stages = append(stages, s)
			seen[s.Key] = true
		}
	}
	return stages
}

// start plans a run, records it, and sees its job through.
func (r *run) start(ctx context.Context) (err error) {
	if err := r.root.CloseBoards(); err != nil {
		return err
	}
	if r.Planned, err = plan(r.root, r.stages, r.graph.Settings.Round); err != nil {
		return pipelines.Refuse(err)
	}
	for _, planned := range r.Planned {
		if planned.Stale {
			r.say("%s runs again, as it is %s", planned.Name, planned.Reason)
		}
	}
	pending := r.pending()
	if err := r.prepare(ctx, pending); err != nil {
		return pipelines.Refuse(err)
	}
	r.ID = time.Now().UTC().Format(artifact.RunLayout)
	if err := errors.Join(r.beginRound(), r.record(), r.reopenUnsettled()); err != nil || len(pending) == 0 {
		return err
	}
	if r.Elsewhere {
		if err := errors.Join(stage.Release(), r.share(ctx, pending)); err != nil {
			return err
		}
	}
	if err := r.board().Open(); err != nil {
		return err
	}
	site := stage.Site{
		Root: r.root, Board: r.board(), Device: r.Device, Access: r.graph.Access,
		Fresh: r.graph.Settings.Round.Fresh, Regrade: r.graph.Settings.Round.Regrade,
		Shards: r.Shards, CheckpointEvery: r.CheckpointEvery,
	}
	pipeline := stage.Pipeline(site, pending)
	if r.Runner == nil {
		return r.submit(ctx, r.graph.Name, pipeline)
	}

	job, cancel := context.WithCancel(ctx)
	err = r.watch(func() error { return r.Runner(job, pipeline) })
	cancel()
	if ctx.Err() != nil && !r.Elsewhere {
		r.say("saving a checkpoint of any training; interrupt again to stop at once")
	}
	if err := stage.Release(); err != nil {
		return err
	}
	return r.conclude(ctx, err)
}

// prepare refuses to run a stage again whose folder holds one of the run's own inputs, and tries the models.
func (r *run) prepare(ctx context.Context, pending []schemas.Stage) error {
	read := artifact.StagesRead(r.stages)
	for _, s := range pending {
		if read[s.Key] && store.Exists(r.root.Stage(s.Key)) {
			return fmt.Errorf("%s has to run again, which would replace an input of this experiment: "+
				"copy what you use out of %s, and name the copy", s.Name, r.root.Stage(s.Key))
		}
	}
	backend, err := r.backend()
	billed := r.Runner == nil // such a job would start, and fail at its first request
	if err == nil && (billed || !r.Elsewhere) {
		err = r.graph.CheckSecrets(pending, billed)
	}
	if err != nil {
		return err
	}
	if err := r.graph.Prepare(ctx, pending, backend); err != nil {
		return errors.Join(err, stage.Release())
	}
	return nil
}

// record writes what a run is about to do.
func (r *run) record() error {
	if err := store.WriteJSON(store.Join(r.dir(), artifact.StagesFile), r.stages); err != nil {
		return err
	}
	experiment := r.graph.Resolved
	if experiment == nil { // gc tells experiments apart by this name
		experiment = fmt.Appendf(nil, "# A Go program built this experiment.\nname: %q\n", r.graph.Name)
	}
	return store.WriteBytes(store.Join(r.dir(), artifact.ExperimentFile), experiment)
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
