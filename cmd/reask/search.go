package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"reask/internal/corpora"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/store"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/retriever"
	"reask/models/retriever/bm25"
	"reask/models/retriever/dense"
	"reask/models/retriever/opensearch"
	"reask/schemas"
)

type searchCommand struct {
	Retriever string `default:"bm25" placeholder:"NAME" help:"bm25, a sentence-transformers model, or the address of an OpenSearch index (default: ${default})."`
	corpusFlags
	predictFlags
	Rewrites      string  `placeholder:"FILE" help:"Search for these in place of the questions, as reask rewrite writes them."`
	QueryPrefix   *string `placeholder:"TEXT" help:"What a model reads before each query (default: the model's own)."`
	PassagePrefix *string `placeholder:"TEXT" help:"What it reads before each passage (default: the model's own)."`
}

func (searchCommand) Help() string {
	return examples("reask search --retriever bm25 --corpus docs.jsonl --data chats.jsonl --out new.run")
}

func (c searchCommand) Run(s session) error {
	if err := c.check(); err != nil {
		return err
	}
	queries, err := c.queries(s)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reask-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	counts := map[string]int{}
	env := models.LocalEnv()
	env.Index = func(models.Index) string { return dir }
	env.Count = func(phrase string, count int) { counts[phrase] += count }
	// The file is opened first, so that a folder that cannot be written to costs no indexing.
	var searchErr error
	err = store.Write(c.Out, func(out io.Writer) error {
		searchErr = c.search(s, env, queries, out)
		return searchErr
	})
	if bad, is := errors.AsType[badInput](err); is {
		return bad // without the name of the index that was being written
	}
	if err != nil {
		return cmp.Or(searchErr, err)
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 0 })
	for _, phrase := range slices.Sorted(maps.Keys(counts)) {
		s.progress.say(fmt.Sprint(counts[phrase], " ", phrase))
	}
	result := map[string]any{"out": c.Out, "questions": len(queries), "counts": counts}
	return s.print(result, fmt.Sprintf("wrote the results of %d questions to %s\n", len(queries), c.Out))
}

func (c searchCommand) search(s session, env models.Env, queries []schemas.Query, out io.Writer) error {
	spec, err := c.spec(s, &env)
	if err != nil {
		return err
	}
	for _, index := range models.TreeOf(spec).Indexes {
		if err := c.index(s, env, index); err != nil {
			return err
		}
	}
	search, err := spec.OpenRetriever(env)
	if err != nil {
		return err
	}
	found, err := search.Search(s.ctx, models.Request{Queries: queries, Depth: models.Depth})
	if err != nil {
		return err
	}
	ids := make([]string, len(queries))
	for i, query := range queries {
		ids[i] = query.ID
		if len(found.Hits[i]) == 0 {
			env.Count("questions have no results", 1)
		}
	}
	return ranking.WriteRun(out, "reask", ids, found.Hits)
}

func (c searchCommand) isServer() bool {
	return strings.HasPrefix(c.Retriever, "http://") || strings.HasPrefix(c.Retriever, "https://")
}

func (c searchCommand) isBM25() bool { return strings.EqualFold(c.Retriever, schemas.BM25) }

func (c searchCommand) check() error {
	switch {
	case c.isServer() && c.Corpus != "":
		return badInput{errors.New("OpenSearch has its own passages: remove --corpus")}
	case !c.isServer() && c.Corpus == "":
		return badInput{errors.New("name the passages to search with --corpus")}
	case (c.isServer() || c.isBM25()) && (c.QueryPrefix != nil || c.PassagePrefix != nil):
		return badInput{errors.New("prefixes are only for a model: remove them")}
	}
	return checkOutput("--out", c.Out, c.Data, c.Corpus, c.Rewrites)
}

func (c searchCommand) queries(s session) ([]schemas.Query, error) {
	dialogues, err := c.read(s)
	if err != nil {
		return nil, err
	}
	rewrites, err := readRewrites(s, c.Rewrites, dialogues)
	if err != nil {
		return nil, err
	}
	queries := schemas.Queries(schemas.Questions(dialogues...))
	for i, query := range queries {
		queries[i].Question = cmp.Or(rewrites[query.ID], query.Question)
	}
	if kept := len(queries) - len(rewrites); c.Rewrites != "" && kept > 0 {
		s.progress.say(fmt.Sprintf("%s: %d of %d questions have no rewrite, and are searched for as they are",
			c.Rewrites, kept, len(queries)))
	}
	return queries, nil
}

// spec returns the retriever that the flag names. For a model, it gives the environment a device.
func (c searchCommand) spec(s session, env *models.Env) (models.RetrieverSpec, error) {
	if c.isBM25() {
		return bm25.Default(), nil
	}
	if c.isServer() {
		settings := opensearch.Settings{Address: c.Retriever}
		if err := settings.Check(); err != nil {
			return nil, badInput{err}
		}
		spec, notes, err := opensearch.Spec{Settings: settings}.Pinned(s.ctx)
		tell(s, c.Retriever, notes)
		return spec, err
	}
	model, backend, err := c.findModel(s, c.Retriever)
	if err != nil {
		return nil, err
	}
	if err := model.FetchModules(s.ctx); err != nil {
		return nil, badInput{err}
	}
	env.Device = loaded.LocalEnv(backend).Device
	spec, err := dense.SpecOf(models.FileAt(model.Dir), model.Dir, c.QueryPrefix, c.PassagePrefix)
	if err != nil {
		return nil, badInput{err}
	}
	return spec, nil
}

// index has the indexer of a run's stage write into the environment's folder.
func (c searchCommand) index(s session, env models.Env, index models.Index) error {
	file, err := c.file(s)
	if err != nil {
		return err
	}
	notes, err := corpora.Survey(s.ctx, file)
	if err != nil {
		return badInput{err}
	}
	tell(s, c.Corpus, notes)
	var findings records.Findings
	defer func() { tell(s, c.Corpus, findings.Notes) }()
	passages := func(yield func(schemas.Passage, error) bool) {
		for passage, err := range corpora.PassagesNoting(s.ctx, file, &findings) {
			if err != nil {
				err = badInput{err}
			}
			if !yield(passage, err) {
				return
			}
		}
	}
	indexer, dir := index.By.Spec, env.Index(index)
	if !indexer.ByBlock() {
		return indexer.WriteIndex(s.ctx, env, passages, store.Join(dir, schemas.IndexFile))
	}
	return retriever.EachBlock(s.ctx, passages, func(name string, block []schemas.Passage) error {
		return indexer.WriteIndex(s.ctx, env, retriever.Each(block), store.Join(dir, name))
	})
}
