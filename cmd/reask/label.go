package main

import (
	"fmt"
	"io"

	"reask/internal/report"
	"reask/internal/sheet"
	"reask/internal/store"
	"reask/pipelines/run"
	"reask/runners"
	"reask/schemas"
)

type labelCommand struct {
	Experiment string   `arg:"" optional:"" default:"experiment.yaml" help:"The experiment's YAML file (default: ${default})."`
	Out        string   `required:"" placeholder:"SHEET" help:"The sheet to write, whose name ends in .xlsx, .csv or .tsv."`
	Data       string   `placeholder:"NAME" help:"The data set to grade, if the experiment searches several."`
	Stages     string   `default:"out" placeholder:"DIR" help:"The --out of reask run, whose searches serve again (default: ${default})."`
	Set        []string `sep:"none" placeholder:"KEY=VALUE" help:"Override a key with YAML, as in seed=2, or remove it with null. Paths start from the current folder. Repeatable."`
	deviceFlag
}

func (labelCommand) Help() string { return examples("reask label own.yaml --out grades.xlsx") }

func (c labelCommand) Run(s session) error {
	write, err := sheet.WriterFor(c.Out)
	if err != nil {
		return badInput{fmt.Errorf("--out: %w", err)}
	}
	if store.Exists(c.Out) {
		return badInput{fmt.Errorf("%s exists, and may hold grades: name another file with --out", c.Out)}
	}
	graph, err := experimentFlags{c.Experiment, outFlag{c.Stages}, c.Set}.load(s, asking{labels: true})
	if err != nil {
		return err
	}
	options := run.Options{
		Out: c.Stages, Device: c.Device, Runner: runners.Local, Progress: s.progress.update, Say: s.progress.say,
	}
	labels, err := run.Label(s.ctx, graph, c.Data, options)
	if err != nil {
		return err
	}
	for _, warning := range labels.Warnings {
		s.progress.say("warning: " + warning)
	}
	if err := store.Create(c.Out, func(out io.Writer) error { return write(out, labels.Rows) }); err != nil {
		return err
	}

	text := fmt.Sprintf("wrote %d passages for %d turns to %s, of which %d have no grade yet\n"+
		"Grade each row from the top, and stop wherever you like.\n%s\n"+
		"Then name the sheet under data.%s.qrels, and run the experiment.\n",
		len(labels.Rows), labels.Turns, report.Printable(c.Out), labels.Ungraded,
		schemas.GradeScale, report.Printable(labels.Data))
	return s.print(map[string]any{
		"out": c.Out, "data": labels.Data, "turns": labels.Turns, "rows": len(labels.Rows), "ungraded": labels.Ungraded,
	}, text)
}
