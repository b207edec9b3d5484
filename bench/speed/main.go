// Speed times reask against the peers in bench/peers. Run it with make bench;
// docs/performance.md has the method.
//
// For each job, every side is a process that loads its models once. The sides then
// take turns at the same rounds of questions, the first of which is not counted.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"

	"reask/internal/store"
	"reask/models/torch"
)

type options struct {
	Dialogues string `default:"${data}/quac/val.whole50.json" help:"Questions with passages."`
	Rewrites  string `default:"${data}/canard/train.joinable.json" help:"Questions with rewrites."`
	Out       string `default:"out/bench" help:"Keeps the models, the peers' best settings and results.json."`

	Device    string `default:"cpu" help:"cpu or cuda:N."`
	Precision string `default:"auto" enum:"auto,fp32,bf16" help:"reask's, and the lowest that the tuned peer may take."`

	ChatModel string `default:"HuggingFaceTB/SmolLM2-360M-Instruct" help:"For the jobs chat and lora."`
	T5Model   string `default:"google/flan-t5-small" name:"t5-model" help:"For the job t5."`

	Random    bool     `help:"Use random weights of the real shapes, which need no hub. Leaves out t5."`
	Jobs      []string `default:"${jobs}" enum:"${jobs}"`
	Peers     []string `default:"default,tuned,engine,int8" enum:"default,tuned,engine,int8,none" help:"int8 adds that of reask, and of the engines if they take part."`
	Rounds    int      `default:"3"`
	Scale     int      `default:"1" help:"Multiplies the questions of a round."`
	Questions int      `help:"Sets the questions of a round for every job, to try the benchmark quickly."`
	Python    string   `default:"bench/peers/python.sh" help:"Another one must have bench/*/requirements.txt."`

	Prepare bool     `hidden:"" help:"Install the peers and make the models, and time nothing."`
	Serve   string   `hidden:"" help:"Be one of reask's sides of this plan."`
	Side    string   `hidden:"" help:"Which one."`
	Llama   []string `hidden:"" sep:"none" help:"Run llama-server for a peer: the GGUF file, then each argument."`
}

func main() {
	var o options
	command := kong.Parse(&o, kong.Vars{"data": os.Getenv("REASK_TEST_DATA"), "jobs": jobNames()})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	switch {
	case o.Serve != "":
		command.FatalIfErrorf(serve(ctx, o.Serve, o.Side))
	case len(o.Llama) > 0:
		command.FatalIfErrorf(serveLlama(o.Llama[0], o.Llama[1:]))
	default:
		command.FatalIfErrorf(o.run(ctx))
	}
}

// bench is a run of the benchmark.
type bench struct {
	options
	backend torch.Backend
	common  map[string]plan // by job: its models and their settings
}

func (o options) run(ctx context.Context) error {
	backend, err := torch.NewBackend(o.Device, o.Precision)
	if err != nil {
		return err
	}
	b := &bench{options: o, backend: backend, common: map[string]plan{}}
	chosen := b.chosen()
	for _, j := range chosen {
		if err := b.prepare(ctx, j); err != nil {
			return fmt.Errorf("preparing %s: %w", j.name, err)
		}
	}
	if o.Prepare {
		return nil
	}
	r := results{Machine: machine(b.backend.Device), Precision: b.backend.Precision.String(), Random: o.Random}
	for _, j := range chosen {
		row, err := b.race(ctx, j)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		r.Rows = append(r.Rows, row)
		if err := store.WriteJSON(filepath.Join(o.Out, "results.json"), r); err != nil {
			return err
		}
	}
	return r.print(os.Stdout)
}

// chosen gives the jobs to run.
func (o options) chosen() (chosen []job) {
	for _, j := range jobs {
		switch {
		case !slices.Contains(o.Jobs, j.name):
		case o.Random && j.model == t5Model:
			say("%s is left out, since it has no random model", j.name)
		default:
			chosen = append(chosen, j)
		}
	}
	return chosen
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
