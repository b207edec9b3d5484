package main

import (
	"errors"
	"fmt"
	"slices"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/report"
	"reask/internal/store"
	"reask/pipelines"
	"reask/schemas"
)

type compareCommand struct {
	Baseline  string  `arg:"" help:"A run, by its pin, id or folder; or with --data, predictions in CoQA's or QuAC's official format."`
	Candidate string  `arg:"" help:"A later run, or other predictions for the same data."`
	Data      string  `placeholder:"FILE" help:"The dialogues that two files of predictions answer."`
	Out       string  `default:"out" placeholder:"DIR" help:"Where pins and ids of runs are looked up (default: ${default})."`
	Rewrites  string  `placeholder:"FILE" help:"The candidate's rewrites, as reask rewrite writes them, to see the difference on changed questions alone."`
	Margin    float64 `default:"1" placeholder:"F1" help:"The difference within which the two are equivalent (default: ${default})."`
	Gate      bool    `help:"Exit with 3 if the candidate hurts or has collapsed."`
	columnsFlag
	gateFlags
}

func (compareCommand) Help() string {
	return examples("reask compare --data dialogues.csv old.json new.json", "reask compare --gate production out")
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
		if isFile := err == nil && !entry.IsDir; isFile && c.Data == "" {
			return badInput{fmt.Errorf("%s is a file: for predictions add --data, and for a run name its folder", path)}
		} else if err == nil && !isFile && c.Data != "" {
			return badInput{fmt.Errorf("%s is a folder: runs have their own data, so remove --data", path)}
		}
	}
	if err := c.claimSummary(); err != nil {
		return err
	}
	if c.Data == "" {
		return c.runs(s)
	}
	return c.files(s)
}

func (c compareCommand) inputs() []string {
	if c.Data != "" {
		return []string{c.Baseline, c.Candidate, c.Data, c.Rewrites}
	}
	return slices.Concat(pipelines.StoredIn(c.Out), pipelines.StoredIn(c.Baseline), pipelines.StoredIn(c.Candidate))
}

func (c compareCommand) runs(s session) error {
	if c.Rewrites != "" || c.Columns != nil {
		return badInput{errors.New("--rewrites and --columns need --data and two files of predictions")}
	}
	gate, err := pipelines.CompareRuns(c.Out, c.Baseline, c.Candidate, c.Margin, c.Strict, c.Gate)
	if err != nil {
		return badInput{err}
	}
	if !c.Gate {
		return c.conclude(s, gate, gate.Table().String()+report.Printable(gate.Uncompared())+"\n", gate.Table().Markdown(), nil)
	}
	return c.conclude(s, gate, gate.String(), gate.Markdown(), outcome(gate))
}

func (c compareCommand) files(s session) error {
	dialogues, err := dataFlags{c.Data, c.columnsFlag}.readAnswered(s)
	if err != nil {
		return err
	}
	var result struct {
		metrics.Regression
		Slices    []metrics.Slice `json:"slices"`
		Baseline  metrics.Summary `json:"baseline"`
		Candidate metrics.Summary `json:"candidate"`
	}
	var before, after map[string]string
	if before, result.Baseline, err = scoreFile(s, dialogues, c.Baseline); err != nil {
		return err
	}
	if after, result.Candidate, err = scoreFile(s, dialogues, c.Candidate); err != nil {
		return err
	}
	turns := slices.Concat(dialogues...)
	rewrites, err := c.readRewrites(s, dialogues)
	if err != nil {
		return badInput{err}
	}

	if c.Gate {
		// A turn that the baseline lacks would count as a gain, and could hide a drop on the others.
		all := len(turns)
		turns = slices.DeleteFunc(turns, func(turn schemas.Turn) bool { _, answered := before[turn.ID]; return !answered })
		if 2*len(turns) < all {
			return badInput{fmt.Errorf("the gate could not compare: %s answers only %d of the %d turns: name a whole baseline", c.Baseline, len(turns), all)}
		}
	}
	pairs := metrics.Pairs(turns, []metrics.Output{{Answers: before}}, []metrics.Output{{Answers: after, Rewrites: rewrites}})
	result.Regression, result.Slices = metrics.NewRegression(pairs, 1), metrics.Slices(pairs, 1)
	if !c.Gate {
		result.Before, result.F1 = result.Baseline.F1, result.Candidate.F1 // by the official rule for missing predictions
		result.Collapse = ""                                               // two files need not be one system before and after
	}
	metrics.JudgeRegressions([]*metrics.Regression{&result.Regression}, c.Margin)
	text := fmt.Sprintf("baseline F1   %.1f\ncandidate F1  %.1f\nchange        %+.1f %s over %d dialogues\n",
		result.Before, result.F1, result.Delta, report.Interval(result.Low, result.High), result.Dialogues)
	if result.Detectable != nil {
		text += fmt.Sprintf("detectable    %.1f\n", *result.Detectable)
	}
	if text += "verdict       " + result.Verdict + "\n"; len(result.Slices) > 0 {
		text += "\n" + report.SliceTable(result.Slices).String()
	}
	sentence := fmt.Sprintf("The verdict is %s: F1 moved by %+.1f %s.", result.Verdict, result.Delta, report.Interval(result.Low, result.High))
	if c.Gate && !result.Passes(c.Margin, c.Strict) {
		failed := "The gate failed." + report.Collapsed(result.Regression)
		text, sentence = text+"\n"+failed+"\n", sentence+" "+failed
		err = fmt.Errorf("%w: the verdict is %s", errRegression, result.Verdict)
	} else if c.Gate {
		passed := "The gate passed. " + report.Missable(result.Regression)
		text, sentence = text+"\n"+passed+"\n", sentence+" "+passed
	}
	if len(result.Slices) > 0 {
		sentence += "\n\n" + report.SliceTable(result.Slices).Markdown()
	}
	return c.conclude(s, result, text, sentence+"\n", err)
}

func (c compareCommand) readRewrites(s session, dialogues []schemas.Dialogue) (map[string]string, error) {
	all, byID := datasets.Rewrites{}, map[string]string{}
	if c.Rewrites == "" {
		return byID, nil
	}
	findings, err := all.AddFile(datasets.File{Path: c.Rewrites})
	if err != nil {
		return nil, err
	}
	if err := all.CheckNumbering(dialogues); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Rewrites, err)
	}
	tell(s, c.Rewrites, findings)
	for _, turn := range slices.Concat(dialogues...) {
		if given, found := all.Of(turn); found {
			byID[turn.ID] = given.Rewrite
		}
	}
	if len(byID) == 0 {
		return nil, fmt.Errorf("%s has no rewrite for any turn of %s: name the file that the candidate used", c.Rewrites, c.Data)
	}
	return byID, nil
}
