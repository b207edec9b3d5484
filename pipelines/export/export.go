// Package export writes a rewriter of a run as a folder with a model card, and what it was trained on.
package export

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"reask/internal/artifact"
	"reask/internal/modelfiles"
	"reask/internal/runs"
	"reask/internal/source"
	"reask/internal/store"
	"reask/models"
	"reask/models/exported"
	"reask/models/nn/pretrained"
	"reask/models/rewriter"
	"reask/models/rewriter/keywords/weigher"
	"reask/models/rewriter/route"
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
	Router       bool    `json:"router,omitempty"` // the folder has one before its rewriter
	Milliseconds float64 `json:"latency_ms"`       // 0 for a router, a service or a rule, which are not timed
	Files        []File  `json:"files"`            // of training data

	Command string `json:"command,omitempty"` // that serves the folder
	KeyEnv  string `json:"key_env,omitempty"` // the variable in which that command expects a service's key
}

// Run writes a rewriter as a folder of its name, with a model card. Beside that, and never
// in it, since such a folder gets published, it writes what a best-of rewriter was trained on.
func (e Export) Run(ctx context.Context) (Exported, error) {
	run, err := runs.Open(e.From)
	if err != nil {
		return Exported{}, pipelines.Refuse(err)
	}
	if err := migrate(&run); err != nil {
		return Exported{}, err
	}
	r, err := rewriterNamed(run, e.Name)
	if errors.Is(err, errAbsent) { // the run may have stopped before it was trained, and have its training data
		return e.network(ctx, run)
	}
	if err == nil {
		err = e.checkOut(e.folder())
	}
	if err == nil {
		err = findOutside(ctx, run, r)
	}
	if err != nil {
		return Exported{}, pipelines.Refuse(err)
	}
	out, err := e.write(ctx, run, r)
	if err != nil {
		return out, err
	}
	out.Command, out.KeyEnv = serveCommand(out.Model, run, r)
	return out, nil
}

func (e Export) write(ctx context.Context, run runs.Run, r recorded) (Exported, error) {
	if _, is := exported.NetworkOf(r.spec); is {
		return e.network(ctx, run)
	}
	if weighing, is := weigher.KeywordsOf(r.spec); is {
		return e.keywords(ctx, run, weighing)
	}
	if routed, is := r.spec.(route.Spec); is {
		return e.router(ctx, run, r, routed)
	}
	return e.weightless(ctx, run, r)
}

// weightless writes a service or a rule, whose spec is all that there is to it.
func (e Export) weightless(ctx context.Context, run runs.Run, r recorded) (Exported, error) {
	if err := exported.CheckSpec(r.spec); err != nil {
		return Exported{}, pipelines.Refuse(err)
	}
	c := card.Weightless{Name: r.name, Spec: r.spec, NeedsKey: r.needsKey(), Results: run.Results}
	out := Exported{Model: store.Join(e.Out, e.folder()), Files: []File{}}
	return out, store.Fill(e.Out, func(draft string) error {
		dir := store.Join(draft, e.folder())
		return errors.Join(exported.WriteSpec(dir, r.spec, r.access), c.Write(dir), ctx.Err())
	})
}

// network writes a model that writes its rewrites, and any training data that comes with it.
func (e Export) network(ctx context.Context, run runs.Run) (out Exported, err error) {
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

// checkOut refuses to replace anything. Out may hold other exports, since a run can recommend several.
func (e Export) checkOut(folders ...string) error {
	if _, err := store.Abs(e.Out); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	if entry, err := store.Stat(e.Out); err == nil && !entry.IsDir {
		return fmt.Errorf("--out %s is a file: name a folder", e.Out)
	}
	for _, folder := range folders {
		if path := store.Join(e.Out, folder); store.Exists(path) || !store.IsEmpty(path) {
			return fmt.Errorf("%s exists already: remove it, or name another --out", path)
		}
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
	if err != nil && (data == nil || !errors.Is(err, errAbsent)) {
		return c, "", nil, err
	}
	if data == nil {
		return c, model, nil, nil
	}
	return c, model, data, e.checkOut(schemas.TrainPart, schemas.ValidationPart)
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
	r, err := rewriterNamed(run, c.Name)
	if err != nil {
		return "", err
	}
	network, _ := exported.NetworkOf(r.spec) // Run has sent every other kind elsewhere
	if dir, c.Settings, err = network.Locate(envOf(run)); err != nil {
		return "", err
	}
	c.Adapter = pretrained.HasAdapter(dir)
	if made := run.Keyed(network.Model.ID); made.Key != "" {
		c.Trained = true
		c.Base, c.BaseIntact = baseOf(run, made)
		return dir, nil
	}
	input, _ := source.InputOf(network.Model, run.Stages...) // Locate has found it
	c.Base = source.HubName(input)
	knows, err := rewriter.KnowsPrompt(dir)
	if err == nil && !knows && c.Settings.Prompt.Template == "" { // an exported folder would claim that it does
		err = fmt.Errorf("%s: %w: export a rewriter that was trained from it", c.Name, rewriter.ErrUnknownPrompt)
	}
	return dir, err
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
