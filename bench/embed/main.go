// Embed times models/retriever/dense against sentence-transformers. Run it from the repository's root.
//
// Both sides load the model once, and are timed from texts to vectors, tokenising included. The peer runs
// on PyTorch, with the batch size and the precision that a trial on the same texts finds fastest. The sides
// then take turns, and the table gives each one's median round. Vectors that disagree are an error.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"time"

	"github.com/alecthomas/kong"
	"github.com/klauspost/cpuid/v2"

	"reask/internal/hub"
	"reask/models/retriever/dense"
	"reask/models/torch"
	"reask/schemas"
)

type options struct {
	Model     string `default:"sentence-transformers/all-MiniLM-L6-v2" help:"Its name on the hub."`
	Corpus    string `default:"${data}/retrieval/mtrag-clapnq/corpus.jsonl.gz" help:"Passages, in BEIR's form."`
	Queries   string `default:"${data}/retrieval/cast/rewrite.jsonl" help:"Queries, in BEIR's form."`
	Texts     int    `default:"192" help:"The passages, or the queries, of a round."`
	Rounds    int    `default:"3"`
	Device    string `default:"cpu" help:"cpu or cuda:N."`
	Precision string `default:"auto" enum:"auto,fp32,bf16" help:"reask's, and the lowest that the peer may take."`
	Python    string `default:"bench/embed/python.sh" help:"Another one must have bench/embed/requirements.txt."`
}

func main() {
	var o options
	command := kong.Parse(&o, kong.Vars{"data": cmp.Or(os.Getenv("REASK_TEST_DATA"), "../shared/data")})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	command.FatalIfErrorf(o.run(ctx))
}

// bench is a run of the benchmark.
type bench struct {
	options
	backend torch.Backend
	folder  string
	model   *dense.Model
	peer    *peer
}

// job is one row of the table.
type job struct {
	name, file string
	queries    bool
	firstBatch int // that the peer tries
}

func (o options) run(ctx context.Context) (err error) {
	if o.Texts < 1 || o.Rounds < 1 {
		return errors.New("--texts and --rounds must be at least 1")
	}
	b := &bench{options: o}
	if err := b.load(ctx); err != nil {
		return err
	}
	b.peer, err = startPeer(ctx, o.Python)
	if err != nil {
		return err
	}
	defer b.peer.stop()

	table := "| Job | Texts | reask, texts/s | sentence-transformers, texts/s | Its version and best setting " +
		"| Ratio | Least cosine |\n|---|---|---|---|---|---|---|\n"
	for _, j := range []job{{"Passages", o.Corpus, false, 2}, {"Queries", o.Queries, true, 8}} {
		row, err := b.race(ctx, j)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		table += row
	}
	_, err = fmt.Printf("%s in %v on %v; %s, %d cores.\n\n%s",
		o.Model, b.backend.Precision, b.backend.Device, cpuid.CPU.BrandName, runtime.NumCPU(), table)
	return err
}

func (b *bench) load(ctx context.Context) (err error) {
	b.backend, err = torch.NewBackend(b.Device, b.Precision)
	if err != nil {
		return err
	}
	model, err := hub.Resolve(ctx, b.Model)
	if err != nil {
		return err
	}
	b.folder, err = hub.Fetch(ctx, model, nil)
	if err != nil {
		return err
	}
	if err := hub.FetchModules(ctx, model); err != nil {
		return err
	}
	settings, err := dense.Describe(b.folder)
	if err != nil {
		return err
	}
	return torch.Do(func() (err error) {
		b.model, err = dense.Load(b.folder, settings, b.backend)
		return err
	})
}

// race gives a job's row of the table.
func (b *bench) race(ctx context.Context, j job) (string, error) {
	texts, err := sample(j.file, b.Texts)
	if err != nil {
		return "", err
	}
	say("%s", j.name)
	precisions, leastAllowed := []string{"fp32"}, 0.9999
	if b.backend.Precision != torch.Float32 {
		precisions, leastAllowed = []string{"bf16", "fp32"}, 0.995
	}
	r := request{Folder: b.folder, Texts: texts, Queries: j.queries, Device: b.Device}
	r, err = b.peer.tune(r, precisions, j.firstBatch)
	if err != nil {
		return "", err
	}
	if _, err := b.embed(ctx, texts[:1], j.queries); err != nil { // the first call packs the weights
		return "", err
	}

	var ours, theirs []float64
	var ourAnswer, theirAnswer answer
	for range b.Rounds {
		ourAnswer, err = b.embed(ctx, texts, j.queries)
		if err != nil {
			return "", err
		}
		theirAnswer, err = b.peer.ask(r)
		if err != nil {
			return "", err
		}
		say("  reask %.2f s, sentence-transformers %.2f s", ourAnswer.Seconds, theirAnswer.Seconds)
		ours, theirs = append(ours, ourAnswer.Seconds), append(theirs, theirAnswer.Seconds)
	}
	agreement := leastCosine(ourAnswer.Vectors, theirAnswer.Vectors)
	if math.IsNaN(agreement) || agreement < leastAllowed {
		return "", fmt.Errorf("the two sides' vectors disagree: the least cosine is %f", agreement)
	}
	count := float64(len(texts))
	return fmt.Sprintf("| %s | %d | %.0f | %.0f | %s, %s, batches of %d | %.2f | %.6f |\n",
		j.name, len(texts), count/median(ours), count/median(theirs),
		theirAnswer.Version, r.Precision, r.Batch, median(theirs)/median(ours), agreement), nil
}

// embed is reask's side of a round.
func (b *bench) embed(ctx context.Context, texts []string, queries bool) (answer, error) {
	start := time.Now()
	if queries {
		vectors, err := b.model.EmbedQueries(ctx, texts)
		return answer{Seconds: time.Since(start).Seconds(), Vectors: vectors}, err
	}
	passages := make([]schemas.Passage, len(texts))
	for i, text := range texts {
		passages[i].Text = text
	}
	rows, err := b.model.EmbedPassages(ctx, passages)
	a := answer{Seconds: time.Since(start).Seconds()}
	for _, row := range rows {
		a.Vectors = append(a.Vectors, row.Vector)
	}
	return a, err
}

// leastCosine compares each of our vectors with theirs. It is NaN if their shapes differ.
func leastCosine(ours, theirs [][]float32) float64 {
	if !slices.EqualFunc(ours, theirs, func(a, b []float32) bool { return len(a) == len(b) }) {
		return math.NaN()
	}
	least := 1.0
	for i := range ours {
		var ab, aa, bb float64
		for d := range ours[i] {
			a, b := float64(ours[i][d]), float64(theirs[i][d])
			ab, aa, bb = ab+a*b, aa+a*a, bb+b*b
		}
		least = min(least, ab/math.Sqrt(aa*bb))
	}
	return least
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
