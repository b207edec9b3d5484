package stage_test

import (
	"context"
	"fmt"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"reask/internal/artifact"
	"reask/runners"
	"reask/transforms/stage"
)

type greeting struct {
	Text string `json:"text"`
}

func (greeting) Kind() (string, int) { return "greeting", 1 }

func (g greeting) Run(_ context.Context, w *stage.Work) error {
	return stage.Write(w, "greeting.parquet", []greeting{g})
}

func printFiles(output stage.Output) { fmt.Println(output.Files) }

func init() {
	stage.Register(greeting{})
	beam.RegisterFunction(printFiles)
}

// A stage is a Beam transform, whose collection any other can take up.
func ExampleRef_Collection() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	root := artifact.Root(dir)
	site := stage.Site{Root: root, Board: root.Board("example")}

	var graph stage.Graph
	hello, _ := graph.Add("", greeting{"Hello"}, nil, "greeting")
	pipeline, scope := beam.NewPipelineWithRoot()
	job := stage.NewJob(scope, site, graph.Stages)
	beam.ParDo0(scope, printFiles, hello.Collection(job))

	fmt.Println(site.Board.Open(), runners.Local(context.Background(), pipeline))
	// Output:
	// [greeting.parquet]
	// <nil> <nil>
}
