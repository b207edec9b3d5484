package main

import (
	"fmt"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
)

type inspectCommand struct {
	File string `arg:"" help:"A data file, a Parquet table, or the folder of a stage or model."`
}

func (inspectCommand) Help() string {
	return examples("reask inspect dialogues.csv", "reask inspect out/history")
}

func (c inspectCommand) Run(s session) error {
	d, stored, err := artifact.Describe(c.File)
	// A table of users' own has none of the columns that mark ours.
	ours := slices.ContainsFunc(d.Columns, func(name string) bool {
		return slices.Contains([]string{"references", "prediction", "grad_norm", "gate_run"}, name)
	})
	if entry, _ := store.Stat(c.File); !stored || !entry.IsDir && d.Format != "stage" && !ours {
		dialogues, err := dataFlag{c.File}.read(s)
		if err == nil {
			d = artifact.DescribeDialogues(dialogues)
		} else if d.Columns == nil || slices.Contains(d.Columns, "question") { // any other table is described as one
			return err
		}
	} else if err != nil {
		return badInput{err}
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
