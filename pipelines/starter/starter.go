// Package starter writes a first experiment file for some data.
package starter

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"text/template"

	"reask/internal/artifact"
	"reask/internal/datasets"
	"reask/internal/joins"
	"reask/internal/metrics"
	"reask/internal/spelling"
	"reask/schemas"
)

//go:embed *.tmpl
var templates embed.FS

// Go's quoting is also YAML's.
var functions = template.FuncMap{
	"quote":           strconv.Quote,
	"defaultRewriter": func() string { return schemas.DefaultRewriter },
}

var pages = template.Must(template.New("").Funcs(functions).ParseFS(templates, "*.tmpl"))

// The least data on which training a rewriter is worth trying, and the most that a first run tests on.
const (
	rewritesToTrain  = 300
	passagesToTrain  = 60
	followUpsToTrain = 300
	dialoguesToTrain = 60
	firstTest        = 200 // dialogues
)

// SchemaFile is what a first experiment tells editors to check it by. It belongs in the same folder.
const SchemaFile = "reask.schema.json"

// Starter is a first experiment for some data.
type Starter struct {
	Name, Data       string           // Data as the file is to spell it
	Reader, Rewriter string           // empty for defaults
	Endpoint         schemas.Endpoint // the rewriter, if it has a URL
	Columns          map[string]string
	Answers          string // who wrote them, if the user has said so

	// Only a search has these. Without judgements, they will be derived.
	Corpus        string
	CorpusColumns map[string]string
	Qrels         []string
	Judgements    map[string][]schemas.Judgement
}

// Write writes a commented file that runs to a verdict on these dialogues. It also gives what the user should know.
func (s Starter) Write(out io.Writer, dialogues []schemas.Dialogue) (notes []string, err error) {
	if s.Corpus != "" {
		return s.writeSearch(out, dialogues)
	}
	d, format := artifact.DescribeDialogues(dialogues), dialogues[0][0].Format
	labelled := format == schemas.Labelled
	if !labelled {
		if err := cmp.Or(datasets.NeedPassages(dialogues), datasets.NeedAnswers(dialogues)); err != nil {
			return nil, fmt.Errorf("a verdict needs either a --corpus to search, "+
				"or passages and answers, and it %w", err)
		}
	}
	trains := !s.namesRewriter() && d.Rewrites >= rewritesToTrain && d.Passages >= passagesToTrain
	switch {
	case labelled:
		s.Reader = cmp.Or(s.Reader, "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
	case d.Dialogues < metrics.MinDialogues:
		notes = append(notes, tooFew(d.Dialogues))
	case trains:
		notes = append(notes, "the data has enough rewrites to train a rewriter on, "+
			"so a quarter of it is held out for the test")
	}
	s.Reader = cmp.Or(s.Reader, "deepset/roberta-base-squad2")
	return notes, pages.ExecuteTemplate(out, "starter.yaml.tmpl", map[string]any{
		"Starter": s, "Counts": d, "Labelled": labelled, "Trains": trains,
		"Large": d.Dialogues > 4*firstTest || !trains && d.Dialogues > firstTest, "Sample": firstTest,
	})
}

func (s Starter) namesRewriter() bool { return s.Rewriter != "" || s.Endpoint.URL != "" }

func tooFew(dialogues int) string {
	return fmt.Sprintf("with %d dialogues the verdict can hardly be more than inconclusive: "+
		"it needs %d, and 50 or more to find a few points", dialogues, metrics.MinDialogues)
}

// writeSearch is Write for data with a corpus.
func (s Starter) writeSearch(out io.Writer, dialogues []schemas.Dialogue) (notes []string, err error) {
	isJudged := schemas.Turn.IsAnswered
	if s.Qrels != nil {
		isJudged = func(turn schemas.Turn) bool { return len(joins.JudgementsOf(turn, s.Judgements)) > 0 }
	}
	judged, followUps := 0, 0
	for _, q := range schemas.Questions(dialogues...) {
		if isJudged(q.Turn) {
			judged++
			followUps += min(1, len(q.History))
		}
	}
	d := artifact.DescribeDialogues(dialogues)
	trains := !s.namesRewriter() && followUps >= followUpsToTrain && d.Dialogues >= dialoguesToTrain
	switch {
	case judged == 0 && s.Qrels != nil:
		return nil, fmt.Errorf("none of its turns is judged: it has ids such as %.80q, and the judgements %s",
			dialogues[0][0].ID, spelling.Some(slices.Sorted(maps.Keys(s.Judgements))))
	case judged == 0:
		return nil, errors.New("a verdict needs judgements, and it has no answers to derive them from: add --qrels")
	case d.Dialogues < metrics.MinDialogues:
		notes = append(notes, tooFew(d.Dialogues))
	case trains:
		notes = append(notes, "the data has enough follow-ups to train a rewriter on, "+
			"so a quarter of it is held out for the test")
	}
	switch {
	case s.Qrels != nil:
	case dialogues[0][0].Format.ByAssistant(s.Answers):
		notes = append(notes, "without --qrels the only labels are the logged answers, which favour the query that "+
			"the assistant sent, so the run will measure agreement with the log and give no verdict; "+
			"if people wrote the answers, add --answers people")
	default:
		notes = append(notes, "no --qrels say which passages are relevant to each turn, "+
			"so such judgements will be derived from the answers")
	}
	return notes, pages.ExecuteTemplate(out, "search.yaml.tmpl", map[string]any{
		"Starter": s, "Counts": d, "Judged": judged, "Trains": trains,
		"Large": d.Dialogues > 4*firstTest || !trains && d.Dialogues > firstTest, "Sample": firstTest,
	})
}
