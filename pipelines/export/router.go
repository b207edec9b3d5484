package export

import (
	"context"
	"errors"

	"reask/internal/runs"
	"reask/internal/store"
	"reask/models"
	"reask/models/exported"
	"reask/models/rewriter/route"
	"reask/pipelines"
	"reask/pipelines/export/card"
	"reask/schemas"
)

// router writes a router with its rewriter, as a folder that package exported opens.
func (e Export) router(ctx context.Context, run runs.Run, r recorded, spec route.Spec) (Exported, error) {
	if len(models.TreeOf(spec).Services()) > 0 {
		if err := exported.CheckSpec(spec.Rewriter.Spec); err != nil {
			return Exported{}, pipelines.Refuse(err)
		}
	}
	out := Exported{Model: store.Join(e.Out, e.folder()), Router: true, Files: []File{}}
	return out, store.Fill(e.Out, func(draft string) error {
		dir := store.Join(draft, e.folder())
		isNetwork, err := exported.WriteRouter(dir, spec, r.access, envOf(run))
		if err != nil {
			return err
		}
		router, err := route.Read(store.Join(dir, schemas.RouterFile))
		if err != nil {
			return err
		}
		c := card.Router{Name: r.name, Model: router, Network: isNetwork, NeedsKey: r.needsKey(), Results: run.Results}
		return errors.Join(c.Write(dir), ctx.Err())
	})
}
