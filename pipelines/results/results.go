// Package results reads what the finished stages of a graph say.
package results

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/report"
	"reask/internal/store"
	"reask/models"
	"reask/models/nn"
	"reask/pipelines"
	"reask/schemas"
	"reask/transforms"
)

// gatherer fills in a report.
type gatherer struct {
	*report.Report
	graph *pipelines.Graph
	root  artifact.Root
	done  map[string]bool         // by key
	costs map[string]schemas.Cost // likewise
}

// Gather takes the stages of a run, which are all done, though they may not be all of the graph's.
func Gather(graph *pipelines.Graph, root artifact.Root, stages []schemas.PlannedStage) (*report.Report, error) {
	results := &schemas.Results{
		Format: schemas.FormatVersion,
		Name:   graph.Name,
		Seed:   graph.Settings.Seed,
		Seeds:  graph.Seeds,
		Margin: graph.Margin,
		Stages: stages,
		Notes:  append([]string{}, graph.Notes...),

		// Scripts find a list, and never null.
		Recommendations: []schemas.Recommendation{},
		Systems:         []schemas.SystemResult{},
		Rewriters:       []schemas.RewriterResult{},
		Routers:         []schemas.RouterResult{},
		Headroom:        []schemas.HeadroomResult{},
		Sweeps:          []schemas.SweepResult{},
		Copying:         []schemas.Copying{},
		Robustness:      []schemas.RobustnessResult{},
		Swings:          []schemas.Swings{},
		Models:          []schemas.Model{},
		Specs:           map[string]json.RawMessage{},
		Access:          map[string]schemas.Access{},
		Costs:           []schemas.Spending{},
		Warnings:        []string{},
	}
	g := gatherer{Report: report.Of(results), graph: graph, root: root, done: map[string]bool{}}
	g.costs = map[string]schemas.Cost{}
	for _, add := range []func() error{
		g.addCosts, g.addGradings, g.addSystems, g.addModels,
		g.addRewriters, g.addRouters, g.addHeadroom, g.addRobustness, g.addSweeps, g.addSpecs,
	} {
		if err := add(); err != nil {
			return nil, err
		}
	}
	g.addSpending()
	results.RepeatAsF1()
	return g.Report, nil
}

func (g gatherer) warnf(format string, args ...any) {
	g.Warnings = append(g.Warnings, fmt.Sprintf(format, args...))
}

func (g gatherer) allDone(scores ...transforms.Scores) bool {
	return !slices.ContainsFunc(scores, func(s transforms.Scores) bool { return !g.done[s.Key()] })
}

func (g gatherer) turns(on transforms.Tested) ([]schemas.Turn, error) {
	return artifact.Rows[schemas.Turn](g.root, on.Split.Key(), on.Part)
}

func (g gatherer) table(scores transforms.Scores) ([]schemas.Score, error) {
	return store.ReadTable[schemas.Score](g.tablePath(scores))
}

func (g gatherer) marks(scores transforms.Scores) ([]metrics.Mark, error) {
	return store.ReadAs(g.tablePath(scores), metrics.MarkOf)
}

func (g gatherer) tablePath(scores transforms.Scores) string {
	return store.Join(g.root.Stage(scores.Key()), schemas.ScoresFile)
}

func (g gatherer) summary(scores transforms.Scores) (schemas.Summary, error) {
	return artifact.JSON[schemas.Summary](g.root, scores.Key(), schemas.SummaryFile)
}

// addCosts says how long each stage took, and on what.
func (g gatherer) addCosts() error {
	precisions := map[string]bool{}
	for i, stage := range g.Stages {
		manifest, err := artifact.ReadManifest(stage.Path)
		if err != nil {
			return err
		}
		g.Stages[i].Seconds = manifest.Seconds
		g.Stages[i].Backend = manifest.Backend
		if manifest.Shrunk > 0 {
			g.warnf("%s: %s", stage.Name, nn.ShrunkWarning(manifest.Shrunk))
		}
		if !g.done[stage.Key] { // two names may share a key
			g.addNotes(stage.Name, manifest.Cost)
		}
		g.done[stage.Key] = true
		g.costs[stage.Key] = manifest.Cost
		for _, precision := range manifest.Precisions() {
			precisions[precision] = true
		}
	}
	g.Precision = strings.Join(slices.Sorted(maps.Keys(precisions)), " and ")
	return nil
}

// addNotes passes on what a stage skipped, cut or did not find.
func (g gatherer) addNotes(stage string, cost schemas.Cost) {
	for _, note := range cost.Notes {
		g.warnf("%s: %s", stage, note)
	}
	for _, phrase := range slices.Sorted(maps.Keys(cost.Counts)) {
		g.warnf("%s: %d %s", stage, cost.Counts[phrase], phrase)
	}
}

func (g gatherer) addRewriters() error {
	for _, rewriter := range g.graph.Rewriters {
		if !g.allDone(rewriter.Scores) {
			continue
		}
		summary, err := g.summary(rewriter.Scores)
		if err != nil {
			return err
		}
		g.Rewriters = append(g.Rewriters, schemas.RewriterResult{
			Name:          rewriter.Name,
			Data:          rewriter.Scores.On.Data,
			Split:         rewriter.Scores.On.Part,
			Questions:     summary.Rewritten,
			RewriteScores: *summary.Rewrites,
			CopyRate:      summary.CopyRate,
			Fallbacks:     summary.Fallbacks,
			Copying:       *summary.Copying,
		})
	}
	return nil
}

func (g gatherer) addSweeps() error {
	for _, sweep := range g.graph.Sweeps {
		if !g.done[sweep.Choice.Key()] {
			continue
		}
		choice, err := artifact.JSON[schemas.Choice](g.root, sweep.Choice.Key(), schemas.ChoiceFile)
		if err != nil {
			return err
		}
		result := schemas.SweepResult{Name: sweep.Name, Data: sweep.Scores.On.Data, Metric: sweep.Scores.MetricName()}
		for i, variant := range sweep.Variants {
			variant.Score = choice.Scores[i]
			variant.Unusable = choice.Unusable[i]
			variant.Chosen = i == choice.Winner
			result.Variants = append(result.Variants, variant)
		}
		g.Sweeps = append(g.Sweeps, result)
	}
	return nil
}

// addSpecs records each rewriter that export can write, unless the run stopped before its models were made.
func (g gatherer) addSpecs() (err error) {
	for name, spec := range g.graph.Deployable {
		unmade := func(file models.Held) bool { return file.Input.Stage != "" && !g.done[file.Input.Stage] }
		if slices.ContainsFunc(models.TreeOf(spec).Files, unmade) {
			continue
		}
		if g.Specs[name], err = json.Marshal(models.Store(spec)); err != nil {
			return err
		}
		if access := accessTo(spec); access != nil {
			g.Access[name] = *access
		}
	}
	return nil
}
