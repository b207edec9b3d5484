// Scale runs every kind of stage on ever more questions, with tiny models, and prints
// each one's time and peak memory. Run it with make bench-scale.
//
// Each stage is a Beam job in a process of its own, which like a worker knows only that stage.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/models/modeltest/memory"
	"reask/pipelines"
	"reask/pipelines/run"
	"reask/runners"
	"reask/schemas"
	"reask/transforms/stage"
)

type options struct {
	Dialogues string `default:"${data}/quac/val.whole50.json" help:"They are repeated under new ids."`
	Questions []int  `default:"8400,84000,840000"`
	ModelsTo  int    `default:"84000" help:"Beyond this many questions no model runs, and its output is made up."`

	Dir   string `hidden:""`
	Stage string `hidden:"" help:"Run the stage in this file."`
}

// cost is of one stage.
type cost struct{ Seconds, Memory float64 }

func main() {
	var o options
	command := kong.Parse(&o, kong.Vars{"data": os.Getenv("REASK_TEST_DATA")})
	if o.Dir != "" {
		command.FatalIfErrorf(o.work(context.Background()))
		return
	}
	command.FatalIfErrorf(o.run(context.Background()))
}

func (o options) run(ctx context.Context) error {
	var names []string
	cells := map[string][]string{}
	for i, questions := range o.Questions {
		err := o.measure(ctx, questions, func(name string, c cost) {
			if cells[name] == nil {
				names, cells[name] = append(names, name), make([]string, len(o.Questions))
			}
			cells[name][i] = fmt.Sprintf("%.1f s, %.0f MB", c.Seconds, c.Memory/1e6)
			fmt.Fprintf(os.Stderr, "%d questions, %s: %s\n", questions, name, cells[name][i])
		})
		if err != nil {
			return err
		}
	}
	sizes := strings.ReplaceAll(strings.Trim(fmt.Sprint(o.Questions), "[]"), " ", " | ")
	fmt.Printf("| Stage | %s questions |\n|---|%s\n", sizes, strings.Repeat("---|", len(o.Questions)))
	for _, name := range names {
		fmt.Printf("| %s | %s |\n", name, strings.Join(cells[name], " | "))
	}
	return nil
}

func (o options) measure(ctx context.Context, questions int, tell func(string, cost)) (err error) {
	dir, err := os.MkdirTemp("", "reask-scale-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := writeTask(dir, o.Dialogues, questions); err != nil {
		return err
	}
	graph, err := pipelines.Load(ctx, filepath.Join(dir, experimentFile), nil, nil)
	if err != nil {
		return err
	}
	child := func(name string, args ...string) error {
		command := exec.CommandContext(ctx, os.Args[0], append(args, "--dir", dir)...)
		command.Stderr = os.Stderr
		var c cost
		output, err := command.Output()
		if err := errors.Join(err, json.Unmarshal(output, &c)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		tell(name, c)
		return nil
	}
	for _, stage := range graph.Stages {
		path := filepath.Join(dir, "stage.json")
		switch {
		case stage.Precision == "" || questions <= o.ModelsTo:
			if err = store.WriteJSON(path, stage); err == nil {
				err = child(stage.Name, "--stage", path)
			}
		case slices.Contains([]string{"candidates", "predict"}, stage.Kind):
			err = makeUp(rootOf(dir), stage)
		}
		if err != nil {
			return err
		}
	}
	return child("plan and verdicts")
}

func rootOf(dir string) artifact.Root { return artifact.Root(filepath.Join(dir, "out")) }

// work runs one stage, or else all that a run does beside its stages.
func (o options) work(ctx context.Context) error {
	start, root := time.Now(), rootOf(o.Dir)
	if o.Stage != "" {
		var only schemas.Stage
		site := stage.Site{Root: root, Board: root.Board("scale"), Device: "cpu", CheckpointEvery: time.Hour}
		if err := errors.Join(store.ReadJSON(o.Stage, &only), site.Board.Open()); err != nil {
			return err
		}
		if err := runners.Local(ctx, stage.Pipeline(site, []schemas.Stage{only})); err != nil {
			return err
		}
	} else {
		graph, err := pipelines.Load(ctx, filepath.Join(o.Dir, experimentFile), nil, nil)
		if err != nil {
			return err
		}
		options := run.Options{Out: string(root), Until: "evaluate", Device: "cpu", Runner: runners.Local}
		if _, err := run.Run(ctx, graph, options); err != nil {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(cost{time.Since(start).Seconds(), memory.Peak(os.Getpid())})
}
