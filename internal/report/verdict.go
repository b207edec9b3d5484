package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"reask/internal/metrics"
)

// Headline is the verdict in a sentence. It is about one system: the best of those that try a
// rewriter, or else of all. It claims nothing of rewriting as such, which one rewriter cannot show.
func (r *Results) Headline() string {
	judged := slices.DeleteFunc(slices.Clone(r.Systems), func(s System) bool { return s.Verdict == nil })
	rewriting := slices.DeleteFunc(slices.Clone(judged), func(s System) bool { return !r.addsRewriter(s) })
	if len(rewriting) > 0 {
		judged = rewriting
	}
	if len(judged) == 0 {
		return r.withoutComparison()
	}
	best := slices.MaxFunc(judged, func(a, b System) int {
		order := []string{metrics.Unusable, metrics.Hurts, metrics.Equivalent, metrics.Inconclusive, metrics.Helps}
		byVerdict := cmp.Compare(slices.Index(order, *a.Verdict), slices.Index(order, *b.Verdict))
		if byVerdict != 0 || a.Delta == nil || b.Delta == nil {
			return byVerdict
		}
		return cmp.Compare(*a.Delta, *b.Delta)
	})

	text := r.finding(best)
	for _, other := range judged {
		if other.Name != best.Name && *other.Verdict == metrics.Hurts {
			text += fmt.Sprintf(" The system %s hurts.", other.Name)
		} else if other.Name != best.Name && *other.Verdict == metrics.Unusable {
			text += fmt.Sprintf(" The system %s is unusable.", other.Name)
		}
	}
	return text
}

// finding is the verdict on one system.
func (r *Results) finding(s System) string {
	if *s.Verdict == metrics.Unusable {
		return fmt.Sprintf("The rewriter %s is unusable: it %s, so the score of %s says nothing about rewriting.",
			s.Rewriter, s.Phrase("questions"), s.Name)
	}
	subject, changed := "The system "+s.Name, ""
	if r.addsRewriter(s) {
		if s.Changed == 0 {
			return fmt.Sprintf("The rewriter %s changed none of the %d questions of %s, so this run says nothing about rewriting them.",
				s.Rewriter, s.Questions, s.Data)
		}
		subject, changed = "The rewriter "+s.Rewriter, fmt.Sprintf("it changed %d of %d questions, and ", s.Changed, s.Questions)
	}
	scores := fmt.Sprintf("%s%s scores %s F1 %s against %s on %s", changed, s.Name, change(*s.Delta), Interval(*s.Low, *s.High), s.Baseline, s.Data)

	highest := max(s.F1, r.baselineOf(s).F1)
	if s.Abstention != nil && !metrics.Beats(highest, s.AbstainingF1) {
		return fmt.Sprintf("%s cannot be judged with the reader %s, which scores at most %.1f F1 where always abstaining scores %.1f: %s.",
			subject, s.Reader, highest, s.AbstainingF1, scores)
	}
	switch *s.Verdict {
	case metrics.Helps, metrics.Hurts:
		return fmt.Sprintf("%s %s: %s.", subject, *s.Verdict, scores)
	case metrics.Equivalent:
		return fmt.Sprintf("%s makes no difference here: %s.", subject, scores)
	}
	text := fmt.Sprintf("%s has no clear effect: %s.", subject, scores)
	if s.Detectable != nil {
		text += fmt.Sprintf(" This much data detects only differences of %.1f or more.", *s.Detectable)
	}
	return text
}

// baselineOf is the zero System for one that has none.
func (r *Results) baselineOf(s System) System {
	if i := slices.IndexFunc(r.Systems, func(other System) bool { return other.Name == s.Baseline }); i >= 0 {
		return r.Systems[i]
	}
	return System{}
}

// addsRewriter reports whether a rewriter is all that a system adds to its baseline. With
// another reader too, a difference could not be put down to it.
func (r *Results) addsRewriter(s System) bool {
	b := r.baselineOf(s)
	return s.Rewriter != "" && b.Rewriter == "" && strings.EqualFold(b.Reader, s.Reader) && b.Answers == s.Answers
}

func (r *Results) withoutComparison() string {
	var worst Perturbation
	var of string
	for _, entry := range r.Robustness {
		for _, p := range entry.Perturbations {
			if of == "" || p.Delta < worst.Delta {
				worst, of = p, entry.Name
			}
		}
	}
	switch {
	case of != "" && worst.Delta < 0:
		return fmt.Sprintf("The costliest perturbation is %s, which takes %.1f F1 from %s %s.", worst.Name, math.Abs(worst.Delta), of, Interval(worst.Low, worst.High))
	case of != "":
		return "No perturbation lowered F1."
	case len(r.Systems) > 0:
		return fmt.Sprintf("%s scores %.1f F1 on %s, and has no system to be compared with.", r.Systems[0].Name, r.Systems[0].F1, r.Systems[0].Data)
	}
	return "No systems were compared."
}
