package card

import (
	"context"
	_ "embed"
	"io"
	"slices"
	"text/template"
	"time"

	"reask/internal/store"
	"reask/models/exported"
	"reask/models/torch"
	"reask/schemas"
)

var (
	//go:embed keywords.md.tmpl
	keywordsText string

	keywordsPage = template.Must(template.New("keywords").Funcs(functions).Parse(keywordsText))
)

// Keywords describes a rewriter that weighs words.
type Keywords struct {
	Name, Form string
	Encoding   *schemas.Encoding // nil without an encoder
	Base       string            // the encoder's name on the hub, if that is known
	Results    schemas.Results

	// Measure fills these in.
	Rewrite, Machine string
	Milliseconds     float64
}

var keywordsExample = schemas.Query{
	Question: "When was it finished?",
	History:  []schemas.Exchange{{Question: "Where does the Eiffel Tower stand?", Answer: "It stands in Paris."}},
}

// Measure runs the model in a folder on an example. Call it outside torch.Do.
func (c *Keywords) Measure(ctx context.Context, dir string, backend torch.Backend) error {
	if c.Encoding == nil {
		backend = torch.Reference
	}
	options := exported.Options{Device: backend.Device.String(), Precision: backend.PrecisionName(), Form: c.Form}
	rewriter, err := exported.Open(ctx, dir, options)
	if err != nil {
		return err
	}
	defer rewriter.Close()
	var times []time.Duration
	for range timings {
		began := time.Now()
		result, err := rewriter.RewriteQuery(ctx, keywordsExample)
		if err != nil {
			return err
		}
		times = append(times, time.Since(began))
		c.Rewrite = result.Rewrite
	}
	slices.Sort(times)
	c.Machine, c.Milliseconds = machineOf(backend), times[timings/2].Seconds()*1000
	return nil
}

// Write puts README.md into a folder.
func (c *Keywords) Write(dir string) error {
	return store.Write(store.Join(dir, "README.md"), func(out io.Writer) error {
		return keywordsPage.Execute(out, struct {
			*Keywords
			Example schemas.Query
			Timings int
		}{c, keywordsExample, timings})
	})
}
