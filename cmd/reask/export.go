package main

import (
	"fmt"
	"math"
	"strings"

	"reask/internal/report"
	"reask/models/torch"
	"reask/pipelines/export"
)

type exportCommand struct {
	Rewriter  string `arg:"" help:"The rewriter's name. A sweep gives its winner, and NAME/seed-2 a later seed's model."`
	From      string `default:"out" placeholder:"DIR" help:"A run's --out for its latest run, or a folder under its runs (default: ${default})."`
	Out       string `required:"" placeholder:"DIR" help:"The rewriter goes into a new folder of its name in this one."`
	ModelOnly bool   `help:"Leave out a best-of rewriter's training data."`
	precisionFlag
	deviceFlag
}

func (exportCommand) Help() string { return examples("reask export ppo --out release") }

func (c exportCommand) Run(s session) error {
	backend, err := torch.NewBackend(c.Device, c.Precision)
	if err != nil {
		return badInput{err}
	}
	exported, err := export.Export{
		From: c.From, Name: c.Rewriter, Out: c.Out, ModelOnly: c.ModelOnly, Backend: backend,
	}.Run(s.ctx)
	if err != nil {
		return err
	}
	var text strings.Builder
	switch folder := report.Printable(exported.Model); {
	case exported.Router:
		fmt.Fprintf(&text, "wrote the router, its rewriter and its card to %s\n", folder)
	case exported.Milliseconds > 0:
		fmt.Fprintf(&text, "wrote the model and its card to %s; a question takes it %.0f ms\n",
			folder, math.Ceil(exported.Milliseconds))
	case folder != "":
		fmt.Fprintf(&text, "wrote the rewriter and its card to %s\n", folder)
	}
	for _, file := range exported.Files {
		fmt.Fprintf(&text, "wrote %d rows to %s\n", file.Rows, report.Printable(file.Path))
	}
	if exported.KeyEnv != "" {
		fmt.Fprintf(
			&text,
			"its service needs a key, which must be in the variable %s\n",
			report.Printable(exported.KeyEnv),
		)
	}
	if exported.Command != "" {
		fmt.Fprintf(&text, "to serve it:\n  %s\n", report.Printable(exported.Command))
	}
	return s.print(exported, text.String())
}
