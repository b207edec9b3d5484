package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/records"
	"reask/internal/report"
	"reask/internal/store"
)

type inspectCommand struct {
	File string `arg:"" help:"A data file, a Parquet table, or the folder of a stage or model."`
	columnsFlag
}

func (inspectCommand) Help() string {
	return examples("reask inspect dialogues.csv", "reask inspect out/history")
}

func (c inspectCommand) Run(s session) error {
	d, err := c.describe(s)
	if err != nil {
		return err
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

type description struct {
	artifact.Description
	Unused []string `json:"unused,omitempty"` // columns of a data file
}

func (c inspectCommand) describe(s session) (description, error) {
	if c.isStored() {
		d, err := artifact.Describe(c.File)
		if err != nil {
			return description{}, badInput{err}
		}
		return description{Description: d}, nil
	}
	dialogues, findings, err := dataFlags{c.File, c.columnsFlag}.readWithFindings(s)
	if err == nil {
		return description{artifact.DescribeDialogues(dialogues), findings.Unused}, nil
	}
	rows, columns := c.tableShape()
	isData := func(name string) bool { // any other table is described as one
		return slices.Contains([]string{"question", "questions", "turns", "paragraphs", "label"}, strings.ToLower(name))
	}
	if columns == nil || c.Columns != nil || slices.ContainsFunc(columns, isData) {
		return description{}, err
	}
	return description{Description: artifact.Description{Format: "parquet", Rows: rows, Columns: columns}}, nil
}

// isStored is true of a folder, a manifest, and a table with one of the columns that mark ours.
func (c inspectCommand) isStored() bool {
	if entry, _ := store.Stat(c.File); entry.IsDir || filepath.Base(c.File) == artifact.ManifestFile {
		return true
	}
	_, columns := c.tableShape()
	return slices.ContainsFunc(columns, func(name string) bool {
		return slices.Contains([]string{"references", "prediction", "grad_norm", "gate_run"}, name)
	})
}

// tableShape has no columns unless the file is Parquet. It leaves a pipe unread.
func (c inspectCommand) tableShape() (rows int64, columns []string) {
	if records.IsPipe(c.File) || records.CheckSize(c.File) != nil {
		return 0, nil
	}
	rows, columns, _ = store.TableShape(c.File)
	return rows, columns
}
