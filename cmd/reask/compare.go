package main

import (
	"errors"
	"fmt"
	"slices"

	"reask/internal/metrics"
)

type compareCommand struct {
	Baseline  string `arg:"" help:"Predictions in CoQA's or QuAC's official format."`
	Candidate string `arg:"" help:"Other predictions for the same data."`
	dataFlag
	Margin float64 `default:"1" placeholder:"F1" help:"The difference within which the two are equivalent (default: ${default})."`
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

	result.Comparison = metrics.Compare(metrics.Pairs(slices.Concat(dialogues...), before, after), 1)
	metrics.Judge([]*metrics.Comparison{&result.Comparison}, c.Margin)
	return s.print(result, fmt.Sprintf("baseline F1   %.1f\ncandidate F1  %.1f\nchange        %+.1f [%+.1f, %+.1f] over %d dialogues\nverdict       %s\n",
		result.Baseline.F1, result.Candidate.F1, result.Delta, result.Low, result.High, result.Dialogues, result.Verdict))
}
