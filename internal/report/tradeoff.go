package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"reask/schemas"
)

// The plot's place in an SVG of 480 by 260. The space at its right is for the names.
const (
	tradeLeft, tradeRight = 44, 370
	tradeTop, tradeBottom = 14, 216
	nameHeight            = 13
)

// tradeoff plots the scores of one recommendation's systems against what they take.
type tradeoff struct {
	Title, XLabel string
	X, Y          []tick
	Points        []tradePoint
}

type tradePoint struct {
	Name, Class string
	X, Y        float64
	Low, High   float64 // the interval of its change from the baseline, as places on the axis of scores
	NameY       float64
}

// tradeoffs plots score against time, and against money where any system costs some.
// Scores that the labels cannot judge get no plot, since that would name a winner.
func (r *Report) tradeoffs(of schemas.Recommendation) (plots []tradeoff) {
	var systems []schemas.SystemResult
	for _, name := range of.Among {
		s := r.System(name)
		isTimed := s.Rewriter == "" || r.Specs[s.Rewriter] != nil
		if of.Action != schemas.NoAction && !s.Unusable() && s.Unjudged == "" && isTimed {
			systems = append(systems, s)
		}
	}
	if len(systems) < 2 {
		return nil
	}
	var times []float64
	for _, s := range systems {
		times = append(times, math.Log10(max(s.SecondsPer1000, 0.01)))
	}
	plots = append(plots, r.tradeoff(of, systems, times, decades(times), "milliseconds for a question"))

	priced := slices.DeleteFunc(systems, func(s schemas.SystemResult) bool { return s.CostPer1000 == nil })
	var costs []float64
	for _, s := range priced {
		costs = append(costs, *s.CostPer1000)
	}
	if len(costs) > 1 && slices.Max(costs) > 0 {
		x := newAxis(append([]float64{0}, costs...), 4, tradeLeft, tradeRight)
		plots = append(plots, r.tradeoff(of, priced, costs, scale{x, x.labelled()}, "cost of 1,000 questions"))
	}
	return plots
}

// scale is an axis with its labels.
type scale struct {
	axis
	labels []tick
}

// decades is the axis of some logarithms, with a tick at each power of ten.
func decades(logarithms []float64) scale {
	low, high := math.Floor(slices.Min(logarithms)), math.Floor(slices.Max(logarithms))+1
	s := scale{axis: axis{low: low, high: high, from: tradeLeft, to: tradeRight}}
	for power := low; power <= high; power++ {
		s.labels = append(s.labels, tick{s.place(power), humanize.Commaf(math.Pow(10, power))})
	}
	return s
}

func (r *Report) tradeoff(
	of schemas.Recommendation, systems []schemas.SystemResult, xs []float64, x scale, name string,
) tradeoff {
	ranges := make([][2]float64, len(systems))
	var ends []float64
	for i, s := range systems {
		ranges[i] = [2]float64{s.Score, s.Score}
		if s.Delta != nil && s.Name != of.Baseline {
			ranges[i] = [2]float64{s.Score + *s.Low - *s.Delta, s.Score + *s.High - *s.Delta}
		}
		ends = append(ends, max(0, ranges[i][0]), min(100, ranges[i][1]))
	}
	y := newAxis(ends, 5, tradeBottom, tradeTop)
	plot := tradeoff{Title: Label(of.Metric), XLabel: name, X: x.labels, Y: y.labelled()}
	for i, s := range systems {
		point := tradePoint{Name: shortened(s.Name, 18), Class: "c5", X: x.place(xs[i]), Y: y.place(s.Score)}
		point.Low, point.High = y.place(ends[2*i]), y.place(ends[2*i+1])
		if s.Name == of.System {
			point.Class = "c2 chosen"
		}
		plot.Points = append(plot.Points, point)
	}
	spreadNames(plot.Points)
	return plot
}

// spreadNames gives each name the height of its point, as far as no two names then overlap.
func spreadNames(points []tradePoint) {
	slices.SortStableFunc(points, func(a, b tradePoint) int { return cmp.Compare(a.Y, b.Y) })
	above := float64(tradeTop - nameHeight)
	for i, point := range points {
		points[i].NameY = max(point.Y, above+nameHeight)
		above = points[i].NameY
	}
	below := float64(tradeBottom + 2*nameHeight)
	for i := range slices.Backward(points) {
		points[i].NameY = min(points[i].NameY, below-nameHeight)
		below = points[i].NameY
	}
}
