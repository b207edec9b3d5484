package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/joins"
	"reask/internal/metrics"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/report"
	"reask/internal/spelling"
	"reask/schemas"
)

// scoreFile reads and scores predictions, and reports those that are missing or unknown.
func scoreFile(s session, dialogues []schemas.Dialogue, path string) (map[string]string, schemas.AnswerScores, error) {
	predictions, findings, err := joins.Predictions(records.File{Path: path}, dialogues)
	if err != nil {
		return nil, schemas.AnswerScores{}, badInput{err}
	}
	tell(s, path, findings.Notes)
	summary := metrics.Score(dialogues, predictions)
	if summary.Missing > 0 {
		s.progress.say(fmt.Sprintf("%s: %d of %d questions have no prediction, and score 0",
			path, summary.Missing, summary.Questions))
	}
	if summary.Unknown > 0 {
		s.progress.say(fmt.Sprintf("%s: %d predictions are for ids that the data lacks, and are ignored",
			path, summary.Unknown))
	}
	return predictions, summary, nil
}

// scoreRun reads and scores a run, and reports the turns that it lacks or that have no judgement.
func scoreRun(
	s session, judgements map[string][]schemas.Judgement, path string, dialogues []schemas.Dialogue,
) (map[string][]schemas.Hit, rankingScores, error) {
	run, notes, err := ranking.ReadRun(path)
	if err != nil {
		return nil, rankingScores{}, badInput{err}
	}
	for _, note := range notes {
		s.progress.say(note) // it names its file
	}
	joins.MoveToOwnIDs(run, dialogues)
	summary := ranking.Mean(run, judgements)
	if len(summary.Missing) == summary.Judged {
		return nil, rankingScores{}, badInput{fmt.Errorf("%s has results for no judged turn: it has the ids %s, "+
			"and the judgements %s", path, spelling.Some(summary.Unjudged), spelling.Some(summary.Missing))}
	}
	if err := ranking.CheckShared(run, judgements); err != nil {
		return nil, rankingScores{}, badInput{fmt.Errorf("%s %w", path, err)}
	}
	if len(summary.Missing) > 0 {
		s.progress.say(fmt.Sprintf("%s: %d of %d judged turns have no results, and score 0: %s",
			path, len(summary.Missing), summary.Judged, spelling.Some(summary.Missing)))
	}
	if len(summary.Unjudged) > 0 {
		s.progress.say(fmt.Sprintf("%s: %d turns have no judgement, and are left out: %s",
			path, len(summary.Unjudged), spelling.Some(summary.Unjudged)))
	}
	return run, rankingScores{summary.Metrics, summary.Judged, len(summary.Missing), len(summary.Unjudged)}, nil
}

type rankingScores struct {
	Metrics  map[string]float64 `json:"metrics"`
	Judged   int                `json:"judged"`
	Missing  int                `json:"missing"`
	Unjudged int                `json:"unjudged"`
}

type scoreCommand struct {
	Data        string `group:"Answers" placeholder:"FILE" help:"The dialogues, with their answers."`
	Predictions string `group:"Answers" placeholder:"FILE" help:"The answers, by turn id or in the data set's official format."`
	columnsFlag `group:"Answers" embed:""`
	Qrels       []string `group:"Search" sep:"none" placeholder:"FILE" help:"Relevance judgements: BEIR's, TREC's, a table or JSON. Repeatable."`
	Rankings    string   `group:"Search" name:"run" placeholder:"FILE" help:"The results of a search: a TREC run, a table or JSON."`
}

func (scoreCommand) Help() string {
	return examples("reask score --data dialogues.csv --predictions new.json",
		"reask score --qrels qrels.tsv --run new.run")
}

func (c scoreCommand) Run(s session) error {
	switch {
	case c.Data != "" && c.Predictions != "" && c.Qrels == nil && c.Rankings == "":
		return c.answers(s)
	case c.Qrels != nil && c.Rankings != "" && c.Data == "" && c.Predictions == "" && c.Columns == nil:
		return c.rankings(s)
	}
	return badInput{errors.New("give either --data and --predictions, or --qrels and --run")}
}

func (c scoreCommand) rankings(s session) error {
	judgements, err := readJudgements(s, c.Qrels)
	if err != nil {
		return err
	}
	_, scores, err := scoreRun(s, judgements, c.Rankings, nil)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("judged turns  %d\n", scores.Judged)
	for _, name := range []string{schemas.NDCGMetric, "recall@5", "recall@10", "mrr"} {
		text += fmt.Sprintf("%-13s %.1f\n", report.Label(name), scores.Metrics[name])
	}
	return s.print(scores, text)
}

func (c scoreCommand) answers(s session) error {
	dialogues, err := dataFlags{c.Data, c.columnsFlag}.readAnswered(s)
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
