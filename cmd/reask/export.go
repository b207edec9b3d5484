package main

import (
	"fmt"
	"strings"

	"reask/internal/report"
	"reask/pipelines"
)

type exportCommand struct {
	Rewriter string `arg:"" help:"The name of a best-of rewriter."`
	From     string `default:"out" placeholder:"DIR" help:"A run's --out for its latest run, or a folder under its runs (default: ${default})."`
	Out      string `required:"" placeholder:"DIR" help:"A new folder for the files."`
}

func (c exportCommand) Run(s session) error {
	files, err := pipelines.Export(c.From, c.Rewriter, c.Out)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, file := range files {
		fmt.Fprintf(&text, "wrote %d rows to %s\n", file.Rows, report.Printable(file.Path))
	}
	return s.print(map[string]any{"files": files}, text.String())
}
