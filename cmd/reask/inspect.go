package main

import (
	"fmt"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
)

type inspectCommand struct {
	File string `arg:"" help:"A data file, a Parquet table, or the folder of a stage or model."`
}

func (c inspectCommand) Run(s session) error {
	d, stored, err := artifact.Describe(c.File)
	if err != nil {
		return badInput{err}
	}
	if !stored {
		dialogues, err := dataFlag{c.File}.read(s)
		if err != nil {
			return err
		}
		d = artifact.DescribeDialogues(dialogues)
	}

	var text strings.Builder
	line := func(name string, value any) {
		if shown := fmt.Sprint(value); shown != "" && shown != "0" {
			fmt.Fprintf(&text, "%-11s %s\n", name, report.Printable(shown))
		}
	}
	line("format", d.Format)
	line("stage", d.Stage)
	line("model type", d.Model)
	line("dialogues", d.Dialogues)
	line("turns", d.Turns)
	line("passages", d.Passages)
	line("unanswered", d.Unanswered)
	line("rewrites", d.Rewrites)
	line("rows", d.Rows)
	line("columns", strings.Join(d.Columns, " "))
	line("outputs", strings.Join(d.Outputs, " "))
	return s.print(d, text.String())
}
