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
	"sync"

	"reask/internal/corpora"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/store"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/retriever"
	"reask/models/retriever/bm25"
	"reask/models/retriever/dense"
	"reask/models/retriever/fuse"
	"reask/models/retriever/opensearch"
	"reask/models/retriever/rerank"
	"reask/schemas"
	"reask/transforms/stage"
)

// rerankedAtOnce is how many queries a reranker gets between two reports of progress.
const rerankedAtOnce = 32

type searchCommand struct {
	Retriever []string `default:"bm25" sep:"none" placeholder:"NAME" help:"bm25, a sentence-transformers model, or the address of an OpenSearch index (default: ${default}). Repeat it to fuse several."`
	Rerank    string   `placeholder:"MODEL" help:"A cross-encoder that reorders the first results."`
	Depth     *int     `placeholder:"N" help:"How many results it reorders (default: 30)."`
	corpusFlags
	predictFlags
	Rewrites      string  `placeholder:"FILE" help:"Search for these rewrites in place of the questions."`
	QueryPrefix   *string `placeholder:"TEXT" help:"What a model reads before each query (default: its own)."`
	PassagePrefix *string `placeholder:"TEXT" help:"What a model reads before each passage (default: its own)."`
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
	env.Index = func(index models.Index) string { return store.Join(dir, stage.IndexRole(index)) }
	var counting sync.Mutex // the searches of a fusion run at once
	env.Count = func(phrase string, count int) {
		counting.Lock()
		defer counting.Unlock()
		counts[phrase] += count
	}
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
	for i, index := range models.TreeOf(spec).Indexes {
		var findings records.Findings
		err := c.index(s, env, index, &findings)
		if i == 0 { // every index reads the same corpus
			tell(s, c.Corpus, findings.Notes)
		}
		if err != nil {
			return err
		}
	}
	search, err := spec.OpenRetriever(env)
	if err != nil {
		return err
	}
	hits, err := c.find(s, search, queries)
	if err != nil {
		return err
	}
	ids := make([]string, len(queries))
	for i, query := range queries {
		ids[i] = query.ID
		if len(hits[i]) == 0 {
			env.Count("questions have no results", 1)
		}
	}
	return ranking.WriteRun(out, "reask", ids, hits)
}

// find asks for all queries at once, except of a reranker, which is slow enough to need a bar.
func (c searchCommand) find(
	s session, search models.Retriever, queries []schemas.Query,
) (hits [][]schemas.Hit, err error) {
	atOnce := max(1, len(queries))
	if c.Rerank != "" {
		atOnce = rerankedAtOnce
	}
	for some := range slices.Chunk(queries, atOnce) {
		found, err := search.Search(s.ctx, models.Request{Queries: some, Depth: models.Depth})
		if err != nil {
			return nil, err
		}
		hits = append(hits, found.Hits...)
		if c.Rerank != "" {
			s.progress.update("search", float64(len(hits))/float64(len(queries)), false)
		}
	}
	return hits, nil
}

func isOpenSearch(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

func isBM25(name string) bool { return strings.EqualFold(name, schemas.BM25) }

func isDense(name string) bool { return !isOpenSearch(name) && !isBM25(name) }

func (c searchCommand) depth() int { return *cmp.Or(c.Depth, new(rerank.DefaultDepth)) }

func (c searchCommand) check() error {
	hasDense := slices.ContainsFunc(c.Retriever, isDense)
	needsCorpus := hasDense || slices.ContainsFunc(c.Retriever, isBM25) || c.Rerank != ""
	switch {
	case !needsCorpus && c.Corpus != "":
		return badInput{errors.New("OpenSearch has its own passages: remove --corpus")}
	case needsCorpus && c.Corpus == "":
		return badInput{errors.New("name the passages to search with --corpus")}
	case !hasDense && (c.QueryPrefix != nil || c.PassagePrefix != nil):
		return badInput{errors.New("prefixes are only for a model as --retriever: remove them")}
	case len(slices.Compact(slices.Sorted(slices.Values(c.Retriever)))) < len(c.Retriever):
		return badInput{errors.New("a --retriever is named twice: remove one")}
	case c.Depth != nil && c.Rerank == "":
		return badInput{errors.New("--depth is only for --rerank: name a cross-encoder, or remove it")}
	}
	if err := rerank.CheckDepth(c.depth()); err != nil {
		return badInput{fmt.Errorf("--depth: %w", err)}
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

// spec returns the retriever that the flags describe.
func (c searchCommand) spec(s session, env *models.Env) (models.RetrieverSpec, error) {
	var specs []models.RetrieverSpec
	for _, name := range c.Retriever {
		spec, err := c.named(s, env, name)
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	first := specs[0]
	if len(specs) > 1 {
		first = fuse.Of(fuse.DefaultK, specs...)
	}
	if c.Rerank == "" {
		return first, nil
	}
	dir, err := c.fetch(s, env, c.Rerank)
	if err != nil {
		return nil, err
	}
	spec, err := rerank.SpecOf(first, c.depth(), models.FileAt(dir), dir)
	if err != nil {
		return nil, badInput{err}
	}
	return spec, nil
}

// named returns the retriever that one --retriever names.
func (c searchCommand) named(s session, env *models.Env, name string) (models.RetrieverSpec, error) {
	if isBM25(name) {
		return bm25.Default(), nil
	}
	if isOpenSearch(name) {
		settings := opensearch.Settings{Address: name}
		if err := settings.Check(); err != nil {
			return nil, badInput{err}
		}
		spec, notes, err := opensearch.Spec{Settings: settings}.Pinned(s.ctx)
		tell(s, name, notes)
		return spec, err
	}
	dir, err := c.fetch(s, env, name)
	if err != nil {
		return nil, err
	}
	model := models.FileAt(dir)
	model.ID = dir // which tells the vectors of two models apart
	spec, err := dense.SpecOf(model, dir, c.QueryPrefix, c.PassagePrefix)
	if err != nil {
		return nil, badInput{err}
	}
	return spec, nil
}

// fetch returns the folder of a sentence-transformers model, and gives the environment a device for it.
func (c searchCommand) fetch(s session, env *models.Env, name string) (dir string, err error) {
	model, backend, err := c.findModel(s, name)
	if err != nil {
		return "", err
	}
	if err := model.FetchModules(s.ctx); err != nil {
		return "", badInput{err}
	}
	env.Device = loaded.LocalEnv(backend).Device
	return model.Dir, nil
}

// index writes what a run's stage would into the environment's folder, and adds the corpus's notes to findings.
func (c searchCommand) index(s session, env models.Env, index models.Index, findings *records.Findings) error {
	file, err := c.file(s)
	if err != nil {
		return err
	}
	surveyed, err := corpora.Survey(s.ctx, file)
	if err != nil {
		return badInput{err}
	}
	defer func() { findings.Notes = append(surveyed, findings.Notes...) }()
	passages := func(yield func(schemas.Passage, error) bool) {
		for passage, err := range corpora.PassagesNoting(s.ctx, file, findings) {
			if err != nil {
				err = badInput{err}
			}
			if !yield(passage, err) {
				return
			}
		}
	}
	indexer, dir := index.By.Spec, env.Index(index)
	if indexer != nil && !indexer.ByBlock() {
		return indexer.WriteIndex(s.ctx, env, passages, store.Join(dir, schemas.IndexFile))
	}
	return retriever.EachBlock(s.ctx, passages, func(name string, block []schemas.Passage) error {
		if indexer == nil { // the passages themselves
			return store.WriteTable(store.Join(dir, name), block)
		}
		return indexer.WriteIndex(s.ctx, env, retriever.Each(block), store.Join(dir, name))
	})
}
