// Package runners executes Beam pipelines: on Prism in this process, on Dataflow,
// or on any portable job service.
package runners

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/harness"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/hooks"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// ServeIfWorker never returns in a process that Beam's boot program started.
func ServeIfWorker() {
	if len(os.Args) > 1 && os.Args[1] == "--worker=true" {
		go exitWith(os.Getppid())
		flag.Parse()
		beam.Init()
	}
}

// exitWith ends this process once its parent has ended. A runner stops a worker by
// killing the boot program, which would leave this one holding its models for ever.
func exitWith(parent int) {
	for os.Getppid() == parent {
		time.Sleep(250 * time.Millisecond)
	}
	os.Exit(1)
}

var initialise = sync.OnceFunc(func() {
	beam.Init()
	// Workers report through the store, so Beam's log has nothing for users.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	hooks.DisableHook(harness.DefaultRemoteLoggingHook)
})

// model gives a pipeline's portable form, for workers in an environment of this kind.
//
// Jobs are put together here and not by Beam's runners, which are set through
// global flags, copy those into the job, and do not stop when they are cancelled.
func model(ctx context.Context, pipeline *beam.Pipeline, urn, config string) (*pipepb.Pipeline, error) {
	initialise()
	edges, _, err := pipeline.Build()
	if err != nil {
		return nil, err
	}
	environment, err := graphx.CreateEnvironment(ctx, urn, func(context.Context) string { return config })
	if err != nil {
		return nil, err
	}
	return graphx.Marshal(edges, &graphx.Options{Environment: environment})
}
