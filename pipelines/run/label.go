package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/pooling"
	"reask/internal/sheet"
	"reask/pipelines"
	"reask/schemas"
	"reask/transforms"
)

// Labels is the pool of one data set, as the rows of a sheet.
type Labels struct {
	Data     string
	Rows     []sheet.Row
	Turns    int
	Ungraded int // rows
	Warnings []string
}

// Label runs a graph that was built with Settings.Labelling as far as the pool of a data set's test.
// The name of that set may be empty if there is only one. Grades that its sheets have already are kept.
func Label(ctx context.Context, graph *pipelines.Graph, data string, o Options) (labels Labels, err error) {
	graph.Settle()
	pool, err := choosePool(graph.Pools, data)
	if err != nil {
		return labels, pipelines.Refuse(err)
	}
	place := slices.IndexFunc(graph.Stages, func(s schemas.Stage) bool { return s.Key == pool.Key() })
	o.Until = graph.Stages[place].Name
	results, err := Run(ctx, graph, o)
	if err != nil {
		return labels, err
	}
	root := artifact.Root(o.Out)
	turns, turnsErr := artifact.Rows[schemas.Turn](root, pool.Key(), pool.Parts...)
	texts, textsErr := transforms.PooledTexts(root, pool.Key())
	earlier, earlierErr := pool.Data.SheetGrades()
	if err := errors.Join(turnsErr, textsErr, earlierErr); err != nil {
		return labels, err
	}

	labels = Labels{Data: pool.Data.Name, Warnings: results.Warnings}
	for _, turn := range turns {
		known := pooling.Join(earlier[turn.ID])
		for i, entry := range turn.Pool {
			if place := slices.IndexFunc(known, entry.Is); place >= 0 {
				turn.Pool[i].Grade = known[place].Grade
			}
			if turn.Pool[i].Grade == schemas.Ungraded {
				labels.Ungraded++
			}
		}
		labels.Turns += min(1, len(turn.Pool))
	}
	if labels.Turns == 0 {
		return labels, errors.New("no system found any passage, so there is nothing to grade: check the search")
	}
	labels.Rows = sheet.Rows(schemas.Group(turns), texts, graph.Settings.Seed)
	return labels, nil
}

func choosePool(pools []transforms.Pool, data string) (transforms.Pool, error) {
	var names []string
	var tests []transforms.Pool
	for _, pool := range pools {
		if !slices.Contains(pool.Parts, schemas.TestPart) {
			continue
		}
		if strings.EqualFold(pool.Data.Name, data) {
			return pool, nil
		}
		names = append(names, pool.Data.Name)
		tests = append(tests, pool)
	}
	switch {
	case len(tests) == 0:
		return transforms.Pool{}, errors.New("no system is a search, so there is nothing to grade: " +
			"add one, as in systems: {plain: {retriever: NAME}}")
	case len(tests) > 1 || data != "":
		return transforms.Pool{}, fmt.Errorf("--data: name one of %s", strings.Join(names, ", "))
	}
	return tests[0], nil
}
