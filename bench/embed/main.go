// Embed times embedding and reranking against sentence-transformers and ONNX Runtime.
// Run it from the repository's root.
//
// Every side loads the model once, and is timed from texts to vectors or scores, tokenising included. Each peer runs
// with the batch size that a trial on the same texts finds fastest. The sides then take turns, and the table gives
// each one's median round. Outputs that disagree are an error.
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

	"github.com/alecthomas/kong"
	"github.com/klauspost/cpuid/v2"

	"reask/models/torch"
)

type options struct {
	Model     string `default:"sentence-transformers/all-MiniLM-L6-v2" help:"Its name on the hub."`
	Reranker  string `default:"cross-encoder/ms-marco-MiniLM-L6-v2" help:"Its name on the hub."`
	Corpus    string `default:"${data}/retrieval/mtrag-clapnq/corpus.jsonl.gz" help:"Passages, in BEIR's form."`
	Queries   string `default:"${data}/retrieval/cast/rewrite.jsonl" help:"Queries, in BEIR's form."`
	Texts     int    `default:"192" help:"The passages, queries or pairs of a round."`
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
	peer    *peer
}

// job is what the sides race at.
type job struct {
	name       string
	request    request
	firstBatch int // that a peer tries
}

// side is a program with its settings.
type side struct {
	name  string
	ours  bool
	round func() (answer, error)

	seconds []float64
	last    answer
}

func (o options) run(ctx context.Context) (err error) {
	if o.Texts < 1 || o.Rounds < 1 {
		return errors.New("--texts and --rounds must be at least 1")
	}
	b := &bench{options: o}
	if b.backend, err = torch.NewBackend(b.Device, b.Precision); err != nil {
		return err
	}
	jobs, err := b.jobs(ctx)
	if err != nil {
		return err
	}
	if b.peer, err = startPeer(ctx, o.Python); err != nil {
		return err
	}
	defer b.peer.stop()

	table := "| Job | Side | Texts a second | Times as fast as the fastest peer | Least cosine |\n" +
		"|---|---|---|---|---|\n"
	for _, j := range jobs {
		rows, err := b.race(ctx, j)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		table += rows
	}
	_, err = fmt.Printf("%s and %s on %v; %s, %d cores.\n\n%s",
		o.Model, o.Reranker, b.backend.Device, cpuid.CPU.BrandName, runtime.NumCPU(), table)
	return err
}

func (b *bench) jobs(ctx context.Context) ([]job, error) {
	embedder, embedderErr := fetch(ctx, b.Model)
	reranker, rerankerErr := fetch(ctx, b.Reranker)
	passages, passagesErr := sample(b.Corpus, b.Texts)
	queries, queriesErr := sample(b.Queries, b.Texts)
	pairs := min(len(passages), len(queries))
	return []job{
		{"Passages", request{Folder: embedder, Texts: passages, Device: b.Device}, 1},
		{"Queries", request{Folder: embedder, Texts: queries, Queries: true, Device: b.Device}, 8},
		{"Reranking", request{Folder: reranker, Texts: passages[:pairs], Asked: queries[:pairs], Device: b.Device}, 1},
	}, errors.Join(embedderErr, rerankerErr, passagesErr, queriesErr)
}

// sides has reask first. ONNX Runtime and int8 are only for a CPU.
func (b *bench) sides(ctx context.Context, j job) (sides []side, err error) {
	backends := []torch.Backend{b.backend}
	peers := []request{j.request}
	peers[0].Precision = b.backend.Precision.String()
	if !b.backend.Device.IsGPU() {
		rounded, engine := b.backend, j.request
		rounded.Int8, engine.Engine, engine.Precision = true, true, "int8"
		backends, peers = append(backends, rounded), append(peers, engine)
	}
	for _, backend := range backends {
		s, err := ourSide(ctx, j.request, backend)
		if err != nil {
			return nil, err
		}
		sides = append(sides, s)
	}
	for _, r := range peers {
		s, err := b.peer.tune(r, j.firstBatch)
		if err != nil {
			return nil, err
		}
		sides = append(sides, s)
	}
	return sides, nil
}

// race gives a job's rows of the table.
func (b *bench) race(ctx context.Context, j job) (rows string, err error) {
	say("%s", j.name)
	sides, err := b.sides(ctx, j)
	if err != nil {
		return "", err
	}
	for range b.Rounds {
		for i := range sides {
			s := &sides[i]
			if s.last, err = s.round(); err != nil {
				return "", err
			}
			s.seconds = append(s.seconds, s.last.Seconds)
		}
	}
	fastest := math.Inf(1)
	for _, s := range sides {
		if !s.ours {
			fastest = min(fastest, median(s.seconds))
		}
	}
	for _, s := range sides {
		first, own := sides[0].last.Vectors, s.last.Vectors
		if j.request.Asked != nil {
			first, own = centred(first), centred(own)
		}
		agreement := leastCosine(first, own)
		if !(agreement > leastAgreement) {
			return "", fmt.Errorf("%s disagrees with %s: the least cosine is %f", s.name, sides[0].name, agreement)
		}
		seconds := median(s.seconds)
		rows += fmt.Sprintf("| %s | %s | %.0f | %.2f | %.4f |\n",
			j.name, s.name, float64(len(j.request.Texts))/seconds, fastest/seconds, agreement)
	}
	return rows, nil
}

// leastAgreement only shows that the sides do the same job. The parity tests hold reask far closer.
const leastAgreement = 0.8

// centred makes one vector of all scores, less their mean. The cosine of two such vectors is their correlation.
func centred(scores [][]float32) [][]float32 {
	all, mean := slices.Concat(scores...), float32(0)
	for _, score := range all {
		mean += score / float32(len(all))
	}
	for i := range all {
		all[i] -= mean
	}
	return [][]float32{all}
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
