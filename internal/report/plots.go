package report

import (
	"fmt"
	"slices"
	"time"

	"reask/schemas"
)

// intervalPlot is differences with their intervals, on one axis that runs from 0 to 100% of the plot's width.
type intervalPlot struct {
	Rows                    []intervalRow
	Ticks                   []tick
	Zero, Margin, MarginEnd float64
}

type intervalRow struct {
	Name, Against, Verdict, Text string
	Low, Delta, High             float64
}

func newIntervalPlot(rows []intervalRow, margin float64) *intervalPlot {
	if len(rows) == 0 {
		return nil
	}
	values := []float64{-margin, margin}
	for _, row := range rows {
		values = append(values, row.Low, row.Delta, row.High)
	}
	a := newAxis(values, 6, 0, 100)
	for i, row := range rows {
		rows[i].Text = difference(&schemas.Difference{Delta: row.Delta, Low: row.Low, High: row.High})
		rows[i].Low, rows[i].Delta, rows[i].High = a.place(row.Low), a.place(row.Delta), a.place(row.High)
	}
	return &intervalPlot{rows, a.labelled(), a.place(0), a.place(-margin), a.place(margin)}
}

func (r *Report) systemPlot() *intervalPlot {
	var rows []intervalRow
	for _, s := range r.Systems {
		if showsChange(s) {
			rows = append(rows, intervalRow{
				Name: s.Name, Against: "against " + s.Baseline, Verdict: *s.Verdict,
				Low: *s.Low, Delta: *s.Delta, High: *s.High,
			})
		}
	}
	return newIntervalPlot(rows, r.Margin)
}

func (r *Report) robustnessPlot() *intervalPlot {
	var rows []intervalRow
	for _, entry := range r.Robustness {
		for _, p := range entry.Perturbations {
			rows = append(rows, intervalRow{
				Name: entry.Name, Against: "with " + p.Name,
				Low: p.Low, Delta: p.Delta, High: p.High,
			})
		}
	}
	return newIntervalPlot(rows, 0)
}

// AddTraining charts whatever figures a model's steps have.
func (r *Report) AddTraining(name, metric string, steps []schemas.Step) {
	line := func(name string, figure func(schemas.Step) *float64) Line {
		l := Line{Name: name}
		for _, step := range steps {
			l.Add(float64(step.Step), figure(step))
		}
		return l
	}
	chart := func(title string, lines ...Line) {
		lines = slices.DeleteFunc(lines, func(l Line) bool { return len(l.X) == 0 })
		if slices.ContainsFunc(lines, func(l Line) bool { return len(l.X) > 1 }) {
			r.Training = append(r.Training, Chart{Title: name + ": " + title, XLabel: "step", Lines: lines})
		}
	}
	validated := line("validation", func(s schemas.Step) *float64 { return s.ValidationScore })
	if len(steps) == 0 || steps[0].KL == nil {
		chart("loss",
			line("training", func(s schemas.Step) *float64 { return &s.Loss }),
			line("validation", func(s schemas.Step) *float64 { return s.ValidationLoss }))
		chart(Label(metric), validated)
		return
	}
	chart("reward ("+Label(metric)+")", line("training", func(s schemas.Step) *float64 { return s.Reward }), validated)
	chart("KL (nats a rewrite)", line("training", func(s schemas.Step) *float64 { return s.KL }))
	chart("copy rate (%)",
		line("training", func(s schemas.Step) *float64 { return s.CopyRate }),
		line("validation", func(s schemas.Step) *float64 { return s.ValidationCopyRate }))
}

func headroomChart(h schemas.HeadroomResult) Chart {
	lines := []Line{{Name: "samples"}, {Name: "meaningless edits"}}
	for i, best := range [][]float64{h.Samples, h.Edits} {
		for k, score := range append([]float64{h.Original}, best...) {
			lines[i].Add(float64(k), &score)
		}
	}
	return Chart{Title: Label(h.Metric) + " of the best", XLabel: "candidates", Lines: lines}
}

// trend has each system's score over the runs, and a rule where its test set changed.
// It is nil before the second run.
func (r *Report) trend() *Chart {
	var runs []string
	var times []time.Time
	c, tests := &Chart{Title: r.Label(), XLabel: "run"}, map[string]string{}
	for _, s := range r.Systems {
		c.Lines = append(c.Lines, Line{Name: s.Name})
	}
	for _, row := range r.History {
		i := slices.IndexFunc(r.Systems, func(s schemas.SystemResult) bool { return s.Name == row.System })
		if i < 0 || !onOneScale(row.Metric, r.Systems[i].Metric) {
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
		c.Lines[i].Add(x, &row.Score)
	}
	if len(runs) < 2 {
		return nil
	}
	c.Marks = slices.Compact(c.Marks)
	c.Label = func(x float64) string { return times[int(x)].UTC().Format("2006-01-02 15:04") }
	return c
}

func onOneScale(metric, other string) bool {
	return metric == other || schemas.ScoresAnswers(metric) && schemas.ScoresAnswers(other)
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
	schemas.PlannedStage
	X, Y        int
	Label, Time string
}

// stageGraph puts each stage one column after its last parent.
func (r *Report) stageGraph() (g graph) {
	places, rows := map[string]node{}, map[int]int{}
	for _, s := range r.Stages {
		n := node{PlannedStage: s, Label: shortened(s.Name, 23), Time: duration(s.Seconds)}
		for _, name := range s.After {
			n.X = max(n.X, places[name].X+cellWidth)
		}
		n.Y = rows[n.X]
		rows[n.X] += cellHeight
		for _, name := range s.After {
			g.Edges = append(g.Edges, edge(places[name], n))
		}
		places[s.Name] = n
		g.Nodes = append(g.Nodes, n)
		g.Width, g.Height = max(g.Width, n.X+nodeWidth+2), max(g.Height, n.Y+nodeHeight+2)
	}
	return g
}

// edge runs level from one node, and curves in the gap before the other.
func edge(from, to node) string {
	const gap = cellWidth - nodeWidth
	start, end := from.Y+nodeHeight/2, to.Y+nodeHeight/2
	middle := to.X - gap/2
	return fmt.Sprintf("M%d %dH%dC%d %d %d %d %d %d",
		from.X+nodeWidth, start, to.X-gap, middle, start, middle, end, to.X, end)
}

func duration(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}
