package starter

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"reask/internal/artifact"
	"reask/internal/joins"
	"reask/internal/metrics"
	"reask/internal/spelling"
	"reask/schemas"
)

// writeSearch is Write for data with a corpus, or with a search of its own.
func (s Starter) writeSearch(out io.Writer, dialogues []schemas.Dialogue) (notes []string, err error) {
	judged := 0
	for _, q := range schemas.Questions(dialogues...) {
		if s.isJudged(q.Turn) {
			judged++
		}
	}
	d := artifact.DescribeDialogues(dialogues)
	hasPassages := s.Corpus != "" || s.Judge.URL != "" && s.Qrels == nil // a judge keeps those that it has graded
	switch {
	case judged == 0 && s.Qrels != nil:
		return nil, fmt.Errorf("none of its turns is judged: it has ids such as %.80q, and the judgements %s",
			dialogues[0][0].ID, spelling.Some(slices.Sorted(maps.Keys(s.Judgements))))
	case judged == 0:
		return nil, errors.New("a verdict needs judgements, and it has no answers to derive them from: " +
			"add --judge or --qrels")
	case s.Train && !hasPassages:
		return nil, errors.New("--train needs the passages' texts: add --corpus, or --judge in place of --qrels")
	case s.Train && d.Dialogues < dialoguesToTrain:
		return nil, fmt.Errorf(
			"--train needs %d dialogues, and it has %d: remove --train",
			dialoguesToTrain,
			d.Dialogues,
		)
	case d.Dialogues < metrics.MinDialogues:
		notes = append(notes, tooFew(d.Dialogues))
	case hasPassages && d.Dialogues >= dialoguesToTrain:
		notes = append(notes, s.training(judged, keywordsTraining))
	}
	if note := s.whoJudges(dialogues[0][0].Format); note != "" {
		notes = append(notes, note)
	}
	sample, search := firstTest, "words"
	if s.Judge.URL != "" {
		sample = firstJudged
	}
	if s.Search.URL != "" {
		search = "ours"
	}
	return notes, pages.ExecuteTemplate(out, "search.yaml.tmpl", map[string]any{
		"Starter": s, "Counts": d, "Judged": judged, "Search": search, "Sample": s.sample(d.Dialogues, sample),
	})
}

// isJudged reports whether a search for a turn can be scored.
func (s Starter) isJudged(turn schemas.Turn) bool {
	switch {
	case s.Judge.URL != "":
		return true
	case s.Qrels != nil:
		return len(joins.JudgementsOf(turn, s.Judgements)) > 0
	}
	return s.Corpus == "" || turn.IsAnswered() // without a corpus, people will grade a sheet
}

// whoJudges says where the judgements will come from, unless they are the user's own.
func (s Starter) whoJudges(format schemas.Format) string {
	switch {
	case s.Judge.URL != "":
		return "the judge gets each conversation with the passages that are found for it, " +
			"in about a dozen requests for a question; reask plan says how many, and what they cost"
	case s.Qrels != nil:
		return ""
	case s.Corpus == "":
		return "nothing judges the search yet: add --judge, or have people grade the sheet that reask label writes"
	case format.ByAssistant(s.Answers):
		return "without --judge or --qrels the only labels are the logged answers, which favour the query that " +
			"the assistant sent, so the run will measure agreement with the log and give no verdict; " +
			"if people wrote the answers, add --answers people"
	}
	return "no --qrels say which passages are relevant to each turn, " +
		"so such judgements will be derived from the answers"
}
