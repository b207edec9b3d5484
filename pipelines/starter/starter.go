// Package starter writes a first experiment file for some data.
package starter

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"text/template"
	"time"

	"reask/internal/artifact"
	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/models/httpapi"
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
	dialoguesToTrain = 40  // of which a quarter are the fewest for a verdict
	firstTest        = 200 // dialogues
	firstJudged      = 100 // likewise, where each costs requests to a judge
)

// What training takes on two cores for each question, over all its epochs. docs/performance.md has the method.
const (
	gpt2Training     = 3 * 104 * time.Millisecond
	keywordsTraining = 6 * time.Millisecond
	trainingSetup    = 3 * time.Second
)

// SchemaFile is what a first experiment tells editors to check it by. It belongs in the same folder.
const SchemaFile = "reask.schema.json"

// Services are those that a first experiment asks. One without a URL is absent.
type Services struct {
	Endpoint   schemas.Endpoint // an LLM as the rewriter
	Production httpapi.Rewriter // or the team's own rewriting step
	Search     httpapi.Retriever
	Judge      schemas.Endpoint
}

// Starter is a first experiment for some data.
type Starter struct {
	Name, Data       string // Data as the file is to spell it
	Reader, Rewriter string // empty for defaults
	Services
	Train   bool // the experiment also trains a rewriter
	Columns map[string]string
	Answers string // who wrote them, if the user has said so

	// Only a search has these. Without judgements, they will be derived.
	Corpus        string
	CorpusColumns map[string]string
	Qrels         []string
	Judgements    map[string][]schemas.Judgement
}

// Write writes a commented file that runs to a verdict on these dialogues. It also gives what the user should know.
func (s Starter) Write(out io.Writer, dialogues []schemas.Dialogue) (notes []string, err error) {
	write := s.writeReading
	if s.Corpus != "" || s.Search.URL != "" {
		write = s.writeSearch
	}
	notes, err = write(out, dialogues)
	if s.Endpoint.URL != "" {
		notes = append(notes, "this tests your model with reask's prompt, and not with yours: "+
			"to test what production sends, put your prompt under rewriters.model.prompt")
	}
	return notes, err
}

// writeReading is Write for data whose questions are about a given passage, and for labelled texts.
func (s Starter) writeReading(out io.Writer, dialogues []schemas.Dialogue) (notes []string, err error) {
	d, format := artifact.DescribeDialogues(dialogues), dialogues[0][0].Format
	labelled := format == schemas.Labelled
	if format.IsLog() && dialogues[0][0].Passage == "" {
		return nil, errors.New("it has conversations but no passages: " +
			"name your search with --search, or give a --corpus to search")
	}
	each := slices.Values(dialogues)
	if err := cmp.Or(datasets.NeedPassages(each), datasets.NeedAnswers(each)); !labelled && err != nil {
		return nil, fmt.Errorf("without a --search or a --corpus, a verdict needs passages and answers, and it %w", err)
	}
	canTrain := d.Rewrites >= rewritesToTrain && d.Passages >= passagesToTrain
	switch {
	case s.Train && !canTrain:
		return nil, fmt.Errorf("--train needs %d rewrites on %d passages, and it has %d on %d: remove --train",
			rewritesToTrain, passagesToTrain, d.Rewrites, d.Passages)
	case labelled:
		s.Reader = cmp.Or(s.Reader, "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
	case d.Dialogues < metrics.MinDialogues:
		notes = append(notes, tooFew(d.Dialogues))
	case canTrain:
		notes = append(notes, s.training(d.Rewrites, gpt2Training))
	}
	s.Reader = cmp.Or(s.Reader, "deepset/roberta-base-squad2")
	return notes, pages.ExecuteTemplate(out, "starter.yaml.tmpl", map[string]any{
		"Starter": s, "Counts": d, "Labelled": labelled, "Sample": s.sample(d.Dialogues, firstTest),
	})
}

// NamesRewriter reports whether the user has named a rewriter to test.
func (s Starter) NamesRewriter() bool { return s.Rewriter != "" || s.Endpoint.URL != "" }

// sample returns the limit on the test's dialogues, or 0 if the test is within it anyway.
func (s Starter) sample(dialogues, limit int) int {
	if s.Train {
		dialogues /= 4
	}
	if dialogues <= limit {
		return 0
	}
	return limit
}

// training says how long it takes to train on three quarters of some questions.
func (s Starter) training(questions int, each time.Duration) string {
	takes := trainingSetup + each*time.Duration(questions)*3/4
	if takes > 2*time.Minute {
		takes = takes.Round(time.Minute)
	}
	if s.Train {
		return fmt.Sprintf("training will take about %v on two cores, and a quarter of the dialogues "+
			"are held out for the test", takes.Round(time.Second))
	}
	return fmt.Sprintf("this trains nothing; with --train it would also train a rewriter on the data, "+
		"in about %v on two cores", takes.Round(time.Second))
}

func tooFew(dialogues int) string {
	return fmt.Sprintf("with %d dialogues the verdict can hardly be more than inconclusive: "+
		"it needs %d, and 50 or more to find a few points", dialogues, metrics.MinDialogues)
}
