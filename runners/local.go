// Package runners executes Beam pipelines.
package runners

import (
	"context"
	"log/slog"
	"os"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/harness"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/hooks"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
)

var initialise = sync.OnceFunc(func() {
	beam.Init()
	// Workers report through the store, so Beam's log has nothing for users.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	hooks.DisableHook(harness.DefaultRemoteLoggingHook)
})

// oneJob guards Beam's job options, which are global.
var oneJob sync.Mutex

// Local runs a pipeline on Prism, with this process as its only worker. Once ctx
// is cancelled it returns without waiting for the steps under way.
func Local(ctx context.Context, pipeline *beam.Pipeline) error {
	initialise()
	oneJob.Lock()
	defer oneJob.Unlock()

	// This is Beam's loopback mode, without the temporary file that it leaves
	// behind in place of a worker binary.
	worker, err := extworker.StartLoopback(ctx, 0)
	if err != nil {
		return err
	}
	defer func() { _ = worker.Stop(ctx) }() // always nil
	*jobopts.EnvironmentType, *jobopts.EnvironmentConfig = "external", worker.EnvironmentConfig(ctx)
	*jobopts.WorkerBinary = os.DevNull

	_, err = prism.Execute(ctx, pipeline)
	return err
}
