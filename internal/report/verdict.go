package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"reask/internal/metrics"
)

// Headline is the verdict in a sentence: on rewriting if any system tries it, and by the system that does best.
func (r *Results) Headline() string {
	compared := slices.DeleteFunc(slices.Clone(r.Systems), func(s System) bool { return s.Verdict == nil })
	subject := "The change"
	if rewriting := slices.DeleteFunc(slices.Clone(compared), func(s System) bool { return !r.addsRewriter(s) }); len(rewriting) > 0 {
		compared, subject = rewriting, "Rewriting"
	}
	if len(compared) == 0 {
		return r.withoutComparison()
	}
	order := []string{metrics.Hurts, metrics.Equivalent, metrics.Inconclusive, metrics.Helps}
	best := slices.MaxFunc(compared, func(a, b System) int {
		return cmp.Or(cmp.Compare(slices.Index(order, *a.Verdict), slices.Index(order, *b.Verdict)), cmp.Compare(*a.Delta, *b.Delta))
	})
	finding := map[string]string{
		metrics.Helps: "helps", metrics.Hurts: "hurts", metrics.Equivalent: "makes no difference", metrics.Inconclusive: "has no clear effect",
	}[*best.Verdict]
	text := fmt.Sprintf("%s %s: %s scores %s F1 %s against %s on %s", subject, finding, best.Name, change(*best.Delta), Interval(*best.Low, *best.High), best.Baseline, best.Data)
	if *best.Verdict == metrics.Inconclusive && best.Detectable != nil {
		text += fmt.Sprintf(", where it would take %.1f to tell", *best.Detectable)
	}
	if hurting := len(slices.DeleteFunc(compared, func(s System) bool { return *s.Verdict != metrics.Hurts || s.Name == best.Name })); hurting > 0 {
		text += fmt.Sprintf("; it hurts in %d other %s", hurting, map[bool]string{true: "system", false: "systems"}[hurting == 1])
	}
	return text + "."
}

// addsRewriter reports whether a system has one and its baseline has none.
func (r *Results) addsRewriter(s System) bool {
	return s.Rewriter != "" && slices.ContainsFunc(r.Systems, func(b System) bool { return b.Name == s.Baseline && b.Rewriter == "" })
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
