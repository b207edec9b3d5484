// Package card writes what goes with an exported rewriter: its model card, and the Python that runs it.
package card

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/klauspost/cpuid/v2"

	"reask/internal/report"
	"reask/internal/store"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

var (
	//go:embed rewrite.py
	python []byte
	//go:embed README.md.tmpl
	text string

	functions = template.FuncMap{"literal": report.Literal, "label": report.Label, "scores": scores}
	page      = template.Must(template.New("card").Funcs(functions).Parse(text))
)

// example is made up, so that a card quotes nothing from users' data.
var example = schemas.Query{
	Title:    "The Eiffel Tower",
	Question: "When was it finished?",
	History:  []schemas.Exchange{{Question: "Where does it stand?", Answer: "in Paris"}},
}

const timings = 9

// Card describes a rewriter.
type Card struct {
	Name    string
	Trained bool // by the run; any other model is as it came
	// Adapter is true of a model that was trained with LoRA. Its base is intact if that is still the one on the hub.
	Adapter, BaseIntact bool
	Base                string // on the hub; empty if it came from a folder
	Settings            schemas.Rewriting
	Results             schemas.Results

	// Measure fills these in.
	Rewrite, Machine string
	Milliseconds     float64
}

// Measure runs the model in a folder on the example. Call it outside torch.Do.
func (c *Card) Measure(ctx context.Context, dir string, backend torch.Backend) error {
	c.Machine = machineOf(backend)
	return torch.Do(func() error {
		_, times, err := c.run(ctx, dir, backend, 1+timings)
		if err != nil {
			return err
		}
		slices.Sort(times[1:]) // the first packs the weights
		c.Milliseconds = times[1+timings/2].Seconds() * 1000
		c.Rewrite, _, err = c.run(ctx, dir, torch.Reference, 1)
		return err
	})
}

func machineOf(backend torch.Backend) string {
	if backend.Device == torch.CPU {
		return fmt.Sprintf("%d cores of %s, in %v", runtime.NumCPU(), cpuid.CPU.BrandName, backend.PrecisionName())
	}
	gpus, _ := torch.GPUs()
	return fmt.Sprintf("%s, in %v", gpus[backend.Device].Name, backend.PrecisionName())
}

func (c *Card) run(
	ctx context.Context, dir string, backend torch.Backend, count int,
) (rewrite string, times []time.Duration, _ error) {
	r, err := rewriter.Load(dir, c.Settings, backend)
	if err != nil {
		return "", nil, err
	}
	defer r.Free()
	for range count {
		began := time.Now()
		rewrites, err := r.Rewrite(ctx, []schemas.Query{example})
		if err != nil {
			return "", nil, err
		}
		rewrite = rewrites[0].Text
		times = append(times, time.Since(began))
	}
	return rewrite, times, nil
}

// Write puts README.md and rewrite.py into a folder.
func (c *Card) Write(dir string) error {
	own := report.Of(&schemas.Results{})
	for _, r := range c.Results.Rewriters {
		if strings.EqualFold(r.Name, c.Name) {
			own.Rewriters = append(own.Rewriters, r)
		}
	}
	var settings strings.Builder
	return cmp.Or(
		store.EncodeJSON(&settings, c.Settings),
		store.WriteBytes(store.Join(dir, "rewrite.py"), python),
		store.Write(store.Join(dir, "README.md"), func(out io.Writer) error {
			return page.Execute(out, struct {
				*Card
				Example      schemas.Query
				Asked        schemas.Exchange
				Rewrites     report.Table
				Fallbacks    []string
				Timings      int
				SettingsJSON string
			}{
				c, example, example.History[0],
				own.RewriterTable(), own.FallbackSentences(),
				timings, settings.String(),
			})
		}),
	)
}
