package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/joins"
	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/internal/ranking"
	"reask/internal/report"
	"reask/internal/spelling"
	"reask/models"
	"reask/models/metric"
	"reask/schemas"
)

// comparison is the result of comparing two files.
type comparison struct {
	unjudged bool // the references are an assistant's own answers

	schemas.Regression
	Slices    []schemas.Slice `json:"slices"`
	Baseline  any             `json:"baseline"` // as reask score gives it
	Candidate any             `json:"candidate"`
}

func (c compareCommand) answers(s session) error {
	dialogues, err := dataFlags{c.Data, c.columnsFlag}.readAnswered(s)
	if err != nil {
		return err
	}
	before, baseline, err := scoreFile(s, dialogues, c.Baseline)
	if err != nil {
		return err
	}
	after, candidate, err := scoreFile(s, dialogues, c.Candidate)
	if err != nil {
		return err
	}
	result, err := c.pair(s, metric.F1{}, dialogues, before, after)
	if err != nil {
		return err
	}
	result.Baseline, result.Candidate = baseline, candidate
	if !c.Gate {
		result.Before, result.Score = baseline.F1, candidate.F1 // by the official rule for missing predictions
		result.unjudged = dialogues[0][0].Format.ReferencesByAssistant(c.Answers)
	}
	return c.giveVerdict(s, schemas.F1Metric, result)
}

func (c compareCommand) rankings(s session) error {
	judgements, err := readJudgements(s, c.Qrels)
	if err != nil {
		return err
	}
	dialogues, err := c.judgedDialogues(s, judgements)
	if err != nil {
		return err
	}
	run, baseline, err := scoreRun(s, judgements, c.Baseline, dialogues)
	if err != nil {
		return err
	}
	before := storedOutputs(run)
	run, candidate, err := scoreRun(s, judgements, c.Candidate, dialogues)
	if err != nil {
		return err
	}
	result, err := c.pair(s, metric.NDCG{}, dialogues, before, storedOutputs(run))
	if err != nil {
		return err
	}
	result.Baseline, result.Candidate = baseline, candidate
	return c.giveVerdict(s, schemas.NDCGMetric, result)
}

// storedOutputs returns each turn's hits as a table holds them, which takes a fraction of their memory.
func storedOutputs(run map[string][]schemas.Hit) map[string]string {
	outputs := make(map[string]string, len(run))
	for id, hits := range run {
		outputs[strings.Clone(id)] = schemas.Output{Hits: hits}.Stored()
	}
	return outputs
}

// judgedDialogues returns the data's dialogues with their judgements, or without data those that the ids imply.
// It removes from the judgements those of other turns.
func (c compareCommand) judgedDialogues(
	s session, judgements map[string][]schemas.Judgement,
) ([]schemas.Dialogue, error) {
	if c.Data == "" {
		dialogues := ranking.Dialogues(judgements)
		s.progress.say(fmt.Sprintf("by their ids, the %d judged turns are of %d dialogues; "+
			"if that is wrong, add --data",
			len(judgements), len(dialogues)))
		return dialogues, nil
	}
	dialogues, _, err := dataFlags{c.Data, c.columnsFlag}.readWithFindings(s)
	if err != nil {
		return nil, err
	}
	for _, turn := range slices.Concat(dialogues...) {
		if joined := joins.JudgementsOf(turn, judgements); joined != nil {
			judgements[turn.ID] = joined
		}
	}
	joins.MoveToOwnIDs(judgements, dialogues)
	others := maps.Clone(judgements)
	for _, dialogue := range dialogues {
		for i, turn := range dialogue {
			dialogue[i].Judgements = judgements[turn.ID]
			delete(others, turn.ID)
		}
	}
	ids := slices.Sorted(maps.Keys(others))
	if len(ids) == len(judgements) {
		return nil, badInput{fmt.Errorf("no turn of %s is judged: it has ids such as %.80q, and the judgements %s",
			c.Data, dialogues[0][0].ID, spelling.Some(ids))}
	}
	if len(ids) > 0 {
		s.progress.say(fmt.Sprintf("%d of %d judged turns are not in %s, and are left out: %s",
			len(ids), len(judgements), c.Data, spelling.Some(ids)))
	}
	for _, id := range ids {
		delete(judgements, id)
	}
	return dialogues, nil
}

// pair scores two files' outputs, which are by turn id, and sets them against each other.
func (c compareCommand) pair(
	s session, by models.Metric, dialogues []schemas.Dialogue, before, after map[string]string,
) (comparison, error) {
	rewrites, err := readRewrites(s, c.Rewrites, dialogues)
	if err != nil {
		return comparison{}, err
	}
	turns := slices.Concat(dialogues...)
	if c.Qrels != nil {
		turns = slices.DeleteFunc(turns, func(turn schemas.Turn) bool { return !by.Counts(turn) })
	}
	if c.Gate {
		// A turn that the baseline lacks would count as a gain, and could hide a drop on the others.
		all := len(turns)
		turns = slices.DeleteFunc(turns, func(turn schemas.Turn) bool {
			_, answered := before[turn.ID]
			return !answered
		})
		if 2*len(turns) < all {
			return comparison{}, badInput{fmt.Errorf("the gate could not compare: %s answers only %d of the %d turns: "+
				"name a whole baseline", c.Baseline, len(turns), all)}
		}
	}
	baseline, baselineErr := scoreOutputs(s.ctx, by, turns, before, nil)
	candidate, err := scoreOutputs(s.ctx, by, turns, after, rewrites)
	if err := errors.Join(baselineErr, err); err != nil {
		return comparison{}, err
	}
	pairs := metrics.Pairs(parallel.Map(turns, metrics.TraitsOf), metrics.MarksOf(baseline), metrics.MarksOf(candidate))
	return comparison{Regression: metrics.NewRegression(pairs, 1), Slices: metrics.Slices(pairs, 1)}, nil
}

// scoreOutputs takes a turn without a rewrite to have been asked as it is. A turn without an output scores 0.
func scoreOutputs(
	ctx context.Context, by models.Metric, turns []schemas.Turn, outputs, rewrites map[string]string,
) ([]schemas.Score, error) {
	questions := make([]schemas.Question, len(turns))
	predictions := parallel.Map(turns, func(turn schemas.Turn) schemas.Prediction {
		prediction := turn.Rewritten(cmp.Or(rewrites[turn.ID], turn.Question))
		prediction.Prediction = schemas.MissingAnswer
		if output, answered := outputs[turn.ID]; answered {
			prediction.Prediction = output
		}
		return prediction
	})
	for i, turn := range turns {
		questions[i].Turn = turn
	}
	return models.Score(ctx, by, questions, predictions)
}

// giveVerdict gives two files their verdict, and prints it.
func (c compareCommand) giveVerdict(s session, metric string, result comparison) (err error) {
	if !c.Gate {
		result.Collapse = "" // two files need not be one system before and after
	}
	metrics.GiveGateVerdicts([]*schemas.Regression{&result.Regression}, c.Margin)
	if result.unjudged {
		result.Verdict = schemas.Unjudged
		s.progress.say("the log's answers are an assistant's own, so the scores are agreement with it and give " +
			"no verdict; if people wrote them, add --answers people")
	}
	result.RepeatAsF1(metric)
	for i := range result.Slices {
		result.Slices[i].RepeatAsF1(metric)
	}

	label := report.Label(metric)
	var text strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-*s %s\n", len("candidate  ")+len(label), name, fmt.Sprintf(format, args...))
	}
	interval := report.Interval(result.Low, result.High)
	line("baseline "+label, "%.1f", result.Before)
	line("candidate "+label, "%.1f", result.Score)
	line("change", "%+.1f %s over %d dialogues", result.Delta, interval, result.Dialogues)
	if result.Detectable != nil {
		line("detectable", "%.1f", *result.Detectable)
	}
	line("verdict", "%s", result.Verdict)
	slices := report.SliceTable(metric, result.Slices)
	if len(slices.Rows) > 0 {
		text.WriteString("\n" + slices.String())
	}

	markdown := fmt.Sprintf("The verdict is %s: %s moved by %+.1f %s.", result.Verdict, label, result.Delta, interval)
	if c.Gate {
		ending := "The gate passed. " + report.Missable(label, result.Regression)
		if !metrics.Passes(result.Regression, c.Margin, c.Strict) {
			ending = "The gate failed." + report.Collapsed(result.Regression)
			err = fmt.Errorf("%w: the verdict is %s", errRegression, result.Verdict)
		}
		text.WriteString("\n" + ending + "\n")
		markdown += " " + ending
	}
	if len(slices.Rows) > 0 {
		markdown += "\n\n" + slices.Markdown()
	}
	return c.conclude(s, result, text.String(), markdown+"\n", err)
}
