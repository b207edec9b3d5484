package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"reask/schemas"
)

// Advice is a recommendation in words.
type Advice struct {
	schemas.Recommendation
	Title   string   // what to do, in a few words
	Reasons []string // what that gains, risks and costs
}

// Text is the title with its reasons.
func (a Advice) Text() string { return strings.Join(append([]string{a.Title}, a.Reasons...), " ") }

// AllAdvice spells each recommendation of the run.
func (r *Report) AllAdvice() (all []Advice) {
	for _, advice := range r.Recommendations {
		all = append(all, r.Advice(advice))
	}
	return all
}

// Advice spells one recommendation.
func (r *Report) Advice(of schemas.Recommendation) Advice {
	a := Advice{Recommendation: of}
	chosen, baseline := r.System(of.System), r.System(of.Baseline)
	keep := "Keep " + of.Baseline
	if baseline.Rewriter == "" && r.Featured(of).Rewriter != "" {
		keep = "Do not rewrite"
	}
	switch of.Action {
	case schemas.UseAction:
		a.Title = "Use " + of.System
		a.Reasons = []string{gainOf(of, chosen, baseline), lossOf(of), billOf(of.Bill)}
		if chosen.Rewriter != "" && r.Specs[chosen.Rewriter] == nil {
			a.Reasons[2] = "Its rewrites come from a file, so reask can neither time nor ship what wrote them."
		}
	case schemas.KeepAction:
		a.Title = keep
		a.Reasons = []string{r.nearest(of), lossOf(of)}
	case schemas.MoreDataAction:
		a.Title = fmt.Sprintf("Not enough data: bring about %s dialogues", humanize.Comma(int64(of.Dialogues)))
		a.Reasons = []string{
			fmt.Sprintf("The test has %d.", baseline.Dialogues), r.nearest(of), keep + " until then.", lossOf(of),
		}
	default:
		a.Title = "No recommendation"
		a.Reasons = []string{r.finding(r.Featured(of))}
	}
	if len(r.Recommendations) > 1 {
		a.Title = fmt.Sprintf("%s (%s)", a.Title, r.about(of))
	}
	a.Title += "."
	a.Reasons = slices.DeleteFunc(a.Reasons, func(reason string) bool { return reason == "" })
	return a
}

// about tells one recommendation from the others of a run.
func (r *Report) about(of schemas.Recommendation) string {
	shared := slices.ContainsFunc(r.Recommendations, func(other schemas.Recommendation) bool {
		return other.Data == of.Data && other.Baseline != of.Baseline
	})
	if shared {
		return "on " + of.Data + ", against " + of.Baseline
	}
	return "on " + of.Data
}

// Featured is the recommended system. Where that is the baseline or none, it is the best of the others.
func (r *Report) Featured(of schemas.Recommendation) schemas.SystemResult {
	if of.Action == schemas.UseAction {
		return r.System(of.System)
	}
	var others []schemas.SystemResult
	for _, name := range of.Among[1:] {
		others = append(others, r.System(name))
	}
	rank := func(s schemas.SystemResult) float64 {
		if s.Unusable() || s.Unjudged != "" && of.Action != schemas.NoAction {
			return math.Inf(-1)
		}
		if rewroteNothing(s) && of.Action == schemas.MoreDataAction {
			return -math.MaxFloat64 // more data is not for a system that only repeats the baseline
		}
		return s.Score
	}
	return slices.MaxFunc(others, func(a, b schemas.SystemResult) int { return cmp.Compare(rank(a), rank(b)) })
}

// rewroteNothing reports whether a system has a rewriter that left every question as it was asked.
func rewroteNothing(s schemas.SystemResult) bool { return s.Rewriter != "" && s.Changed == 0 }

func gainOf(of schemas.Recommendation, chosen, baseline schemas.SystemResult) string {
	if of.Gain.Low <= 0 {
		return fmt.Sprintf("It is cheaper than %s, and scores the same on %s: %s %s.",
			of.Baseline, of.Data, difference(of.Gain), Label(of.Metric))
	}
	return fmt.Sprintf("It raises %s on %s from %.1f to %.1f, which is %s.",
		Label(of.Metric), of.Data, baseline.Score, chosen.Score, difference(of.Gain))
}

// nearest says how the best of the other systems did.
func (r *Report) nearest(of schemas.Recommendation) string {
	s := r.Featured(of)
	if rewroteNothing(s) {
		return fmt.Sprintf("%s changed none of the questions of %s, so it says nothing about rewriting them.",
			s.Name, of.Data)
	}
	return fmt.Sprintf("No system clearly beats %s on %s. The best other one, %s, scores %s %s %s against %s.",
		of.Baseline, of.Data, s.Name, change(*s.Delta), Label(of.Metric), Interval(*s.Low, *s.High), s.Baseline)
}

func lossOf(of schemas.Recommendation) string {
	if of.MostLoss == nil {
		return ""
	}
	most := math.Ceil(10**of.MostLoss) / 10 // rounding must not tighten a bound
	switch {
	case most == 0 && of.Action == schemas.UseAction:
		return "It loses nothing to any other system here."
	case most == 0:
		return "That loses nothing."
	case of.Action != schemas.UseAction:
		return fmt.Sprintf("That loses at most %.1f.", most)
	case of.Best == of.System:
		return fmt.Sprintf("It has the highest score, and loses at most %.1f to the truly best.", most)
	}
	return fmt.Sprintf("It is the cheapest that cannot be told from the best, %s, and loses at most %.1f.",
		of.Best, most)
}

func billOf(bill schemas.Bill) string {
	money := "cost nothing"
	switch {
	case bill.CostPer1000 == nil:
		money = "have an unknown cost, since an endpoint has no price or counts no tokens"
	case *bill.CostPer1000 > 0:
		money = "cost " + amount(*bill.CostPer1000)
	}
	return fmt.Sprintf("With it, 1,000 questions take %s seconds and %s.", amount(bill.SecondsPer1000), money)
}

// amount has two significant digits, or all those before the point.
func amount(x float64) string {
	if x <= 0 {
		return "0"
	}
	return fmt.Sprintf("%.*f", min(4, max(0, 1-int(math.Floor(math.Log10(x))))), x)
}
