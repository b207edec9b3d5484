package route

import (
	"context"

	"reask/models"
	"reask/schemas"
)

// Spec is a rewriter with a router before it.
type Spec struct {
	Router   models.File                        `json:"router" role:"router"`
	Rewriter models.Stored[models.RewriterSpec] `json:"rewriter"`
}

func init() { models.Register(Spec{}) }

// Kind implements models.Spec.
func (Spec) Kind() models.Kind { return models.Kind{Name: "routed", Version: 1, Free: true} }

// OpenRewriter implements models.RewriterSpec.
func (s Spec) OpenRewriter(env models.Env) (models.Rewriter, error) {
	path, err := env.Path(s.Router)
	if err != nil {
		return nil, err
	}
	router, err := Read(path)
	if err != nil {
		return nil, err
	}
	rewriter, err := s.Rewriter.Spec.OpenRewriter(env)
	return router.Before(rewriter), err
}

// Before returns a rewriter that asks the given one only what the router sends. Other questions stay as they are.
func (r *Router) Before(rewriter models.Rewriter) models.Rewriter { return routed{r, rewriter} }

type routed struct {
	router   *Router
	rewriter models.Rewriter
}

func (r routed) Rewrite(ctx context.Context, queries []schemas.Query) ([]schemas.Rewrite, error) {
	return models.RewriteSome(ctx, r.rewriter, queries, func(query schemas.Query) (schemas.Rewrite, bool) {
		return schemas.Rewrite{Text: query.Question, Skipped: true}, !r.router.Sends(query)
	})
}
