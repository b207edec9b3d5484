package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// Chart is some lines, which page.html draws as SVG.
type Chart struct {
	Title, XLabel string
	Lines         []Line
	Marks         []float64            // values of x at which to draw a rule
	Label         func(float64) string // of x; nil for the number itself
}

// Line has points in the order of their x.
type Line struct {
	Name string
	X, Y []float64
}

// Add ignores a value that is absent.
func (l *Line) Add(x float64, y *float64) {
	if y != nil && !math.IsNaN(*y) && !math.IsInf(*y, 0) {
		l.X, l.Y = append(l.X, x), append(l.Y, *y)
	}
}

// The plot's place in an SVG of 360 by 190.
const (
	plotLeft, plotRight = 44, 348
	plotTop, plotBottom = 10, 156
	mostPoints          = 120
)

// thinned averages neighbours, which also takes some noise out of a long run.
func (l Line) thinned() (thin Line) {
	size := (len(l.X) + mostPoints - 1) / mostPoints
	for start := 0; start < len(l.X); start += size {
		end := min(start+size, len(l.X))
		thin.Add(stat.Mean(l.X[start:end], nil), new(stat.Mean(l.Y[start:end], nil)))
	}
	thin.Name = l.Name
	return thin
}

// axis maps a range of values to one of places.
type axis struct {
	low, high, from, to float64
	ticks               []float64
}

// newAxis widens the range to round numbers, with about this many steps between them.
func newAxis(values []float64, steps, from, to float64) axis {
	low, high := slices.Min(values), slices.Max(values)
	if high-low < 1e-9 {
		low, high = low-1, high+1
	}
	step := math.Pow(10, math.Floor(math.Log10((high-low)/steps)))
	for _, factor := range []float64{2, 2.5, 2} { // to 2, 5 and 10 times that
		if (high-low)/step > steps {
			step *= factor
		}
	}
	a := axis{low: math.Floor(low/step) * step, high: math.Ceil(high/step) * step, from: from, to: to}
	for i := math.Floor(low / step); i <= math.Ceil(high/step); i++ {
		a.ticks = append(a.ticks, i*step+0)
	}
	return a
}

func (a axis) place(value float64) float64 {
	return math.Round(10*(a.from+(value-a.low)/(a.high-a.low)*(a.to-a.from))) / 10
}

// tick is a labelled place on an axis.
type tick struct {
	At   float64
	Text string
}

func (a axis) labelled() (ticks []tick) {
	for _, value := range a.ticks {
		ticks = append(ticks, tick{a.place(value), fmt.Sprintf("%.5g", value)})
	}
	return ticks
}

// drawing is a Chart in the coordinates of its SVG.
type drawing struct {
	Chart
	X, Y  []tick
	Rules []float64
	Paths []path
}

type path struct {
	Name, Points string
	Dots         [][2]float64 // only on a short line
}

func (c Chart) draw() drawing {
	var xs, ys []float64
	for _, line := range c.Lines {
		xs, ys = append(xs, line.X...), append(ys, line.thinned().Y...)
	}
	x := axis{low: slices.Min(xs), high: max(slices.Max(xs), slices.Min(xs)+1), from: plotLeft, to: plotRight}
	y := newAxis(ys, 4, plotBottom, plotTop)
	d := drawing{Chart: c, Y: y.labelled()}
	for _, end := range slices.Compact([]float64{x.low, slices.Max(xs)}) {
		text := fmt.Sprint(end)
		if c.Label != nil {
			text = c.Label(end)
		}
		d.X = append(d.X, tick{x.place(end), text})
	}
	for _, mark := range c.Marks {
		d.Rules = append(d.Rules, x.place(mark))
	}
	for _, line := range c.Lines {
		line, p := line.thinned(), path{Name: line.Name}
		var points []string
		for i := range line.X {
			dot := [2]float64{x.place(line.X[i]), y.place(line.Y[i])}
			points = append(points, fmt.Sprintf("%v,%v", dot[0], dot[1]))
			if len(line.X) <= 30 {
				p.Dots = append(p.Dots, dot)
			}
		}
		p.Points = strings.Join(points, " ")
		d.Paths = append(d.Paths, p)
	}
	return d
}
