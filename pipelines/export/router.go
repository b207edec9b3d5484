package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"reask/internal/artifact"
	"reask/internal/runs"
	"reask/internal/store"
	"reask/models"
	"reask/models/exported"
	"reask/models/rewriter"
	"reask/pipelines"
	"reask/pipelines/export/card"
	"reask/schemas"
	"reask/transforms"
)

// routed is a router of a run, with the rewriter behind it.
type routed struct {
	schemas.RouterResult
	file  string
	spec  models.RewriterSpec
	model string // its folder on this machine, if it is a network
}

// router writes one with its rewriter, as a folder that package exported opens.
func (e Export) router(ctx context.Context, run runs.Run, result schemas.RouterResult) (Exported, error) {
	r, err := findRouted(run, result)
	if err := cmp.Or(err, e.checkOut()); err != nil {
		return Exported{}, pipelines.Refuse(err)
	}
	out := Exported{Model: store.Join(e.Out, e.folder()), Router: true, Files: []File{}}
	return out, store.Fill(e.Out, func(draft string) error {
		dir := store.Join(draft, e.folder())
		return cmp.Or(
			store.Copy(r.file, store.Join(dir, schemas.RouterFile)),
			r.writeRewriter(dir),
			card.WriteRouter(dir, run.Results, result, r.model != ""),
			ctx.Err(),
		)
	})
}

func (r routed) writeRewriter(dir string) error {
	network, is := r.spec.(rewriter.Spec)
	if !is {
		return exported.WriteSpec(dir, r.spec, r.Access)
	}
	settings, err := network.Settings(r.model)
	if err != nil {
		return err
	}
	return rewriter.Copy(r.model, store.Join(dir, exported.ModelFolder), settings)
}

// findRouted follows the scores that a router learned from back to their rewriter.
func findRouted(run runs.Run, result schemas.RouterResult) (r routed, err error) {
	r.RouterResult = result
	route := run.Maker(result.Path)
	if route.Key == "" {
		return r, fmt.Errorf("%s was not trained in that run: it is in %s already", r.Name, store.Dir(r.Path))
	}
	r.file = run.Root.Router(schemas.Input{Stage: route.Key})
	rewriting := rewritingBefore(run, run.Parent(route, transforms.RewrittenScores))
	if rewriting.Kind != "predict" || rewriting.Inputs[schemas.RewritesInput].Stage != "" {
		return r, fmt.Errorf("%s sends turns to %s, whose rewrites come from a file, and so cannot be served: "+
			"route to a model, an endpoint or a rule", r.Name, r.Rewriter)
	}
	var task transforms.PredictTask
	if err := cmp.Or(run.CheckDone(route), json.Unmarshal(rewriting.Settings, &task)); err != nil {
		return r, err
	}
	r.spec = task.Rewriter.Spec
	model, has := rewriting.Inputs[schemas.RewriterInput]
	if _, network := r.spec.(rewriter.Spec); !network && has {
		return r, fmt.Errorf("%s has files of its own, which reask cannot export", r.Rewriter)
	} else if !network {
		return r, exported.CheckSpec(r.spec)
	}
	if model.Stage != "" {
		err = run.CheckDone(run.Parent(rewriting, schemas.RewriterInput))
	} else {
		err = checkUnchanged(model)
	}
	if err != nil {
		return r, err
	}
	r.model, err = store.LocalModel(run.Root.Model(model))
	return r, err
}

// checkUnchanged refuses a model from outside that is no longer the one which the router learned about.
func checkUnchanged(model schemas.Input) error {
	if model.Digest == "" && store.Exists(model.Path) { // a commit on the hub cannot change
		return nil
	}
	now, err := artifact.Outside(model.Path)
	if err != nil || now.Digest != model.Digest {
		return fmt.Errorf("%s has changed or gone since that run: run the experiment again", model.Path)
	}
	return nil
}
