package transforms

import (
	"context"
	"fmt"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/runners"
	"reask/schemas"
)

// Polite is a new kind of stage. Its fields are its settings.
type Polite struct {
	Opening string `json:"opening"`
}

// Workers find a task by its kind.
func init() { register(Polite{}) }

func (Polite) Kind() (string, int) { return "polite", 1 }

// With this method it fans out, and run is called for each block.
func (Polite) blocks(w *work) ([]string, error) { return w.blocks(DataInput, TestPart) }

// A task writes only through w.out. Resuming, retries and the manifest are then taken care of.
func (p Polite) run(_ context.Context, w *work) error {
	dialogues, err := w.blockDialogues()
	if err != nil {
		return err
	}
	var rows []schemas.Prediction
	for _, q := range schemas.Questions(dialogues...) {
		rows = append(rows, q.Rewritten(p.Opening+q.Question))
	}
	return store.WriteTable(w.out(w.block), rows)
}

// This adds a transform, and runs it after a split. In a real experiment,
// builder.add in package pipelines makes the stages and their keys.
func ExampleApply() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	root := artifact.Root(dir)
	site := Site{Root: root, Board: root.Board("example")}
	file, _ := artifact.Outside("../internal/datasets/testdata/quac.json")
	split := schemas.Stage{Name: "split", Key: "a", Kind: "split", Settings: []byte(`{"test": true}`), Inputs: map[string]schemas.Input{DataInput: file}}
	polite := schemas.Stage{
		Name: "polite", Key: "b", Kind: "polite", Settings: []byte(`{"opening": "Excuse me: "}`), Inputs: map[string]schemas.Input{DataInput: {Stage: split.Key}},
	}

	pipeline, scope := beam.NewPipelineWithRoot()
	Apply(scope, site, polite, Apply(scope, site, split))
	fmt.Println(site.Board.Open(), runners.Local(context.Background(), pipeline))
	rows, err := artifact.Rows[schemas.Prediction](root, polite.Key, TestPart)
	fmt.Println(rows[0].Rewrite, err)
	// Output:
	// <nil> <nil>
	// Excuse me: What did she open? <nil>
}
