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
	Rewriter  string `arg:"" help:"The name of a rewriter or a router that the run trained."`
	From      string `default:"out" placeholder:"DIR" help:"A run's --out for its latest run, or a folder under its runs (default: ${default})."`
	Out       string `required:"" placeholder:"DIR" help:"A new folder. The model goes into a folder of its name there."`
	ModelOnly bool   `help:"Leave out the training data that a best-of rewriter comes with."`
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
	if exported.Router {
		fmt.Fprintf(&text, "wrote the router, its rewriter and its card to %s\n", report.Printable(exported.Model))
	} else if exported.Model != "" {
		fmt.Fprintf(&text, "wrote the model and its card to %s; a question takes it %.0f ms\n",
			report.Printable(exported.Model), math.Ceil(exported.Milliseconds))
	}
	for _, file := range exported.Files {
		fmt.Fprintf(&text, "wrote %d rows to %s\n", file.Rows, report.Printable(file.Path))
	}
	return s.print(exported, text.String())
}
