package retriever

import (
	"cmp"
	"context"

	"reask/internal/store"
	"reask/models"
	"reask/models/nn"
	"reask/models/nn/loaded"
	"reask/models/retriever/dense"
	"reask/schemas"
)

// Dense searches the vectors that a stage has made of a corpus, with the model that made them.
type Dense struct {
	ranked
	dense.Settings
}

// DescribeDense gives the spec of the model in a folder. A prefix that is not nil replaces the model's own.
func DescribeDense(dir string, queryPrefix, passagePrefix *string) (Dense, error) {
	settings, err := dense.Describe(dir)
	settings.QueryPrefix = *cmp.Or(queryPrefix, &settings.QueryPrefix)
	settings.PassagePrefix = *cmp.Or(passagePrefix, &settings.PassagePrefix)
	return Dense{Settings: settings}, err
}

func init() { models.Register(Dense{}) }

// Kind implements models.Spec.
func (Dense) Kind() (string, int) { return "dense", 2 }

// UsesTensors implements models.NetworkSpec.
func (Dense) UsesTensors() {}

// OpenConsumer implements models.ConsumerSpec.
func (s Dense) OpenConsumer(env models.Env) (models.Consumer, error) { return s.Open(env) }

// Embed gives the vectors of some passages.
func (s Dense) Embed(ctx context.Context, env models.Env, passages []schemas.Passage) ([]dense.Row, error) {
	model, err := s.model(env)
	if err != nil {
		return nil, err
	}
	rows, err := model.EmbedPassages(ctx, passages)
	env.Count("passages are longer than the model reads, which sees only their start", model.Truncated())
	return rows, err
}

func (s Dense) model(env models.Env) (*dense.Model, error) {
	model, err := loaded.Get(env.Lease, "dense", env.Path, env.Backend, func() (*dense.Model, *nn.Weights, error) {
		model, err := dense.Load(env.Path, s.Settings, env.Backend)
		if err != nil {
			return nil, nil, err
		}
		return model, model.Weights, nil
	})
	if err != nil {
		return nil, err
	}
	return model.With(s.Settings), nil
}

// Open implements Spec. The vectors are read at the first search.
func (s Dense) Open(env models.Env) (Retriever, error) {
	shared, err := s.model(env)
	return func(ctx context.Context, request Request) (found Found, err error) {
		index, err := loaded.Shared(env.Index, func() (*dense.Index, error) { return readVectors(env.Index) })
		if err != nil {
			return found, err
		}
		model := shared.With(s.Settings) // with a count of its own
		vectors, err := model.EmbedQueries(ctx, request.texts())
		env.Count("queries are longer than the model reads, which sees only their start", model.Truncated())
		if err == nil && request.Relevant != nil {
			found.Ranks, err = index.Ranks(ctx, vectors, request.Relevant)
		}
		if err == nil && request.Depth > 0 {
			found.Hits, err = index.Search(ctx, vectors, request.Depth)
		}
		return found, err
	}, err
}

func readVectors(dir string) (*dense.Index, error) {
	dir = store.Join(dir, schemas.PassagesFolder)
	blocks, err := store.List(dir)
	if err != nil {
		return nil, err
	}
	index := new(dense.Index)
	for _, block := range blocks {
		rows, err := store.ReadTable[dense.Row](store.Join(dir, block.Name))
		if err == nil {
			err = index.Add(rows)
		}
		if err != nil {
			return nil, err
		}
	}
	return index, nil
}
