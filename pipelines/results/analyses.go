package results

import (
	"cmp"
	"slices"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/pipelines"
	"reask/schemas"
	"reask/transforms"
)

func (g gatherer) addHeadroom() error {
	for _, h := range g.graph.Headroom {
		if !g.done[h.Samples.Key()] || !g.done[h.Edits.Key()] {
			continue
		}
		turns, turnsErr := g.turns(h.On)
		sampled, samplesErr := artifact.Rows[schemas.Candidate](g.root, h.Samples.Key(), h.On.Part)
		edited, editsErr := artifact.Rows[schemas.Candidate](g.root, h.Edits.Key(), h.On.Part)
		if err := cmp.Or(turnsErr, samplesErr, editsErr); err != nil {
			return err
		}
		samples := transforms.Competing(sampled, h.Count)
		edits := transforms.Competing(edited, h.Count)
		turns = slices.DeleteFunc(turns, func(turn schemas.Turn) bool {
			return !h.Metric.Counts(turn) || len(samples[turn.ID]) == 0 || len(edits[turn.ID]) == 0
		})
		if len(turns) == 0 {
			g.warnf("the headroom %s is left out, since none of its questions has a score", h.Name)
			continue
		}

		result := schemas.HeadroomResult{
			Name:     h.Name,
			Data:     h.On.Data,
			Split:    h.On.Part,
			Reader:   h.Consumer,
			Rewriter: h.Rewriter,
			BestOf:   metrics.MeasureHeadroom(turns, samples, edits, g.Seed),
		}
		result.Metric = h.Metric.Kind().Name
		countFallbacks(&result.Fallbacks, samples)
		g.Headroom = append(g.Headroom, result)
		swings := metrics.LargestSwings(metrics.EditsOfCandidates(samples), h.Rewriter)
		g.addSwings("candidates of "+h.Name, result.Metric, swings)
	}
	return nil
}

// countFallbacks adds the fallbacks of the samples, which are all candidates of a turn but the first.
func countFallbacks(fallbacks *schemas.Fallbacks, byTurn map[string][]schemas.Candidate) {
	for _, candidates := range byTurn {
		for _, c := range candidates[1:] {
			fallbacks.Add(c.Fallback)
		}
	}
}

// addSwings keeps the largest swings among some edits, which already name their sources.
func (g gatherer) addSwings(among, metric string, edits []schemas.Edit) {
	if largest := metrics.LargestSwings(edits, ""); len(largest) > 0 {
		g.Swings = append(g.Swings, schemas.Swings{Among: among, Metric: metric, Edits: largest})
	}
}

// addRobustness gives the paper's Table 3 for the entries that are done, and offers their edits for its Table 2.
func (g gatherer) addRobustness() error {
	var entries []pipelines.Robustness
	edits := map[string]map[string][]schemas.Edit{} // by entry and rewriter
	for _, entry := range g.graph.Robustness {
		if !g.allDone(entry.Original) || !g.allDone(entry.Perturbed...) {
			continue
		}
		entries = append(entries, entry)
		var err error
		if edits[entry.Name], err = g.editsOf(entry); err != nil {
			return err
		}
	}

	for _, entry := range entries {
		result := schemas.RobustnessResult{
			Name:      entry.Name,
			Reader:    entry.Original.ConsumerName(),
			Data:      entry.Original.On.Data,
			Split:     entry.Original.On.Part,
			Metric:    entry.Original.MetricName(),
			Baseline:  entry.Baseline,
			Published: entry.Published,
		}
		var swings []schemas.Edit
		for _, scores := range entry.Perturbed {
			name := scores.Rewriter
			own := edits[entry.Name][name]
			result.Perturbations = append(result.Perturbations, schemas.Perturbation{
				Name:        name,
				Sensitivity: metrics.MeasureSensitivity(own, edits[entry.Baseline][name], g.Seed),
			})
			swings = append(swings, metrics.LargestSwings(own, name)...)
		}
		g.Robustness = append(g.Robustness, result)
		g.addSwings("perturbations of "+entry.Name, result.Metric, swings)
	}
	return nil
}

// editsOf returns an entry's edits by rewriter.
func (g gatherer) editsOf(entry pipelines.Robustness) (map[string][]schemas.Edit, error) {
	original, err := g.table(entry.Original)
	if err != nil {
		return nil, err
	}
	edits := map[string][]schemas.Edit{}
	for _, scores := range entry.Perturbed {
		perturbed, err := g.table(scores)
		if err != nil {
			return nil, err
		}
		edits[scores.Rewriter] = metrics.EditsOfScores(original, perturbed)
	}
	return edits, nil
}
