package pipelines

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/models/nn"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/pipelines/card"
	"reask/schemas"
	"reask/transforms"
)

// Export says which rewriter to write where.
type Export struct {
	From, Name, Out string
	ModelOnly       bool          // leave out the training data of best-of
	Backend         torch.Backend // to measure its latency on
}

// Exported is what an Export wrote.
type Exported struct {
	Model        string  `json:"model"` // its folder; empty if the run stopped before it was trained
	Milliseconds float64 `json:"latency_ms"`
	Files        []File  `json:"files"` // of training data
}

// Run writes a trained rewriter as a folder of its name, with a model card. Beside that, and never
// in it, since such a folder gets published, it writes what a best-of rewriter was trained on.
func (e Export) Run(ctx context.Context) (out Exported, err error) {
	run, err := openRun(e.From)
	if err != nil {
		return out, Refusal{err}
	}
	c := card.Card{Name: e.Name, Results: run.results}
	var data *winners
	if !e.ModelOnly {
		if data, err = run.winners(e.Name); err != nil {
			return out, Refusal{fmt.Errorf("%w, or add --model-only", err)}
		}
	}
	model, err := run.rewriter(&c)
	if err != nil && (data == nil || !errors.Is(err, errUntrained)) {
		return out, Refusal{err}
	}
	if _, err := store.Abs(e.Out); err != nil {
		return out, Refusal{fmt.Errorf("--out: %w", err)}
	}
	if !store.IsEmpty(e.Out) {
		return out, Refusal{fmt.Errorf("--out %s is not an empty folder: name a new one", e.Out)}
	}

	folder := strings.ReplaceAll(e.Name, "/", "-")
	if folder == transforms.TrainPart || folder == transforms.ValidationPart {
		folder += "-model"
	}
	if model != "" {
		if err := c.Measure(ctx, model, e.Backend); err != nil {
			return out, err
		}
		out.Model, out.Milliseconds = store.Join(e.Out, folder), c.Milliseconds
	}
	out.Files = []File{}
	err = store.Fill(e.Out, func(draft string) error {
		if model != "" {
			dir := store.Join(draft, folder)
			if err := cmp.Or(store.CopyModel(model, dir), store.WriteJSON(store.Join(dir, nn.SettingsFile), c.Settings), c.Write(dir)); err != nil {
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

var errUntrained = errors.New("is not among the trained rewriters of that run")

// rewriter gives the folder, on this machine, of the card's model, and fills in its settings and its
// origin. An entry that only decodes a trained model otherwise is found through a system that uses it.
func (r storedRun) rewriter(c *card.Card) (dir string, err error) {
	var names []string
	var stage schemas.Stage
	var used transforms.Predict
	for _, s := range r.results.Systems {
		predict := r.parent(r.maker(s.Scores), transforms.PredictionsInput)
		if model := r.parent(predict, transforms.RewriterInput); model.Key != "" && predict.Inputs[transforms.RewritesInput].Stage == "" {
			if names = append(names, s.Rewriter); strings.EqualFold(s.Rewriter, c.Name) {
				stage, err = model, json.Unmarshal(predict.Settings, &used)
			}
		}
	}
	for _, m := range r.results.Models {
		if m.Role == transforms.RewriterInput {
			if names = append(names, m.Name); strings.EqualFold(m.Name, c.Name) {
				stage = r.maker(m.Path)
			}
		}
	}
	if slices.Sort(names); stage.Key == "" {
		return "", fmt.Errorf("%q %w: %s", c.Name, errUntrained, suggest(c.Name, slices.Compact(names)))
	}
	if err := firstError(err, r.whole(stage)); err != nil {
		return "", err
	}
	if dir, err = store.LocalModel(store.Join(r.root.Stage(stage.Key), transforms.ModelFolder)); err != nil {
		return "", err
	}
	if c.Base = r.base(stage); used.Rewriter != nil {
		c.Settings, err = used.Rewriter.Settings(dir)
	} else {
		c.Settings, _, err = rewriter.Describe(dir)
	}
	return dir, err
}

var hubFolder = regexp.MustCompile(`/models--([^/]+)/snapshots/`)

// base is the name on the hub of the model that a stage's training began with, if it has one.
func (r storedRun) base(stage schemas.Stage) string {
	for stage.Inputs[transforms.RewriterInput].Stage != "" {
		stage = r.parent(stage, transforms.RewriterInput)
	}
	if input := stage.Inputs[transforms.RewriterInput]; input.Commit != "" && hubFolder.MatchString(input.Path) {
		return strings.ReplaceAll(hubFolder.FindStringSubmatch(input.Path)[1], "--", "/")
	}
	return ""
}
