package export

import (
	"context"
	"errors"
	"fmt"

	"reask/internal/runs"
	"reask/internal/store"
	"reask/models/exported"
	"reask/pipelines"
	"reask/pipelines/export/card"
	"reask/schemas"
)

// router writes a router with its rewriter, as a folder that package exported opens.
func (e Export) router(ctx context.Context, run runs.Run, result schemas.RouterResult) (Exported, error) {
	spec, err := specNamed(run, result.Name)
	switch {
	case run.Maker(result.Path).Key == "":
		err = fmt.Errorf("%s was not trained in that run: it is in %s already", result.Name, store.Dir(result.Path))
	case err != nil:
		err = fmt.Errorf("%s sends turns to %s, whose rewrites come from a file, and so cannot be served: "+
			"route to a model, an endpoint or a rule", result.Name, result.Rewriter)
	default:
		err = e.checkOut()
	}
	if err != nil {
		return Exported{}, pipelines.Refuse(err)
	}
	out := Exported{Model: store.Join(e.Out, e.folder()), Router: true, Files: []File{}}
	return out, store.Fill(e.Out, func(draft string) error {
		dir := store.Join(draft, e.folder())
		isNetwork, err := exported.WriteRouter(dir, spec, result.Access, envOf(run))
		if err != nil {
			return err
		}
		return errors.Join(card.WriteRouter(dir, run.Results, result, isNetwork), ctx.Err())
	})
}
