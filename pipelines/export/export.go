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

	"reask/internal/modelfiles"
	"reask/internal/runs"
	"reask/internal/source"
	"reask/internal/spelling"
	"reask/internal/store"
	"reask/models/nn/pretrained"
	"reask/models/rewriter"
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
	for _, router := range run.Results.Routers {
		if strings.EqualFold(router.Name, e.Name) {
			return e.router(ctx, run, router)
		}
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

// folder is the model's, in Out.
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

// findRewriter gives the folder of the card's model, and fills in its settings and its origin.
// An entry that only decodes a trained model otherwise is found through a system that uses it.
func findRewriter(run runs.Run, c *card.Card) (dir string, err error) {
	var names []string
	var trained schemas.Stage
	var used struct{ Rewriter *rewriter.Spec }
	for _, system := range run.Results.Systems {
		rewriting := rewritingBefore(run, run.Maker(system.Scores))
		model := run.Parent(rewriting, schemas.RewriterInput)
		if model.Key == "" || rewriting.Kind != "predict" || rewriting.Inputs[schemas.RewritesInput].Stage != "" {
			continue
		}
		names = append(names, system.Rewriter)
		if strings.EqualFold(system.Rewriter, c.Name) {
			trained = model
			err = json.Unmarshal(rewriting.Settings, &used)
		}
	}
	for _, model := range run.Results.Models {
		if model.Role != schemas.RewriterInput {
			continue
		}
		names = append(names, model.Name)
		if strings.EqualFold(model.Name, c.Name) {
			trained = run.Maker(model.Path)
		}
	}
	for _, router := range run.Results.Routers {
		names = append(names, router.Name)
	}
	if trained.Key == "" {
		slices.Sort(names)
		return "", fmt.Errorf("%q %w: %s", c.Name, errUntrained, spelling.Suggest(c.Name, slices.Compact(names)))
	}
	if err := cmp.Or(err, run.CheckDone(trained)); err != nil {
		return "", err
	}
	if dir, err = store.LocalModel(run.Root.Model(schemas.Input{Stage: trained.Key})); err != nil {
		return "", err
	}
	c.Base, c.BaseIntact = baseOf(run, trained)
	c.Adapter = pretrained.HasAdapter(dir)
	if used.Rewriter != nil {
		c.Settings, err = used.Rewriter.Settings(dir)
	} else {
		c.Settings, _, err = rewriter.Describe(dir)
	}
	return dir, err
}

// rewritingBefore is the stage in which the questions of an evaluate stage were last changed, if any.
func rewritingBefore(run runs.Run, evaluate schemas.Stage) schemas.Stage {
	predict := run.Parent(evaluate, schemas.PredictionsInput)
	if _, rewrites := predict.Inputs[schemas.RewriterInput]; rewrites {
		return predict
	}
	return run.Parent(predict, schemas.RewritesInput)
}

// baseOf is the name on the hub of the model that a stage's training began with, if it has one.
// It is intact if every stage since has trained only an adapter.
func baseOf(run runs.Run, stage schemas.Stage) (name string, intact bool) {
	for intact = true; ; stage = run.Parent(stage, schemas.RewriterInput) {
		var settings struct{ Train *schemas.Training }
		_ = json.Unmarshal(stage.Settings, &settings) // the run has read them
		adapts := settings.Train != nil && settings.Train.LoRA != nil
		intact = intact && (adapts || stage.Kind == "configure")
		if stage.Inputs[schemas.RewriterInput].Stage == "" {
			return source.HubName(stage.Inputs[schemas.RewriterInput]), intact
		}
	}
}
