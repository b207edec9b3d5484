// Package given has the parts that replay what an earlier stage stored, so that no model does the same work twice.
package given

import (
	"context"
	"fmt"

	"reask/internal/store"
	"reask/models"
	"reask/schemas"
)

func init() {
	models.Register(Rewrites{})
	models.Register(Outputs{})
}

// Rewrites is a rewriter that takes each turn's rewrite from a stage's rows.
type Rewrites struct {
	Rows models.File `json:"rows" role:"rewrites"`
	// Rest, if any, takes the turns that the rows lack. Otherwise those turns keep their questions.
	Rest models.Stored[models.RewriterSpec] `json:"rest,omitzero"`
}

// Kind implements models.Spec.
func (Rewrites) Kind() models.Kind {
	return models.Kind{Name: "given rewrites", Version: 1, Free: true}
}

// OpenRewriter implements models.RewriterSpec.
func (s Rewrites) OpenRewriter(env models.Env) (models.Rewriter, error) {
	rows, err := readBlock(env, s.Rows)
	if err != nil {
		return nil, err
	}
	r := rewriter{known: map[string]schemas.Rewrite{}}
	for _, row := range rows {
		r.known[row.ID] = row.AsRewrite()
	}
	if s.Rest.Spec != nil {
		r.rest, err = s.Rest.Spec.OpenRewriter(env)
	}
	return r, err
}

type rewriter struct {
	known map[string]schemas.Rewrite // by turn
	rest  models.Rewriter
}

func (r rewriter) Rewrite(ctx context.Context, queries []schemas.Query) ([]schemas.Rewrite, error) {
	return models.RewriteSome(ctx, r.rest, queries, func(query schemas.Query) (schemas.Rewrite, bool) {
		if rewrite, found := r.known[query.ID]; found {
			return rewrite, true
		}
		return schemas.Rewrite{Text: query.Question, Skipped: true, Lacking: true}, r.rest == nil
	})
}

// Outputs is a consumer that takes each output from some stage in which the real consumer got the same query.
type Outputs struct {
	Rows []models.File `json:"rows" role:"predictions"`
}

// Kind implements models.Spec.
func (Outputs) Kind() models.Kind { return models.Kind{Name: "given outputs", Version: 1, Free: true} }

// OpenConsumer implements models.ConsumerSpec.
func (s Outputs) OpenConsumer(env models.Env) (models.Consumer, error) {
	known := consumer{}
	for _, stage := range s.Rows {
		rows, err := readBlock(env, stage)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			known[asking{row.ID, row.Rewrite}] = row.Output()
		}
	}
	return known, nil
}

type asking struct{ turn, question string }

type consumer map[asking]schemas.Output

func (c consumer) Consume(_ context.Context, queries []schemas.Query) ([]schemas.Output, error) {
	outputs := make([]schemas.Output, len(queries))
	for i, query := range queries {
		output, found := c[asking{query.ID, query.Question}]
		if !found {
			return nil, fmt.Errorf("no earlier stage has the query of turn %.80q", query.ID)
		}
		outputs[i] = output
	}
	return outputs, nil
}

func readBlock(env models.Env, stage models.File) ([]schemas.Prediction, error) {
	dir, err := env.Path(stage)
	if err != nil {
		return nil, err
	}
	return store.ReadTable[schemas.Prediction](store.Join(dir, env.Block))
}
