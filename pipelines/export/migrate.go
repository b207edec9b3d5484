package export

import (
	"encoding/json"
	"fmt"
	"maps"

	"go.yaml.in/yaml/v3"

	"reask/internal/artifact"
	"reask/internal/runs"
	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter"
	"reask/models/rewriter/route"
	"reask/schemas"
	"reask/transforms"
)

// migrate adds to the results of an earlier release what today's record of their rewriters.
func migrate(run *runs.Run) (err error) {
	if run.Results.Specs == nil {
		run.Results.Specs = traceSpecs(*run)
	}
	if run.Results.Access == nil {
		run.Results.Access, err = traceAccess(*run)
	}
	return err
}

// traceAccess recovers how a run asked its services, from the experiment that it recorded and from its routers.
func traceAccess(run runs.Run) (map[string]schemas.Access, error) {
	var experiment struct{ Rewriters map[string]schemas.Access }
	// A run that a Go program built has no such file.
	if path := store.Join(store.Join(run.Root.Runs(), run.ID), artifact.ExperimentFile); store.Exists(path) {
		text, err := store.Read(path)
		if err == nil {
			err = yaml.Unmarshal(text, &experiment)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	access := map[string]schemas.Access{}
	maps.Copy(access, experiment.Rewriters)
	for _, router := range run.Results.Routers {
		if router.Access != nil {
			access[router.Name] = *router.Access
		}
	}
	return access, nil
}

// traceSpecs recovers the rewriters of a run whose results record none, from the settings of its stages.
// Releases up to commit b9937ad stored such runs. A rewriter that cannot be recovered is left out.
func traceSpecs(run runs.Run) map[string]json.RawMessage {
	specs := map[string]json.RawMessage{}
	add := func(name string, spec models.RewriterSpec) {
		if spec != nil {
			specs[name], _ = json.Marshal(models.Store(spec)) // it has just been read from JSON
		}
	}
	for _, system := range run.Results.Systems {
		add(system.Rewriter, rewriterBefore(run, run.Maker(system.Scores)))
	}
	for _, model := range run.Results.Models {
		folder := schemas.Input{Stage: run.Maker(model.Path).Key}
		if model.Role != schemas.RewriterInput || folder.Stage == "" {
			continue
		}
		spec := rewriter.Spec{Model: models.FileOf(folder, schemas.ModelFolder)}
		if dir, err := envOf(run).Path(spec.Model); err == nil { // export says what is wrong with any other
			spec.Rewriting, _, _ = rewriter.Describe(dir)
		}
		add(model.Name, spec)
	}
	for _, router := range run.Results.Routers {
		delete(specs, router.Name)
		trained := run.Maker(router.Path)
		if inner := rewriterBefore(run, run.Parent(trained, transforms.RewrittenScores)); inner != nil {
			file := models.FileOf(schemas.Input{Stage: trained.Key}, schemas.RouterFile)
			add(router.Name, route.Spec{Router: file, Rewriter: models.Store(inner)})
		}
	}
	return specs
}

// rewriterBefore returns the rewriter behind an evaluate stage. It is nil for none, and for rewrites from a file.
func rewriterBefore(run runs.Run, evaluate schemas.Stage) models.RewriterSpec {
	stage := run.Parent(evaluate, schemas.PredictionsInput)
	if _, rewrites := stage.Inputs[schemas.RewriterInput]; !rewrites {
		stage = run.Parent(stage, schemas.RewritesInput)
	}
	if stage.Kind != "predict" || stage.Inputs[schemas.RewritesInput].Stage != "" {
		return nil
	}
	var other struct {
		Rewriter models.Stored[models.RewriterSpec]
	}
	if json.Unmarshal(stage.Settings, &other) == nil {
		return other.Rewriter.Spec
	}
	var network struct{ Rewriter rewriter.Spec } // which was stored without its kind
	model, has := stage.Inputs[schemas.RewriterInput]
	if !has || json.Unmarshal(stage.Settings, &network) != nil || network.Rewriter.Decoding.MaxTokens == 0 {
		return nil
	}
	network.Rewriter.Model = models.FileOf(model, schemas.ModelFolder)
	return network.Rewriter
}
