// Serve races reask serve against transformers behind FastAPI, with distilgpt2. Run it from the repository's root.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"time"

	"github.com/alecthomas/kong"
	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sync/errgroup"
)

type options struct {
	Data      string `default:"${data}" help:"The folder that has canard/ (default: REASK_TEST_DATA)."`
	Out       string `default:"out/bench-serve" help:"Keeps the model for later runs."`
	Reask     string `default:"bin/reask"`
	Python    string `default:"bench/peers/python.sh"`
	Precision string `default:"auto" help:"Of reask."`
	Beams     []int  `default:"1,5"`
	Clients   int    `default:"32"`
	Peers     bool   `default:"true" negatable:""`
	Keywords  string `placeholder:"MODEL" help:"In place of the race, measure keywords or a folder of such a model."`
}

// The questions that warm a server up, that one client asks, and that many do.
const warming, alone, together = 32, 64, 128

func main() {
	var o options
	command := kong.Parse(&o, kong.Vars{"data": os.Getenv("REASK_TEST_DATA")})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if o.Keywords != "" {
		command.FatalIfErrorf(o.keywords(ctx))
		return
	}
	fmt.Printf("| Beams | Server | Median ms, one client | Questions a second, %d clients | Median ms then "+
		"| As reask rewrite, of %d | Peak MB |\n|---|---|---|---|---|---|---|\n", o.Clients, alone+together)
	for _, beams := range o.Beams {
		command.FatalIfErrorf(o.race(ctx, beams))
	}
}

// race runs one server at a time, on the same questions.
func (o options) race(ctx context.Context, beams int) error {
	folder, err := o.prepare(ctx, beams)
	if err != nil {
		return err
	}
	questions, err := o.questions(ctx, folder, warming+alone+together)
	if err != nil {
		return err
	}
	s, err := o.startReask(ctx, folder, "", "--precision", o.Precision)
	if err == nil {
		err = o.measure(ctx, s, questions, fmt.Sprint(beams, " | reask"))
	}
	if err != nil || !o.Peers {
		return err
	}
	for _, peer := range peers() {
		s, err := o.startPeer(ctx, folder, peer.precision, peer.batch)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%d | FastAPI, %s, batches of %d", beams, peer.precision, peer.batch)
		if err := o.measure(ctx, s, questions, name); err != nil {
			return err
		}
	}
	return nil
}

type peer struct {
	precision string
	batch     int
}

// peers are the plain server, and those that batch in the precision which suits the CPU.
func peers() []peer {
	precision := "fp32"
	if cpuid.CPU.Supports(cpuid.AVX512BF16) {
		precision = "bf16"
	}
	return []peer{{"fp32", 1}, {precision, 8}, {precision, 16}, {precision, 32}}
}

// measure prints a row of the table, and stops the server.
func (o options) measure(ctx context.Context, s *server, questions []question, name string) error {
	_, warmErr := s.load(ctx, questions[:warming], o.Clients)
	one, oneErr := s.load(ctx, questions[warming:][:alone], 1)
	many, manyErr := s.load(ctx, questions[warming+alone:], o.Clients)
	_ = s.stop() // uvicorn ends by the signal
	if err := errors.Join(warmErr, oneErr, manyErr); err != nil {
		return err
	}
	fmt.Printf("| %s | %.0f | %.1f | %.0f | %d | %d |\n",
		name, one.median, many.perSecond, many.median, one.same+many.same, s.peakMegabytes())
	return nil
}

type timing struct {
	median    float64 // milliseconds
	perSecond float64
	same      int64 // rewrites that are those of reask rewrite
}

// load has each client ask the next question as soon as it has its last reply.
func (s *server) load(ctx context.Context, questions []question, clients int) (timing, error) {
	times := make([]time.Duration, len(questions))
	var same atomic.Int64
	var group errgroup.Group
	group.SetLimit(clients)
	began := time.Now()
	for i, q := range questions {
		group.Go(func() error {
			sent := time.Now()
			status, rewrite, err := s.rewrite(ctx, q.body)
			times[i] = time.Since(sent)
			if err == nil && status != http.StatusOK {
				err = fmt.Errorf("question %d got the status %d", i, status)
			}
			if rewrite == q.want {
				same.Add(1)
			}
			return err
		})
	}
	err := group.Wait()
	seconds := time.Since(began).Seconds()
	slices.Sort(times)
	return timing{1000 * times[len(times)/2].Seconds(), float64(len(questions)) / seconds, same.Load()}, err
}
