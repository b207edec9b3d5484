package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/pipelines"
	"reask/runners"
)

type experimentFlags struct {
	Experiment string   `arg:"" help:"The experiment's YAML file."`
	Out        string   `default:"out" placeholder:"DIR" help:"Folder for stages and results, which experiments can share (default: ${default})."`
	Set        []string `sep:"none" placeholder:"KEY=VALUE" help:"Override a setting, such as readers.base.train.epochs=1. Repeatable."`
}

func (f experimentFlags) load(s session) (*pipelines.Graph, error) {
	if strings.Contains(f.Out, "://") {
		return nil, badInput{fmt.Errorf("--out %s: it must be a folder on this machine", f.Out)}
	}
	graph, err := pipelines.Load(s.ctx, f.Experiment, f.Set, s.progress.download)
	if err != nil {
		return nil, badInput{err}
	}
	for _, note := range graph.Notes {
		s.progress.say(note)
	}
	return graph, nil
}

type deviceFlag struct {
	Device string `default:"auto" help:"Where models run: auto, cpu or cuda:N."`
}

type runCommand struct {
	experimentFlags
	deviceFlag
	Runner string `enum:"local" default:"local" help:"Where the Beam job runs: ${enum}."`
	Until  string `placeholder:"STAGE" help:"Stop after this stage, such as finetune/base, or after all of a kind, such as finetune."`
}

func (c runCommand) Run(s session) error {
	graph, err := c.load(s)
	if err != nil {
		return err
	}
	results, err := graph.Run(s.ctx, pipelines.Options{
		Out: c.Out, Until: c.Until, Device: c.Device, Runner: runners.Local,
		Download: s.progress.download, Progress: s.progress.update,
		Waiting: func() { s.progress.say("waiting for another run in " + c.Out) },
	})
	if err != nil {
		return err
	}
	s.progress.close()
	s.progress.say(fmt.Sprintf("%d stages ran, %d were cached", len(results.Stages)-cached(results.Stages), cached(results.Stages)))
	for _, warning := range results.Warnings {
		s.progress.say("warning: " + warning)
	}
	if c.Until == "" {
		s.progress.say("wrote " + filepath.Join(c.Out, report.ResultsFile) + " and " + filepath.Join(c.Out, report.PageFile))
	}
	return s.print(results, results.String())
}

type planCommand struct{ experimentFlags }

func (c planCommand) Run(s session) error {
	graph, err := c.load(s)
	if err != nil {
		return err
	}
	stages, err := graph.Plan(artifact.Root(c.Out))
	if err != nil {
		return badInput{err}
	}
	return s.print(
		map[string]any{"name": graph.Experiment.Name, "stages": stages, "notes": append([]string{}, graph.Notes...)},
		fmt.Sprintf("%v\n%d of %d stages are cached in %s\n", report.PlanTable(stages), cached(stages), len(stages), c.Out))
}

func cached(stages []report.Stage) (count int) {
	for _, stage := range stages {
		if stage.Cached {
			count++
		}
	}
	return count
}
