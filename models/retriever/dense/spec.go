package dense

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"reask/internal/shared"
	"reask/internal/store"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/retriever"
	"reask/models/torch"
	"reask/schemas"
)

func init() {
	models.Register(Spec{})
	models.Register(embedder{})
}

// Spec is a dense retriever. It searches the vectors that its model made of a corpus.
type Spec struct {
	Settings
	Model   models.File  `json:"model" role:"retriever"`
	Vectors models.Index `json:"vectors"`
}

// SpecOf returns the spec of a model, whose settings are in dir. A prefix that is not nil replaces the model's own.
func SpecOf(model models.File, dir string, queryPrefix, passagePrefix *string) (Spec, error) {
	settings, err := Describe(dir)
	settings.PassagePrefix = *cmp.Or(passagePrefix, &settings.PassagePrefix)
	passages := embedder{settings, model}
	passages.QueryPrefix = "" // which does not bear on the vectors, and so stays out of their key
	settings.QueryPrefix = *cmp.Or(queryPrefix, &settings.QueryPrefix)
	return Spec{settings, model, models.Index{By: models.Store[models.Indexer](passages)}}, err
}

// Kind implements models.Spec.
func (Spec) Kind() models.Kind { return models.Kind{Name: "dense", Version: 1, Tensors: true} }

// OpenRetriever implements models.RetrieverSpec.
func (s Spec) OpenRetriever(env models.Env) (models.Retriever, error) {
	weights, err := open(env, s.Model, s.Settings)
	return models.SearchFunc(func(ctx context.Context, request models.Request) (found models.Found, err error) {
		dir := env.Index(s.Vectors)
		index, err := shared.Get(dir, func() (*Index, error) {
			index := new(Index)
			return index, retriever.ReadBlocks(dir, index.Add)
		})
		if err != nil {
			return found, err
		}
		model := weights.With(s.Settings) // with a count of its own
		vectors, err := model.EmbedQueries(ctx, request.Texts())
		env.Count("queries are longer than the model reads, which sees only their start", model.Truncated())
		found.Ranks = make([]int, len(request.Relevant))
		if err == nil && slices.ContainsFunc(request.Relevant, func(ids []string) bool { return len(ids) > 0 }) {
			found.Ranks, err = index.Ranks(ctx, vectors, request.Relevant)
		}
		if err == nil && request.Depth > 0 {
			found.Hits, err = index.Search(ctx, vectors, request.Depth)
		}
		return found, err
	}), err
}

func open(env models.Env, folder models.File, settings Settings) (*Model, error) {
	return loaded.Get(env, "dense", folder, func(dir string, backend torch.Backend) (*Model, error) {
		return Load(dir, settings, backend)
	})
}

// embedder gives each passage its vector.
type embedder struct {
	Settings
	Model models.File `json:"model" role:"retriever"`
}

func (embedder) Kind() models.Kind { return models.Kind{Name: "vectors", Version: 1, Tensors: true} }

func (embedder) ByBlock() bool { return true }

func (e embedder) WriteIndex(
	ctx context.Context, env models.Env, passages iter.Seq2[schemas.Passage, error], path string,
) error {
	weights, err := open(env, e.Model, e.Settings)
	if err != nil {
		return err
	}
	var block []schemas.Passage
	for passage, err := range passages {
		if err != nil {
			return err
		}
		block = append(block, passage)
	}
	model := weights.With(e.Settings)
	rows, err := model.EmbedPassages(ctx, block)
	if err != nil {
		return err
	}
	env.Count("passages are longer than the model reads, which sees only their start", model.Truncated())
	return store.WriteTable(path, rows)
}
