package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/pipelines"
	"reask/schemas"
)

type dataFlag struct {
	Data string `required:"" placeholder:"FILE" help:"The dialogues: your own as CSV, Parquet or JSON Lines, or CoQA, QuAC, CANARD or QReCC."`
}

func (f dataFlag) read(s session) ([]schemas.Dialogue, error) {
	file, err := pipelines.ReadData(s.ctx, ".", f.Data, "", s.progress.download)
	if err != nil {
		return nil, badInput{err}
	}
	return file.Dialogues, nil
}

// readPassages is read, for a command that has no use for rewrites alone.
func (f dataFlag) readPassages(s session) ([]schemas.Dialogue, error) {
	dialogues, err := f.read(s)
	if err == nil && !dialogues[0][0].Format.HasPassages() {
		return nil, badInput{fmt.Errorf("%s has no passages: give CoQA, QuAC or your own dialogues", f.Data)}
	}
	return dialogues, err
}

// readAnswered is readPassages, for a command that needs every turn's answers.
func (f dataFlag) readAnswered(s session) ([]schemas.Dialogue, error) {
	dialogues, err := f.readPassages(s)
	for _, turn := range slices.Concat(dialogues...) {
		if len(turn.References) == 0 {
			return nil, badInput{fmt.Errorf("%s has no answers for turn %d of dialogue %q: add them, or an empty one if the passage has none",
				f.Data, turn.Number, turn.DialogueID)}
		}
	}
	return dialogues, err
}

// scoreFile reads and scores predictions, and counts aloud those that are missing or unknown.
func scoreFile(s session, dialogues []schemas.Dialogue, path string) (map[string]string, metrics.Summary, error) {
	predictions, err := datasets.ReadPredictions(path)
	if err != nil {
		return nil, metrics.Summary{}, badInput{err}
	}
	summary := metrics.Score(dialogues, predictions)
	if summary.Missing > 0 {
		s.progress.say(fmt.Sprintf("%s: %d of %d questions have no prediction, and score 0", path, summary.Missing, summary.Questions))
	}
	if summary.Unknown > 0 {
		s.progress.say(fmt.Sprintf("%s: %d predictions are for ids that the data lacks, and are ignored", path, summary.Unknown))
	}
	return predictions, summary, nil
}

type scoreCommand struct {
	dataFlag
	Predictions string `required:"" placeholder:"FILE" help:"The answers, in CoQA's or QuAC's official format."`
}

func (scoreCommand) Help() string {
	return examples("reask score --data dialogues.csv --predictions new.json")
}

func (c scoreCommand) Run(s session) error {
	dialogues, err := c.readAnswered(s)
	if err != nil {
		return err
	}
	_, summary, err := scoreFile(s, dialogues, c.Predictions)
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "questions  %d\nF1         %.1f\nEM         %.1f\n", summary.Questions, summary.F1, summary.EM)
	if summary.HEQQ != nil {
		fmt.Fprintf(&text, "HEQ-Q      %.1f\nHEQ-D      %.1f\n", *summary.HEQQ, *summary.HEQD)
	}
	for _, name := range slices.Sorted(maps.Keys(summary.Domains)) {
		domain := summary.Domains[name]
		fmt.Fprintf(&text, "  %-17s F1 %.1f  EM %.1f  (%d questions)\n", name, domain.F1, domain.EM, domain.Turns)
	}
	return s.print(summary, text.String())
}
