package export

import (
	"cmp"
	"context"
	"errors"

	"reask/internal/runs"
	"reask/internal/source"
	"reask/internal/store"
	"reask/models/rewriter/keywords"
	"reask/pipelines/export/card"
	"reask/schemas"
)

// keywords writes a keywords model, which may be the built-in one.
func (e Export) keywords(ctx context.Context, run runs.Run, spec keywords.Spec) (Exported, error) {
	env := envOf(run)
	model, dir, err := spec.Load(env)
	if err != nil {
		return Exported{}, err
	}
	c := card.Keywords{Name: e.Name, Results: run.Results, Encoding: model.Encoding}
	for stage := run.Keyed(spec.Model.ID); stage.Key != ""; stage = run.Parent(stage, schemas.RewriterInput) {
		if encoder, has := stage.Inputs[schemas.EncoderInput]; has {
			c.Base = source.HubName(encoder)
		}
		if stage.Kind != schemas.MethodRanking { // a sweep's variants may have started from different models
			break
		}
	}
	if c.Form = spec.Form; c.Form == "" {
		c.Form = model.Form
	}
	if err := c.Measure(ctx, cmp.Or(dir, schemas.KeywordsRewriter), e.Backend); err != nil {
		return Exported{}, err
	}
	out := Exported{Model: store.Join(e.Out, e.folder()), Milliseconds: c.Milliseconds, Files: []File{}}
	return out, store.Fill(e.Out, func(draft string) error {
		to := store.Join(draft, e.folder())
		return errors.Join(spec.Copy(env, to), c.Write(to), ctx.Err())
	})
}
