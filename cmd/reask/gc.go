package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/pipelines/run"
)

type gcCommand struct {
	outFlag
	Keep   *int `placeholder:"N" help:"Keep only each experiment's latest N runs, pinned or renamed runs, and the run behind results.json with any baseline that it failed against."`
	Delete bool `help:"Remove what is listed."`
}

func (gcCommand) Help() string { return examples("reask gc --keep 5", "reask gc --keep 5 --delete") }

func (c gcCommand) Run(s session) error {
	keep := 0
	if c.Keep != nil {
		keep = *c.Keep
		if keep < 1 {
			return badInput{errors.New("--keep must be at least 1")}
		}
	}
	garbage, err := run.CollectGarbage(s.ctx, run.Options{Out: c.Out, Say: s.progress.say}, keep, c.Delete)
	if err != nil {
		return err
	}
	var text strings.Builder
	var total int64
	for _, g := range garbage {
		total += g.Bytes
		size := humanize.Bytes(uint64(g.Bytes))
		fmt.Fprintf(&text, "%8s  %s  %s\n", size, report.Printable(g.Path), report.Printable(g.What))
	}
	switch size := humanize.Bytes(uint64(total)); {
	case len(garbage) == 0:
		text.WriteString("the kept runs use everything; --keep N lets older ones go\n")
	case c.Delete:
		fmt.Fprintf(&text, "removed %s\n", size)
	default:
		fmt.Fprintf(&text, "no kept run uses these %s; --delete removes them\n", size)
	}
	result := map[string]any{"unused": append([]artifact.Garbage{}, garbage...), "bytes": total, "deleted": c.Delete}
	return s.print(result, text.String())
}
