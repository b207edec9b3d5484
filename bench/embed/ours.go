package main

import (
	"context"
	"time"

	"reask/internal/hub"
	"reask/models/retriever/dense"
	"reask/models/retriever/rerank"
	"reask/models/torch"
	"reask/schemas"
)

// fetch returns the folder of a model on the hub.
func fetch(ctx context.Context, name string) (string, error) {
	model, err := hub.Resolve(ctx, name)
	if err != nil {
		return "", err
	}
	folder, err := hub.Fetch(ctx, model, nil)
	if err != nil {
		return "", err
	}
	return folder, hub.FetchModules(ctx, model)
}

// ourSide loads and freezes the request's model, as a stage does.
func ourSide(ctx context.Context, r request, backend torch.Backend) (s side, err error) {
	open := openEmbedder
	if r.Asked != nil {
		open = openReranker
	}
	var work func() ([][]float32, error)
	err = torch.Do(func() (err error) {
		work, err = open(ctx, r, backend)
		return err
	})
	round := func() (answer, error) {
		start := time.Now()
		vectors, err := work()
		return answer{Seconds: time.Since(start).Seconds(), Vectors: vectors}, err
	}
	return side{name: "reask, " + backend.PrecisionName(), ours: true, round: round}, err
}

func openEmbedder(ctx context.Context, r request, backend torch.Backend) (func() ([][]float32, error), error) {
	settings, err := dense.Describe(r.Folder)
	if err != nil {
		return nil, err
	}
	model, err := dense.Load(r.Folder, settings, backend)
	if err != nil {
		return nil, err
	}
	model.Freeze()
	return func() (vectors [][]float32, err error) {
		if r.Queries {
			return model.EmbedQueries(ctx, r.Texts)
		}
		passages := make([]schemas.Passage, len(r.Texts))
		for i, text := range r.Texts {
			passages[i].Text = text
		}
		rows, err := model.EmbedPassages(ctx, passages)
		for _, row := range rows {
			vectors = append(vectors, row.Vector)
		}
		return vectors, err
	}, nil
}

func openReranker(ctx context.Context, r request, backend torch.Backend) (func() ([][]float32, error), error) {
	model, err := rerank.Load(r.Folder, backend)
	if err != nil {
		return nil, err
	}
	model.Freeze()
	return func() (vectors [][]float32, err error) {
		pairs := make([]rerank.Pair, len(r.Texts))
		for i, text := range r.Texts {
			pairs[i] = rerank.Pair{Query: r.Asked[i], Passage: text}
		}
		forgetful := &rerank.Model{Classifier: model.Classifier, Settings: model.Settings} // it knows no pair yet
		scores, err := forgetful.Score(ctx, pairs)
		for _, scored := range scores {
			vectors = append(vectors, []float32{scored.Score})
		}
		return vectors, err
	}, nil
}
