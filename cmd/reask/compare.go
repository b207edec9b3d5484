package main

import (
	"errors"
	"fmt"
	"slices"

	"reask/internal/report"
	"reask/internal/runs"
	"reask/internal/store"
	"reask/transforms"
)

type compareCommand struct {
	Baseline  string   `arg:"" help:"A run, by its pin, id or folder; with --data, a file of predictions; or with --qrels, a TREC run."`
	Candidate string   `arg:"" help:"A later run, or another such file."`
	Data      string   `placeholder:"FILE" help:"The dialogues that two files of predictions answer."`
	Qrels     []string `sep:"none" placeholder:"FILE" help:"Relevance judgements: BEIR's, TREC's, a table or JSON. Repeatable."`
	Out       string   `default:"out" placeholder:"DIR" help:"Where pins and ids of runs are looked up (default: ${default})."`
	Rewrites  string   `placeholder:"FILE" help:"The candidate's rewrites, for the difference on changed questions."`
	Margin    float64  `default:"1" placeholder:"POINTS" help:"The difference within which the two are equivalent (default: ${default})."`
	Gate      bool     `help:"Exit with 3 if the candidate hurts or has collapsed."`
	answersFlag
	columnsFlag
	gateFlags
}

func (compareCommand) Help() string {
	return examples("reask compare --data dialogues.csv old.json new.json",
		"reask compare --qrels qrels.tsv old.run new.run", "reask compare --gate production out")
}

func (c compareCommand) Run(s session) error {
	if !(c.Margin >= 0) {
		return badInput{errors.New("--margin must be at least 0")}
	}
	if err := c.check(c.Gate, c.inputs()...); err != nil {
		return err
	}
	for _, path := range []string{c.Baseline, c.Candidate} {
		entry, err := store.Stat(path)
		switch {
		case err != nil:
		case !entry.IsDir && !c.ofFiles():
			return badInput{fmt.Errorf("%s is a file: for predictions add --data, for a TREC run add --qrels, "+
				"and for a run of reask name its folder", path)}
		case entry.IsDir && c.ofFiles():
			return badInput{fmt.Errorf("%s is a folder: runs have their own data, so remove --data or --qrels", path)}
		}
	}
	if c.Data == "" && (c.Rewrites != "" || c.Columns != nil) {
		return badInput{errors.New("--rewrites and --columns need --data and two files")}
	}
	if err := c.claimSummary(); err != nil {
		return err
	}
	switch {
	case c.Qrels != nil:
		return c.rankings(s)
	case c.Data != "":
		return c.answers(s)
	}
	return c.runs(s)
}

func (c compareCommand) ofFiles() bool { return c.Data != "" || c.Qrels != nil }

func (c compareCommand) inputs() []string {
	if c.ofFiles() {
		return append([]string{c.Baseline, c.Candidate, c.Data, c.Rewrites}, c.Qrels...)
	}
	return slices.Concat(runs.StoredIn(c.Out), runs.StoredIn(c.Baseline), runs.StoredIn(c.Candidate))
}

func (c compareCommand) runs(s session) error {
	criteria := runs.Criteria{Margin: c.Margin, Strict: c.Strict, Rescore: transforms.Rescore}
	gate, err := runs.Compare(c.Out, c.Baseline, c.Candidate, criteria, c.Gate)
	if err != nil {
		return badInput{err}
	}
	shown := report.Gate{Gate: gate}
	if !c.Gate {
		text := shown.Table().String() + report.Printable(shown.Uncompared()) + "\n"
		return c.conclude(s, gate, text, shown.Table().Markdown(), nil)
	}
	return c.conclude(s, gate, shown.String(), shown.Markdown(), outcome(gate))
}
