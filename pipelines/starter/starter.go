// Package starter writes a first experiment file for some data.
package starter

import (
	"cmp"
	"embed"
	"fmt"
	"io"
	"strconv"
	"text/template"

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
	followUpsToTrain = 300
	dialoguesToTrain = 60
	firstTest        = 200 // dialogues
	firstJudged      = 100 // likewise, where each costs requests to a judge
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
	if !labelled {
		if err := cmp.Or(datasets.NeedPassages(dialogues), datasets.NeedAnswers(dialogues)); err != nil {
			return nil, fmt.Errorf("a verdict needs either a --search or a --corpus, "+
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
