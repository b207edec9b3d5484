package pipelines

import (
	"path/filepath"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms"
)

// examplesShown is how many of a system's rewrites the results quote.
const examplesShown = 5

// results gathers what the finished stages say.
func (g *Graph) results(root artifact.Root, stages []report.Stage) (*report.Results, error) {
	r := &report.Results{
		Format: schemas.FormatVersion, Name: g.Experiment.Name, Seed: g.Experiment.Seed, Margin: g.Experiment.Margin,
		Systems: []report.System{}, Rewriters: []report.Rewriter{}, Models: []report.Model{},
		Stages: stages, Notes: append([]string{}, g.Notes...),
	}
	done := map[string]bool{}
	for i, stage := range stages {
		manifest, err := artifact.ReadManifest(stage.Path)
		if err != nil {
			return nil, err
		}
		stages[i].Seconds, stages[i].Backend, done[stage.Key] = manifest.Seconds, manifest.Backend, true
	}

	for _, model := range g.trained {
		if done[model.key] {
			r.Models = append(r.Models, report.Model{Name: model.name, Role: model.role, Path: filepath.Join(root.Stage(model.key), transforms.ModelFolder)})
		}
	}
	for _, plan := range g.rewriters {
		if !done[plan.evaluate] {
			continue
		}
		var summary transforms.Summary
		if err := store.ReadJSON(filepath.Join(root.Stage(plan.evaluate), transforms.SummaryFile), &summary); err != nil {
			return nil, err
		}
		r.Rewriters = append(r.Rewriters, report.Rewriter{
			Name: plan.name, Data: plan.data, Split: plan.part, Questions: summary.Rewritten,
			RewriteScores: *summary.Rewrites, CopyRate: summary.CopyRate, Copying: *summary.Copying,
		})
	}

	scores := map[string][]schemas.Score{}
	for _, plan := range g.systems {
		if !done[plan.evaluate] {
			continue
		}
		dir := root.Stage(plan.evaluate)
		var summary transforms.Summary
		err := store.ReadJSON(filepath.Join(dir, transforms.SummaryFile), &summary)
		if err == nil {
			scores[plan.name], err = store.ReadTable[schemas.Score](filepath.Join(dir, transforms.ScoresFile))
		}
		if err != nil {
			return nil, err
		}
		r.Systems = append(r.Systems, report.System{
			Name: plan.name, Data: plan.Data, Reader: plan.Reader, Rewriter: plan.Rewriter, Baseline: plan.Baseline,
			Summary: *summary.Answers, CopyRate: summary.CopyRate, Examples: examples(scores[plan.name]),
			Scores: filepath.Join(dir, transforms.ScoresFile), Predictions: filepath.Join(dir, transforms.OfficialFile(plan.format)),
		})
	}
	compare(r, scores)
	return r, nil
}

// compare sets each system against its baseline. All comparisons of a run are one family for Holm's correction.
func compare(r *report.Results, scores map[string][]schemas.Score) {
	var family []*metrics.Comparison
	for i := range r.Systems {
		s := &r.Systems[i]
		baseline, done := scores[s.Baseline]
		if !done {
			continue
		}
		var pairs []metrics.Pair
		for j, turn := range scores[s.Name] { // the same split, so the same turns in the same order
			if turn.Counted {
				pairs = append(pairs, metrics.Pair{
					DialogueID: turn.DialogueID, Baseline: baseline[j].F1, Candidate: turn.F1,
					Same: baseline[j].Prediction.Prediction == turn.Prediction.Prediction,
				})
			}
		}
		c := new(metrics.Compare(pairs, r.Seed))
		s.Delta, s.Low, s.High, s.Verdict = &c.Delta, &c.Low, &c.High, &c.Verdict
		family = append(family, c)
	}
	metrics.Judge(family, r.Margin)
}

// examples takes the first changed question of each dialogue, whether it is good or bad.
func examples(scores []schemas.Score) []report.Example {
	found, last := []report.Example{}, ""
	for _, s := range scores {
		if !s.Copied && s.DialogueID != last && len(found) < examplesShown {
			found, last = append(found, report.Example{ID: s.ID, Question: s.Question, Rewrite: s.Rewrite}), s.DialogueID
		}
	}
	return found
}
