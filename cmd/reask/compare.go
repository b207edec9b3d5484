package main

import (
	"errors"
	"fmt"
	"slices"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/report"
	"reask/schemas"
)

type compareCommand struct {
	Baseline  string `arg:"" help:"Predictions in CoQA's or QuAC's official format."`
	Candidate string `arg:"" help:"Other predictions for the same data."`
	dataFlag
	Rewrites string  `placeholder:"FILE" help:"The candidate's rewrites, as reask rewrite writes them, to see the difference on changed questions alone."`
	Margin   float64 `default:"1" placeholder:"F1" help:"The difference within which the two are equivalent (default: ${default})."`
}

func (c compareCommand) Run(s session) error {
	if !(c.Margin >= 0) {
		return badInput{errors.New("--margin must be at least 0")}
	}
	dialogues, err := c.readAnswered(s)
	if err != nil {
		return err
	}
	var result struct {
		metrics.Comparison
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
	// Two files of other data would both score 0, and pass for equivalent.
	for _, summary := range []metrics.Summary{result.Baseline, result.Candidate} {
		if summary.Missing == summary.Questions {
			return badInput{fmt.Errorf("one file has no prediction for any turn of %s: name the data that it was made from", c.Data)}
		}
	}
	turns := slices.Concat(dialogues...)
	rewrites, err := c.readRewrites(turns)
	if err != nil {
		return badInput{err}
	}

	pairs := metrics.Pairs(turns, []metrics.Output{{Answers: before}}, []metrics.Output{{Answers: after, Rewrites: rewrites}})
	result.Comparison, result.Slices = metrics.Compare(pairs, 1), metrics.Slices(pairs, 1)
	metrics.Judge([]*metrics.Comparison{&result.Comparison}, c.Margin)
	text := fmt.Sprintf("baseline F1   %.1f\ncandidate F1  %.1f\nchange        %+.1f %s over %d dialogues\n",
		result.Baseline.F1, result.Candidate.F1, result.Delta, report.Interval(result.Low, result.High), result.Dialogues)
	if result.Detectable != nil {
		text += fmt.Sprintf("detectable    %.1f\n", *result.Detectable)
	}
	if text += "verdict       " + result.Verdict + "\n"; len(result.Slices) > 0 {
		text += "\n" + report.SliceTable(result.Slices).String()
	}
	return s.print(result, text)
}

func (c compareCommand) readRewrites(turns []schemas.Turn) (map[string]string, error) {
	all, byID := datasets.Rewrites{}, map[string]string{}
	if c.Rewrites == "" {
		return byID, nil
	}
	if err := all.Read(c.Rewrites, ""); err != nil {
		return nil, err
	}
	for _, turn := range turns {
		if given, found := all.Of(turn); found {
			byID[turn.ID] = given.Rewrite
		}
	}
	if len(byID) == 0 {
		return nil, fmt.Errorf("%s has no rewrite for any turn of %s: name the file that the candidate used", c.Rewrites, c.Data)
	}
	return byID, nil
}
