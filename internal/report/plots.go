package report

import (
	"fmt"
	"slices"
	"time"

	"reask/internal/metrics"
	"reask/schemas"
)

// forest is differences with their intervals, on one axis that runs from 0 to 100% of the plot's width.
type forest struct {
	Rows                    []forestRow
	Ticks                   []tick
	Zero, Margin, MarginEnd float64
}

type forestRow struct {
	Name, Against, Verdict, Text string
	Low, Delta, High             float64
}

func newForest(rows []forestRow, margin float64) *forest {
	if len(rows) == 0 {
		return nil
	}
	values := []float64{-margin, margin}
	for _, row := range rows {
		values = append(values, row.Low, row.Delta, row.High)
	}
	a := newAxis(values, 6, 0, 100)
	for i, row := range rows {
		rows[i].Text = difference(&metrics.Difference{Delta: row.Delta, Low: row.Low, High: row.High})
		rows[i].Low, rows[i].Delta, rows[i].High = a.place(row.Low), a.place(row.Delta), a.place(row.High)
	}
	return &forest{rows, a.labelled(), a.place(0), a.place(-margin), a.place(margin)}
}

func (r *Results) systemForest() *forest {
	var rows []forestRow
	for _, s := range r.Systems {
		if s.Delta != nil {
			rows = append(rows, forestRow{Name: s.Name, Against: "against " + s.Baseline, Verdict: *s.Verdict, Low: *s.Low, Delta: *s.Delta, High: *s.High})
		}
	}
	return newForest(rows, r.Margin)
}

func (r *Results) robustnessForest() *forest {
	var rows []forestRow
	for _, entry := range r.Robustness {
		for _, p := range entry.Perturbations {
			rows = append(rows, forestRow{Name: entry.Name, Against: "with " + p.Name, Low: p.Low, Delta: p.Delta, High: p.High})
		}
	}
	return newForest(rows, 0)
}

// AddTraining charts whatever figures a model's steps have.
func (r *Results) AddTraining(name string, steps []schemas.Step) {
	type figure = func(schemas.Step) *float64
	chart := func(title string, trained, validated figure) {
		c := Chart{Title: name + ": " + title, XLabel: "step"}
		for i, of := range []figure{trained, validated} {
			line := Line{Name: []string{"training", "validation"}[i]}
			for _, step := range steps {
				if of != nil {
					line.Add(float64(step.Step), of(step))
				}
			}
			if len(line.X) > 0 {
				c.Lines = append(c.Lines, line)
			}
		}
		if slices.ContainsFunc(c.Lines, func(line Line) bool { return len(line.X) > 1 }) {
			r.Training = append(r.Training, c)
		}
	}
	validationF1 := func(s schemas.Step) *float64 { return s.ValidationF1 }
	if len(steps) > 0 && steps[0].KL != nil {
		chart("reward (F1)", func(s schemas.Step) *float64 { return s.Reward }, validationF1)
		chart("KL (nats a rewrite)", func(s schemas.Step) *float64 { return s.KL }, nil)
		chart("copy rate (%)", func(s schemas.Step) *float64 { return s.CopyRate }, func(s schemas.Step) *float64 { return s.ValidationCopyRate })
	} else {
		chart("loss", func(s schemas.Step) *float64 { return &s.Loss }, func(s schemas.Step) *float64 { return s.ValidationLoss })
		chart("F1", nil, validationF1)
	}
}

// Chart has both curves.
func (h Headroom) Chart() Chart {
	lines := []Line{{Name: "samples"}, {Name: "meaningless edits"}}
	for i, best := range [][]float64{h.Samples, h.Edits} {
		for k, f1 := range append([]float64{h.Original}, best...) {
			lines[i].Add(float64(k), &f1)
		}
	}
	return Chart{Title: "F1 of the best", XLabel: "candidates", Lines: lines}
}

// trend has each system's F1 over the runs, and a rule where its test set changed. It is nil before the second run.
func (r *Results) trend() *Chart {
	var runs []string
	var times []time.Time
	c, tests := &Chart{Title: "F1", XLabel: "run"}, map[string]string{}
	for _, s := range r.Systems {
		c.Lines = append(c.Lines, Line{Name: s.Name})
	}
	for _, row := range r.History {
		i := slices.IndexFunc(c.Lines, func(l Line) bool { return l.Name == row.System })
		if i < 0 {
			continue
		}
		if len(runs) == 0 || runs[len(runs)-1] != row.Run {
			runs, times = append(runs, row.Run), append(times, row.Time)
		}
		x := float64(len(runs) - 1)
		if before, seen := tests[row.System]; seen && before != row.Test {
			c.Marks = append(c.Marks, x-0.5)
		}
		tests[row.System] = row.Test
		c.Lines[i].Add(x, &row.F1)
	}
	if len(runs) < 2 {
		return nil
	}
	c.Marks, c.Label = slices.Compact(c.Marks), func(x float64) string { return times[int(x)].UTC().Format("2006-01-02 15:04") }
	return c
}

// The size of a stage in the graph, and of the cell that it stands in.
const (
	nodeWidth, nodeHeight = 150, 36
	cellWidth, cellHeight = 178, 44
)

type graph struct {
	Width, Height int
	Nodes         []node
	Edges         []string // SVG paths
}

type node struct {
	Stage
	X, Y        int
	Label, Time string
}

// stageGraph puts each stage one column after its last parent.
func (r *Results) stageGraph() (g graph) {
	places, rows := map[string]node{}, map[int]int{}
	for _, s := range r.Stages {
		n := node{Stage: s, Label: shortened(s.Name, 23), Time: duration(s.Seconds)}
		for _, name := range s.After {
			n.X = max(n.X, places[name].X+cellWidth)
		}
		n.Y = rows[n.X]
		rows[n.X] += cellHeight
		for _, name := range s.After {
			x, y, middle := places[name].X+nodeWidth, places[name].Y+nodeHeight/2, n.X-(cellWidth-nodeWidth)/2
			g.Edges = append(g.Edges, fmt.Sprintf("M%d %dH%dC%d %d %d %d %d %d", x, y, n.X-(cellWidth-nodeWidth), middle, y, middle, n.Y+nodeHeight/2, n.X, n.Y+nodeHeight/2))
		}
		places[s.Name], g.Nodes = n, append(g.Nodes, n)
		g.Width, g.Height = max(g.Width, n.X+nodeWidth+2), max(g.Height, n.Y+nodeHeight+2)
	}
	return g
}

func duration(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}
