package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/gofrs/flock"
	"go.yaml.in/yaml/v3"

	"reask/internal/artifact"
	"reask/internal/hub"
	"reask/internal/report"
	"reask/internal/store"
	"reask/models/torch"
	"reask/schemas"
	"reask/transforms"
)

const pollEvery = 250 * time.Millisecond

// Options say where and how far a graph is run. None of them changes a result's key.
type Options struct {
	Out    string
	Until  string // a stage's name or its beginning; empty for all
	Device string
	Runner func(context.Context, *beam.Pipeline) error

	// These may be nil.
	Download hub.Progress
	// Progress hears of a stage once it has begun, and last with a share of 1. A
	// stage is paused while its shards wait for their turn.
	Progress func(stage string, share float64, paused bool)
	Waiting  func() // another run has the folder
}

// Refusal is an error that stopped a run before any work, because of what it was given.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// Run runs what is not yet done, as one Beam job, and writes the results.
func (g *Graph) Run(ctx context.Context, o Options) (*report.Results, error) {
	stages, err := g.until(o.Until)
	if err != nil {
		return nil, Refusal{err}
	}
	if _, err := torch.NewBackend(o.Device, g.Experiment.Precision); err != nil {
		return nil, Refusal{err}
	}
	root, unlock, err := claim(ctx, o)
	if err != nil {
		return nil, Refusal{err}
	}
	defer unlock()

	planned, err := plan(root, stages)
	if err != nil {
		return nil, Refusal{err}
	}
	var pending []schemas.Stage
	seen := map[string]bool{} // two names may share a key
	for i, stage := range stages {
		if !planned[i].Cached && !seen[stage.Key] {
			pending, seen[stage.Key] = append(pending, stage), true
		}
	}
	if err := g.prepareModels(ctx, pending, o.Download); err != nil {
		return nil, Refusal{err}
	}

	id := time.Now().UTC().Format("20060102-150405.000")
	dir := filepath.Join(root.Runs(), id)
	if err := g.record(dir, stages); err != nil {
		return nil, err
	}
	if len(pending) > 0 {
		site := transforms.Site{Root: root, Board: artifact.Board(filepath.Join(dir, "progress")), Device: o.Device}
		if err := execute(ctx, site, pending, o); err != nil {
			return nil, err
		}
	}

	results, err := g.results(root, planned)
	if err != nil {
		return nil, err
	}
	results.Run = id
	if err := results.Write(dir); err != nil || o.Until != "" { // part of a run does not replace the latest results
		return results, err
	}
	return results, results.Write(string(root))
}

// claim makes the output folder, and waits until no other run is using it.
func claim(ctx context.Context, o Options) (root artifact.Root, unlock func(), err error) {
	dir, err := filepath.Abs(o.Out)
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return "", nil, fmt.Errorf("--out: %w", err)
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		if o.Waiting != nil {
			o.Waiting()
		}
		_, err = lock.TryLockContext(ctx, pollEvery)
	}
	return artifact.Root(dir), func() { _ = lock.Unlock() }, err // the lock also ends with the process
}

// record writes what a run is about to do.
func (g *Graph) record(dir string, stages []schemas.Stage) error {
	return errors.Join(
		store.WriteJSON(filepath.Join(dir, stagesFile), stages),
		store.Write(filepath.Join(dir, "experiment.yaml"), func(out io.Writer) error {
			encoder := yaml.NewEncoder(out)
			encoder.SetIndent(2)
			return errors.Join(encoder.Encode(g.resolved), encoder.Close())
		}),
	)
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

// execute runs the job, and passes its progress on.
func execute(ctx context.Context, site transforms.Site, stages []schemas.Stage, o Options) error {
	job, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error)
	go func() { ended <- o.Runner(job, Pipeline(site, stages)) }()

	committed := map[string]bool{}
	var err error
	for running := true; running; {
		select {
		case err = <-ended:
			running = false
		case <-time.After(pollEvery):
		}
		for _, stage := range stages {
			if committed[stage.Key] || o.Progress == nil {
				continue
			}
			switch share, working := site.Board.Progress(stage.Key); {
			case share == 0 && !working: // not begun, so a manifest would be an old one
			case exists(filepath.Join(site.Root.Stage(stage.Key), artifact.ManifestFile)):
				committed[stage.Key] = true
				o.Progress(stage.Name, 1, false)
			default:
				o.Progress(stage.Name, min(share, 0.99), !working)
			}
		}
	}

	cancel()
	err = cmp.Or(ctx.Err(), site.Board.Failure(), err)
	err = cmp.Or(err, transforms.Release(), os.RemoveAll(string(site.Board)))
	if err != nil {
		return err
	}
	// A job that was cancelled at the runner ends without an error: only manifests count.
	for _, stage := range stages {
		if _, err := site.Root.Done(stage); err != nil {
			return fmt.Errorf("the job ended, but %s is not done (%w): run again", stage.Name, err)
		}
	}
	return nil
}
