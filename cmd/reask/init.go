package main

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"reask/internal/corpora"
	"reask/internal/records"
	"reask/internal/report"
	"reask/internal/store"
	"reask/models/endpoint"
	"reask/models/httpapi"
	"reask/pipelines/config"
	"reask/pipelines/starter"
	"reask/schemas"
)

type answersFlag struct {
	Answers string `placeholder:"WHO" enum:"assistant,people," default:"" help:"Who wrote the answers: assistant or people. An assistant's own answers give no verdict."`
}

type initCommand struct {
	Data     string `arg:"" help:"Chat logs, dialogues with their answers, or labelled texts."`
	Out      string `default:"experiment.yaml" placeholder:"FILE" help:"The file to write (default: ${default})."`
	Reader   string `placeholder:"MODEL" help:"Your reader: a folder, or a name on the Hugging Face hub (default: deepset/roberta-base-squad2)."`
	Rewriter string `placeholder:"MODEL" xor:"rewriter" help:"A rewriter to use as it is: a model, or the URL of your own rewriting step (default: keywords for a search, and else ${rewriter})."`
	Endpoint string `placeholder:"URL" xor:"rewriter" and:"endpoint" help:"An OpenAI-compatible API to use as the rewriter, such as http://localhost:8080/v1."`
	Model    string `placeholder:"NAME" and:"endpoint" help:"The model to ask for there."`
	KeyEnv   string `placeholder:"VARIABLE" help:"The environment variable that holds its API key, if it needs one."`
	corpusFlags
	Search       string   `placeholder:"URL" help:"The address of your own search, in place of a corpus or beside it."`
	SearchKeyEnv string   `placeholder:"VARIABLE" help:"The environment variable that holds the search's API key, if it needs one."`
	Judge        string   `placeholder:"URL" and:"judge" help:"An OpenAI-compatible API that grades what the search finds, so that no labels are needed."`
	JudgeModel   string   `placeholder:"NAME" and:"judge" help:"The model to ask for there."`
	JudgeKeyEnv  string   `placeholder:"VARIABLE" help:"The environment variable that holds the judge's API key, if it needs one."`
	Qrels        []string `sep:"none" placeholder:"FILE" help:"Which passages are relevant to each turn (default: derived from the logged answers). Repeatable."`
	Train        bool     `help:"Also train a rewriter on three quarters of the data, and say how long that will take."`
	answersFlag
	columnsFlag
}

func (initCommand) Help() string {
	return examples("reask init chats.jsonl --corpus docs.jsonl", "reask init dialogues.csv",
		"reask init chats.jsonl --search http://localhost:8000/search "+
			"--judge http://localhost:8080/v1 --judge-model NAME --out own.yaml",
		"reask init dialogues.csv --endpoint http://localhost:8080/v1 --model ours --out llm.yaml",
		"reask init dialogues.csv --reader models/our-reader --out ours.yaml")
}

func (c initCommand) Run(s session) error {
	if store.Exists(c.Out) {
		return badInput{fmt.Errorf("%s exists: remove it, or name another file with --out", c.Out)}
	}
	services, err := c.services()
	if err != nil {
		return badInput{err}
	}
	for _, file := range append([]string{c.Data, c.Corpus}, c.Qrels...) {
		if file != "" && records.IsPipe(file) {
			return badInput{fmt.Errorf("%s is a pipe, and an experiment file must name its data: "+
				"save it to a file first", file)}
		}
	}
	dialogues, _, err := dataFlags{c.Data, c.columnsFlag}.readWithFindings(s)
	if err != nil {
		return err
	}
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(c.Data), "."), ".")
	var text bytes.Buffer
	first := starter.Starter{
		Name: name, Data: c.fromFile(c.Data), Columns: c.Columns, Answers: c.Answers, Train: c.Train,
		Reader: c.fromFile(c.Reader), Rewriter: c.fromFile(c.Rewriter), Services: services,
	}
	if err := c.addSearch(s, &first); err != nil {
		return err
	}
	notes, err := first.Write(&text, dialogues)
	if err != nil {
		return badInput{fmt.Errorf("%s: %w", c.Data, err)}
	}
	if err := store.WriteJSON(store.Join(store.Dir(c.Out), starter.SchemaFile), config.Schema()); err != nil {
		return err
	}
	if err := store.WriteBytes(c.Out, text.Bytes()); err != nil {
		return err
	}
	for _, note := range notes {
		s.progress.say(note)
	}
	done := fmt.Sprintf("wrote %s; reask run %[1]s runs it\n", report.Printable(c.Out))
	return s.print(map[string]any{"out": c.Out}, done)
}

// services checks the addresses that the flags give, and asks nothing of them.
func (c initCommand) services() (all starter.Services, err error) {
	key, judgeKey := schemas.Access{KeyEnv: c.KeyEnv}, schemas.Access{KeyEnv: c.JudgeKeyEnv}
	isOwn := strings.HasPrefix(c.Rewriter, "http://") || strings.HasPrefix(c.Rewriter, "https://")
	// The rewriter's key never goes to another address.
	if c.JudgeKeyEnv == "" && (c.Judge == c.Endpoint || c.Endpoint == "" && !isOwn) {
		judgeKey = key
	}
	named := func(flag string, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
		return nil
	}
	switch {
	case isOwn:
		all.Production = httpapi.Rewriter{API: httpapi.API{URL: c.Rewriter, Access: key}}
		err = named("--rewriter", all.Production.Check())
	case c.Endpoint != "" || c.KeyEnv != "" && c.Judge == "":
		all.Endpoint = schemas.Endpoint{URL: c.Endpoint, Model: c.Model, Access: key}
		err = named("--endpoint", endpoint.Check(all.Endpoint))
	}
	if err == nil && c.Judge+c.JudgeKeyEnv != "" {
		all.Judge = schemas.Endpoint{URL: c.Judge, Model: c.JudgeModel, Access: judgeKey}
		err = named("--judge", endpoint.Check(all.Judge))
	}
	if err == nil && c.Search+c.SearchKeyEnv != "" {
		all.Search = httpapi.DefaultRetriever(c.Search)
		all.Search.KeyEnv = c.SearchKeyEnv
		err = named("--search", all.Search.Check())
	}
	return all, err
}

// addSearch checks any corpus, and reads the judgements.
func (c initCommand) addSearch(s session, first *starter.Starter) (err error) {
	switch {
	case c.Corpus == "" && c.CorpusColumns != nil:
		return badInput{errors.New("--corpus-columns is about a corpus: name it with --corpus")}
	case c.Corpus+c.Search == "" && (c.Qrels != nil || c.Judge != ""):
		return badInput{errors.New("--qrels and --judge are about a search: add --search or --corpus")}
	}
	for _, file := range c.Qrels {
		first.Qrels = append(first.Qrels, c.fromFile(file))
	}
	if c.Qrels != nil {
		first.Judgements, err = readJudgements(s, c.Qrels)
	}
	if err != nil || c.Corpus == "" {
		return err
	}
	corpus, err := c.file(s)
	if err != nil {
		return err
	}
	notes, err := corpora.Check(s.ctx, corpus)
	if err != nil {
		return badInput{err}
	}
	tell(s, c.Corpus, notes)
	first.Corpus = c.fromFile(c.Corpus)
	first.CorpusColumns = c.CorpusColumns
	return nil
}

// fromFile spells a path of this machine as the experiment file must. Addresses and hub names stay as they are.
func (c initCommand) fromFile(name string) string {
	file, _ := records.SplitMember(name)
	if name == "" || strings.Contains(name, "://") || filepath.IsAbs(name) || !store.Exists(file) {
		return name
	}
	path, _ := filepath.Abs(name) // it fails only without a current folder, where nothing exists
	if folder, _ := filepath.Abs(filepath.Dir(c.Out)); !store.Remote(c.Out) {
		if relative, err := filepath.Rel(folder, path); err == nil {
			if filepath.IsLocal(relative) {
				return "./" + relative // which no entry, share or hub model is called
			}
			return relative
		}
	}
	return path
}
