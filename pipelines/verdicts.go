package pipelines

import (
	"fmt"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/stat"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms"
)

// examplesShown is how many of a system's rewrites the results quote.
const examplesShown = 5

// scored is a system with what its evaluate stages say, for each seed.
type scored struct {
	systemPlan
	summaries []metrics.Summary
	scores    [][]schemas.Score
}

// systemResults scores the finished systems, and sets each against its baseline.
// All comparisons of a run are one family for Holm's correction.
func (g *Graph) systemResults(r *report.Results, root artifact.Root, done map[string]bool) error {
	var systems []scored
	for _, plan := range g.systems {
		if slices.ContainsFunc(plan.evaluate, func(key string) bool { return !done[key] }) {
			continue
		}
		s, err := readScores(root, plan)
		if err != nil {
			return err
		}
		systems = append(systems, s)
	}

	var family []*metrics.Comparison
	comparisons := make([]*metrics.Comparison, len(systems))
	for i, s := range systems {
		turns, err := artifact.Rows[schemas.Turn](root, s.split, s.Split)
		if err != nil {
			return err
		}
		result := s.result(root, turns)
		result.Setup = g.setupOf(s.systemPlan, turns)
		var baseline *scored
		if j := slices.IndexFunc(systems, func(other scored) bool { return other.name == s.Baseline }); j >= 0 {
			baseline = &systems[j]
			pairs := metrics.Pairs(turns, baseline.outputs(), s.outputs())
			comparisons[i], result.Slices = new(metrics.Compare(pairs, r.Seed)), metrics.Slices(pairs, r.Seed)
			family, r.Cases = append(family, comparisons[i]), append(r.Cases, s.cases(baseline, turns)...)
		}
		result.Seeds, result.Spread = s.bySeed(root, g.Experiment.Seeds, baseline)
		r.Systems = append(r.Systems, result)
	}
	metrics.Judge(family, r.Margin)
	for i, c := range comparisons {
		s := &r.Systems[i]
		if c != nil {
			s.Delta, s.Low, s.High, s.Verdict, s.Detectable = &c.Delta, &c.Low, &c.High, &c.Verdict, c.Detectable
		}
		if s.Unusable() {
			s.Verdict = new(metrics.Unusable)
		}
	}
	r.Copying = append(r.Copying, copyingOfSystems(r.Systems)...)
	return nil
}

func readScores(root artifact.Root, plan systemPlan) (scored, error) {
	s := scored{systemPlan: plan}
	for _, key := range plan.evaluate {
		var summary transforms.Summary
		if err := store.ReadJSON(store.Join(root.Stage(key), transforms.SummaryFile), &summary); err != nil {
			return s, err
		}
		scores, err := store.ReadTable[schemas.Score](store.Join(root.Stage(key), transforms.ScoresFile))
		if err != nil {
			return s, err
		}
		s.summaries, s.scores = append(s.summaries, *summary.Answers), append(s.scores, scores)
	}
	return s, nil
}

// result is all that needs no baseline. Examples and paths are the first seed's.
func (s scored) result(root artifact.Root, turns []schemas.Turn) report.System {
	dir, predictions := root.Stage(s.evaluate[0]), predictionsOf(s.scores)
	result := report.System{
		Name: s.name, Data: s.Data, Split: s.Split, Reader: s.Reader, Rewriter: s.Rewriter, Answers: s.Answers, Baseline: s.Baseline,
		Summary:    metrics.Mean(s.summaries),
		Abstention: metrics.MeasureAbstention(turns, predictions),
		Changes:    metrics.MeasureChanges(predictions),
		Fallbacks:  metrics.CountFallbacks(predictions),
		Examples:   examples(s.scores[0]),
		Scores:     store.Join(dir, transforms.ScoresFile), Predictions: store.Join(dir, transforms.OfficialFile(s.format)),
	}
	for _, p := range predictions {
		if !metrics.Copied(p.Question, p.Rewrite) {
			result.Changed++
		}
	}
	result.Changed = (result.Changed + len(s.scores) - 1) / len(s.scores) // the mean over seeds, and 0 only if all are
	if !reflect.ValueOf(s.Published).IsZero() {
		result.Published = &s.Published
	}
	return result
}

// predictionsOf gives those of every seed.
func predictionsOf(scores [][]schemas.Score) (predictions []schemas.Prediction) {
	for _, score := range slices.Concat(scores...) {
		predictions = append(predictions, score.Prediction)
	}
	return predictions
}

func (s scored) outputs() (outputs []metrics.Output) {
	for _, scores := range s.scores {
		output := metrics.Output{Answers: map[string]string{}, Rewrites: map[string]string{}}
		for _, score := range scores {
			output.Answers[score.ID], output.Rewrites[score.ID] = score.Prediction.Prediction, score.Rewrite
		}
		outputs = append(outputs, output)
	}
	return outputs
}

// cases gives the first seed's largest wins and losses.
func (s scored) cases(baseline *scored, turns []schemas.Turn) []report.Case {
	var cases []report.Case
	for i, q := range schemas.Questions(schemas.Group(turns)...) {
		if before, after := baseline.scores[0][i], s.scores[0][i]; before.F1 != after.F1 {
			cases = append(cases, report.Case{Of: s.name + " against " + baseline.name, Turn: q, Before: before, After: after})
		}
	}
	return report.LargestCases(cases)
}

// varies reports whether the seeds gave the system different models.
func (s *scored) varies() bool {
	return s != nil && slices.ContainsFunc(s.evaluate, func(key string) bool { return key != s.evaluate[0] })
}

// bySeed takes a baseline that may be nil.
func (s *scored) bySeed(root artifact.Root, seeds []uint64, baseline *scored) (rows []report.Seed, spread *float64) {
	if !s.varies() && !baseline.varies() {
		return nil, nil
	}
	var f1s []float64
	for i, seed := range seeds {
		row := report.Seed{Seed: seed, F1: s.summaries[i].F1, Scores: store.Join(root.Stage(s.evaluate[i]), transforms.ScoresFile)}
		if baseline != nil {
			row.Delta = new(row.F1 - baseline.summaries[i].F1)
		}
		rows, f1s = append(rows, row), append(f1s, row.F1)
	}
	return rows, new(stat.StdDev(f1s, nil))
}

// examples takes the first changed question of each dialogue, whether it is good or bad.
func examples(scores []schemas.Score) []report.Example {
	found, last := []report.Example{}, ""
	for _, s := range scores {
		if !metrics.Copied(s.Question, s.Rewrite) && s.DialogueID != last && len(found) < examplesShown {
			found, last = append(found, report.Example{ID: s.ID, Question: s.Question, Rewrite: s.Rewrite}), s.DialogueID
		}
	}
	return found
}

// copyingOfSystems groups the systems that differ in their rewriter alone.
func copyingOfSystems(systems []report.System) (groups []report.Copying) {
	var names []string
	points := map[string][]report.Point{}
	for _, s := range systems {
		name := fmt.Sprintf("%s on %s %s", s.Reader, s.Data, s.Split)
		if s.Answers == schemas.OwnAnswers {
			name += ", own answers"
		}
		if points[name] = append(points[name], report.Point{Name: s.Name, F1: s.F1, Changes: s.Changes}); len(points[name]) == 2 {
			names = append(names, name)
		}
	}
	for _, name := range names {
		groups = append(groups, report.NewCopying(name, points[name]))
	}
	return groups
}
