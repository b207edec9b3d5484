package export

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/modelfiles"
	"reask/internal/runs"
	"reask/internal/source"
	"reask/internal/spelling"
	"reask/internal/store"
	"reask/models"
	"reask/models/exported"
	"reask/pipelines/results"
	"reask/schemas"
)

// recorded is a rewriter as the results of a run have it.
type recorded struct {
	name   string
	spec   models.RewriterSpec
	access *schemas.Access // nil unless it asks a service
}

func (r recorded) needsKey() bool { return r.access != nil && exported.NeedsKey(*r.access) }

var errAbsent = errors.New("is not among the rewriters of that run that can be exported")

// rewriterNamed returns the rewriter that a run recorded under a name, in upper or lower case.
func rewriterNamed(run runs.Run, name string) (recorded, error) {
	names := slices.Sorted(maps.Keys(run.Results.Specs))
	place := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	if place < 0 {
		tested := func(s schemas.SystemResult) bool { return strings.EqualFold(s.Rewriter, name) }
		if slices.ContainsFunc(run.Results.Systems, tested) {
			return recorded{}, fmt.Errorf("the rewrites of %s come from a file or a perturbation, and so cannot be "+
				"served: name a model, keywords, a service, a rule, or a router before one of those", name)
		}
		return recorded{}, fmt.Errorf("%q %w: %s", name, errAbsent, spelling.Suggest(name, names))
	}
	var stored models.Stored[models.RewriterSpec]
	if err := json.Unmarshal(run.Results.Specs[names[place]], &stored); err != nil {
		return recorded{}, fmt.Errorf("%s: %w", name, err)
	}
	r := recorded{name: names[place], spec: stored.Spec}
	if len(models.TreeOf(r.spec).Services()) > 0 {
		r.access = new(run.Results.Access[r.name].OrDefault())
	}
	return r, nil
}

// findOutside refuses a rewriter whose files no stage has read. It fetches any model from the hub whose weights
// are not where the run had them, as on another machine, and has the run's stages name the new place.
func findOutside(ctx context.Context, run runs.Run, r recorded) error {
	for _, file := range models.TreeOf(r.spec).Files {
		if run.Keyed(file.ID).Key != "" {
			continue
		}
		input, err := source.InputOf(file.File, run.Stages...)
		if err != nil {
			return fmt.Errorf("nothing in that run used %s: give it a system, and run again", r.name)
		}
		name := source.HubName(input)
		has := func(weights string) bool { return store.Exists(store.Join(input.Path, weights)) }
		if name == "" || input.Digest != "" || slices.ContainsFunc(modelfiles.Weights, has) {
			continue
		}
		model, err := source.FindModel(ctx, ".", name+"@"+input.Commit)
		if err == nil {
			err = model.Fetch(ctx, nil)
		}
		if err != nil {
			return err
		}
		relocate(run.Stages, input, model.Dir)
	}
	return nil
}

func relocate(stages []schemas.Stage, from schemas.Input, to string) {
	for _, stage := range stages {
		for role, input := range stage.Inputs {
			if input == from {
				input.Path = to
				stage.Inputs[role] = input
			}
		}
	}
}

// serveCommand returns the command that serves a folder as the run tested it, and the variable of any key.
func serveCommand(folder string, run runs.Run, r recorded) (command, keyEnv string) {
	if folder == schemas.KeywordsRewriter { // which would mean the built-in model
		folder = "./" + folder
	}
	command = "reask serve --rewriter " + results.ForShell(folder)
	tree := models.TreeOf(r.spec)
	precise := slices.IndexFunc(run.Stages, func(s schemas.Stage) bool {
		return s.Precision != "" && s.Precision != "auto"
	})
	if tree.UsesTensors() && precise >= 0 {
		command += " --precision " + results.ForShell(run.Stages[precise].Precision)
	}
	if r.needsKey() {
		keyEnv = cmp.Or(r.access.KeyEnv, "REWRITER_KEY") // the run may have had its key from Secret Manager alone
		command += " --key-env " + results.ForShell(keyEnv)
	}
	for _, service := range tree.Services() {
		if name, _ := service.Reach(); strings.Contains(name, ":8080") { // the server's default port may be taken
			return command + " --listen 127.0.0.1:8081", keyEnv
		}
	}
	return command, keyEnv
}
