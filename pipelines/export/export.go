// Package export writes a trained rewriter as a folder with a model card, and what it was trained on.
package export

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/modelfiles"
	"reask/internal/runs"
	"reask/internal/source"
	"reask/internal/spelling"
	"reask/internal/store"
	"reask/models"
	"reask/models/exported"
	"reask/models/nn/pretrained"
	"reask/models/rewriter"
	"reask/models/rewriter/keywords/weigher"
	"reask/models/torch"
	"reask/pipelines"
	"reask/pipelines/export/card"
	"reask/schemas"
)

// Export says which rewriter to write where.
type Export struct {
	From, Name, Out string
	ModelOnly       bool          // leave out the training data of best-of
	Backend         torch.Backend // to measure its latency on
}

// Exported is what an Export wrote.
type Exported struct {
	Model        string  `json:"model"`            // its folder; empty if the run stopped before it was trained
	Router       bool    `json:"router,omitempty"` // the folder has one before its rewriter, and no latency
	Milliseconds float64 `json:"latency_ms"`
	Files        []File  `json:"files"` // of training data
}

// Run writes a trained rewriter as a folder of its name, with a model card. Beside that, and never
// in it, since such a folder gets published, it writes what a best-of rewriter was trained on.
func (e Export) Run(ctx context.Context) (out Exported, err error) {
	run, err := runs.Open(e.From)
	if err != nil {
		return out, pipelines.Refuse(err)
	}
	if run.Results.Specs == nil {
		run.Results.Specs = traceSpecs(run)
	}
	for _, router := range run.Results.Routers {
		if strings.EqualFold(router.Name, e.Name) {
			return e.router(ctx, run, router)
		}
	}
	spec, _ := specNamed(run, e.Name) // find tells of a name that the run lacks
	if weighing, is := weigher.KeywordsOf(spec); is {
		return e.keywords(ctx, run, weighing)
	}
	c, model, data, err := e.find(run)
	if err != nil {
		return out, pipelines.Refuse(err)
	}
	folder := e.folder()
	if model != "" {
		if err := c.Measure(ctx, model, e.Backend); err != nil {
			return out, err
		}
		out.Model = store.Join(e.Out, folder)
		out.Milliseconds = c.Milliseconds
	}
	out.Files = []File{}
	err = store.Fill(e.Out, func(draft string) error {
		if model != "" {
			dir := store.Join(draft, folder)
			if err := cmp.Or(rewriter.Copy(model, dir, c.Settings), nameBase(dir, c), c.Write(dir)); err != nil {
				return err
			}
		}
		if data == nil {
			return ctx.Err()
		}
		files, err := data.writeAll(draft)
		for _, file := range files {
			file.Path = store.Join(e.Out, strings.TrimPrefix(file.Path, draft))
			out.Files = append(out.Files, file)
		}
		return cmp.Or(err, ctx.Err())
	})
	return out, err
}

// folder returns the name of the model's folder in Out.
func (e Export) folder() string {
	folder := strings.ReplaceAll(e.Name, "/", "-")
	if folder == schemas.TrainPart || folder == schemas.ValidationPart {
		folder += "-model"
	}
	return folder
}

func (e Export) checkOut() error {
	if _, err := store.Abs(e.Out); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	if !store.IsEmpty(e.Out) {
		return fmt.Errorf("--out %s is not an empty folder: name a new one", e.Out)
	}
	return nil
}

// nameBase has an adapter say which model on the hub it is for, so that its two files can be used without the rest.
// That is left open if the base was itself trained.
func nameBase(dir string, c card.Card) error {
	if !c.Adapter || !c.BaseIntact || c.Base == "" {
		return nil
	}
	var config map[string]any
	path := store.Join(dir, modelfiles.AdapterConfig)
	if err := store.ReadJSON(path, &config); err != nil {
		return err
	}
	config["base_model_name_or_path"] = c.Base
	return store.WriteJSON(path, config)
}

// find gives the card, the model's folder on this machine, and the winners. There is at least one of the last two.
func (e Export) find(run runs.Run) (c card.Card, model string, data *winners, err error) {
	if !e.ModelOnly {
		if data, err = findWinners(run, e.Name); err != nil {
			return c, "", nil, fmt.Errorf("%w, or add --model-only", err)
		}
	}
	c = card.Card{Name: e.Name, Results: run.Results}
	model, err = findRewriter(run, &c)
	if err != nil && (data == nil || !errors.Is(err, errUntrained)) {
		return c, "", nil, err
	}
	return c, model, data, e.checkOut()
}

var errUntrained = errors.New("is not among the trained rewriters of that run")

// specNamed returns the rewriter that a run recorded under a name, if a stage of that run trained any of it.
func specNamed(run runs.Run, name string) (models.RewriterSpec, error) {
	var names []string
	for other, text := range run.Results.Specs {
		var stored models.Stored[models.RewriterSpec]
		if json.Unmarshal(text, &stored) != nil || !isTrained(run, stored.Spec) { // or of another program's kind
			continue
		}
		if strings.EqualFold(other, name) {
			return stored.Spec, nil
		}
		names = append(names, other)
	}
	slices.Sort(names)
	return nil, fmt.Errorf("%q %w: %s", name, errUntrained, spelling.Suggest(name, names))
}

func isTrained(run runs.Run, spec models.RewriterSpec) bool {
	return slices.ContainsFunc(models.TreeOf(spec).Files, func(file models.Held) bool {
		return run.Keyed(file.ID).Key != ""
	})
}

// envOf finds the files that a run's specs name. It refuses any that is no longer what the run had.
func envOf(run runs.Run) models.Env {
	env := models.LocalEnv()
	env.Path = func(file models.File) (string, error) {
		if made := run.Keyed(file.ID); made.Key != "" {
			if err := run.CheckDone(made); err != nil {
				return "", pipelines.Refuse(err)
			}
			return source.Local(store.Join(run.Root.Stage(made.Key), file.Within))
		}
		input, err := source.InputOf(file, run.Stages...)
		if err == nil {
			err = checkUnchanged(input)
		}
		if err != nil {
			return "", pipelines.Refuse(err)
		}
		return source.Local(input.Path)
	}
	return env
}

// checkUnchanged refuses a file or a model from outside that is no longer the one which the run read.
func checkUnchanged(input schemas.Input) error {
	if input.Digest == "" && store.Exists(input.Path) { // a commit on the hub cannot change
		return nil
	}
	if now, err := artifact.Outside(input.Path); err != nil || now.Digest != input.Digest {
		return fmt.Errorf("%s has moved or changed since that run: run the experiment again", input.Path)
	}
	return nil
}

// findRewriter gives the folder of the card's model, and fills in its settings and its origin.
func findRewriter(run runs.Run, c *card.Card) (dir string, err error) {
	spec, err := specNamed(run, c.Name)
	if err != nil {
		return "", err
	}
	network, is := exported.NetworkOf(spec)
	if !is {
		return "", fmt.Errorf("%s is a %s, which reask cannot export: name the model in it", c.Name, spec.Kind().Name)
	}
	if dir, c.Settings, err = network.Locate(envOf(run)); err != nil {
		return "", err
	}
	c.Base, c.BaseIntact = baseOf(run, run.Keyed(network.Model.ID))
	c.Adapter = pretrained.HasAdapter(dir)
	return dir, nil
}

// baseOf is the name on the hub of the model that a stage's training began with, if it has one.
// It is intact if every stage since has trained only an adapter.
func baseOf(run runs.Run, stage schemas.Stage) (name string, intact bool) {
	for intact = true; ; stage = run.Parent(stage, schemas.RewriterInput) {
		var settings struct {
			Train    *schemas.Training
			Variants []any
		}
		_ = json.Unmarshal(stage.Settings, &settings) // the run has read them
		if settings.Variants != nil {                 // a sweep's may have started from different models
			return "", false
		}
		adapts := settings.Train != nil && settings.Train.LoRA != nil
		intact = intact && (adapts || stage.Kind == "configure")
		if stage.Inputs[schemas.RewriterInput].Stage == "" {
			return source.HubName(stage.Inputs[schemas.RewriterInput]), intact
		}
	}
}
