package pipelines

import (
	"maps"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
	"reask/models/nn"
	"reask/schemas"
	"reask/transforms"
)

// results gathers what the finished stages say.
func (g *Graph) results(root artifact.Root, stages []report.Stage) (*report.Results, error) {
	r := &report.Results{
		Format: schemas.FormatVersion, Name: g.Experiment.Name, Seed: g.Experiment.Seed, Margin: g.Experiment.Margin,
		Systems: []report.System{}, Rewriters: []report.Rewriter{}, Models: []report.Model{},
		Headroom: []report.Headroom{}, Sweeps: []report.Sweep{}, Copying: []report.Copying{}, Robustness: []report.Robustness{}, Swings: []report.Swings{},
		Stages: stages, Notes: append([]string{}, g.Notes...), Warnings: []string{},
	}
	done, precisions := map[string]bool{}, map[string]bool{}
	for i, stage := range stages {
		manifest, err := artifact.ReadManifest(stage.Path)
		if err != nil {
			return nil, err
		}
		stages[i].Seconds, stages[i].Backend, done[stage.Key] = manifest.Seconds, manifest.Backend, true
		if manifest.Shrunk > 0 {
			r.Warnings = append(r.Warnings, stage.Name+": "+nn.ShrunkWarning(manifest.Shrunk))
		}
		for backend := range strings.SplitSeq(manifest.Backend, ", ") {
			if _, precision, ran := strings.Cut(backend, " "); ran {
				precisions[precision] = true
			}
		}
	}
	r.Precision = strings.Join(slices.Sorted(maps.Keys(precisions)), " and ")

	if err := g.systemResults(r, root, done); err != nil {
		return nil, err
	}
	for _, model := range g.trained {
		if !done[model.key] {
			continue
		}
		fallbackRate, err := model.diagnose(r, root)
		if err != nil {
			return nil, err
		}
		path := store.Join(root.Stage(model.key), transforms.ModelFolder)
		r.Models = append(r.Models, report.Model{Name: model.name, Role: model.role, Path: path, FallbackRate: fallbackRate})
	}
	for _, plan := range g.rewriters {
		if !done[plan.evaluate] {
			continue
		}
		var summary transforms.Summary
		if err := store.ReadJSON(store.Join(root.Stage(plan.evaluate), transforms.SummaryFile), &summary); err != nil {
			return nil, err
		}
		r.Rewriters = append(r.Rewriters, report.Rewriter{
			Name: plan.name, Data: plan.data, Split: plan.part, Questions: summary.Rewritten,
			RewriteScores: *summary.Rewrites, CopyRate: summary.CopyRate, Copying: *summary.Copying,
			Fallbacks: summary.Fallbacks,
		})
	}
	for _, plan := range g.headroom {
		if !done[plan.samples] || !done[plan.edits] {
			continue
		}
		if err := plan.addResult(r, root); err != nil {
			return nil, err
		}
	}
	if err := g.robustnessResults(r, root, done); err != nil {
		return nil, err
	}
	for _, plan := range g.sweeps {
		if !done[plan.choose] {
			continue
		}
		var choice transforms.Choice
		if err := store.ReadJSON(store.Join(root.Stage(plan.choose), transforms.ChoiceFile), &choice); err != nil {
			return nil, err
		}
		sweep := report.Sweep{Name: plan.name, Data: plan.data, Metric: plan.metric}
		for i, v := range plan.variants {
			sweep.Variants = append(sweep.Variants, report.Variant{
				Name: v.label, Settings: v.settings, Score: choice.Scores[i], Unusable: choice.Unusable[i], Chosen: i == choice.Winner,
			})
		}
		r.Sweeps = append(r.Sweeps, sweep)
	}
	return r, nil
}
