package runners

import (
	"context"
	"os"
	"runtime"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
)

// oneJob guards Beam's job options, which are global.
var oneJob sync.Mutex

// Local runs a pipeline on Prism, with this process as its only worker. Once ctx
// is cancelled it returns without waiting for the steps under way.
func Local(ctx context.Context, pipeline *beam.Pipeline) error {
	initialise()
	oneJob.Lock()
	defer oneJob.Unlock()

	// Some of Prism's goroutines spin until an answer comes. With few cores they would
	// take every thread, and keep the ones that bring it waiting.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 8))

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
