package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"reask/internal/metrics"
	"reask/schemas"
)

// Headline is the verdict, followed by the age of any stored replies that it rests on.
func (r *Report) Headline() string {
	if r.StoredSince == nil {
		return r.verdict()
	}
	return r.verdict() + " " + r.age()
}

func (r *Report) age() string {
	return fmt.Sprintf("These scores rest on stored replies, the oldest from %s (%s): --refresh asks again.",
		r.StoredSince.UTC().Format("2006-01-02 15:04 UTC"), humanize.Time(*r.StoredSince))
}

// verdict is about one system: the best of those that try a rewriter, or else of all.
// It claims nothing of rewriting as such, which one rewriter cannot show.
func (r *Report) verdict() string {
	var judged, rewriting []schemas.SystemResult
	for _, s := range r.Systems {
		if s.Verdict == nil {
			continue
		}
		judged = append(judged, s)
		if r.addsRewriter(s) {
			rewriting = append(rewriting, s)
		}
	}
	if len(rewriting) > 0 {
		judged = rewriting
	}
	if len(judged) == 0 {
		return r.withoutComparison()
	}
	best := slices.MaxFunc(judged, func(a, b schemas.SystemResult) int {
		order := []string{
			schemas.Unusable, schemas.Unjudged, schemas.Hurts, schemas.Equivalent, schemas.Inconclusive, schemas.Helps,
		}
		byVerdict := cmp.Compare(slices.Index(order, *a.Verdict), slices.Index(order, *b.Verdict))
		if byVerdict != 0 || a.Delta == nil || b.Delta == nil {
			return byVerdict
		}
		return cmp.Compare(*a.Delta, *b.Delta)
	})

	text := r.finding(best) + againstRule(best, judged)
	for _, other := range judged {
		if other.Name != best.Name && *other.Verdict == schemas.Hurts {
			text += fmt.Sprintf(" The system %s hurts.", other.Name)
		} else if other.Name != best.Name && *other.Verdict == schemas.Unusable {
			text += fmt.Sprintf(" The system %s is unusable.", other.Name)
		}
	}
	return text
}

// againstRule says whether a model beats the best free rule too. That is the system of the headline,
// or if that is a rule, the model that comes nearest to it.
func againstRule(best schemas.SystemResult, systems []schemas.SystemResult) string {
	model := best
	for _, s := range systems {
		rival := best.Rule && s.AgainstRule != nil && s.AgainstRule.System == best.Name
		if rival && (model.Rule || s.Score > model.Score) {
			model = s
		}
	}
	against := model.AgainstRule
	if against == nil {
		return ""
	}
	outcome := "does not clearly beat"
	switch against.Verdict {
	case schemas.Helps:
		outcome = "beats"
	case schemas.Hurts:
		outcome = "loses to"
	}
	return fmt.Sprintf(" The rewriter %s %s the best free rule, %s: %s.",
		model.Rewriter, outcome, against.System, difference(&against.Difference))
}

// finding is the verdict on one system.
func (r *Report) finding(s schemas.SystemResult) string {
	switch *s.Verdict {
	case schemas.Unusable:
		return r.whyUnusable(s)
	case schemas.Unjudged:
		return whyUnjudged(s)
	}
	subject := "The system " + s.Name
	scores := fmt.Sprintf("%s scores %s %s %s against %s on %s",
		s.Name, change(*s.Delta), Label(s.Metric), Interval(*s.Low, *s.High), s.Baseline, s.Data)
	if r.addsRewriter(s) {
		subject = "The rewriter " + s.Rewriter
		if s.Rule {
			subject = "The rule " + s.Rewriter
		}
		if s.Changed == 0 {
			return fmt.Sprintf("%s changed none of the %d questions of %s, "+
				"so this run says nothing about rewriting them.", subject, s.Questions, s.Data)
		}
		scores = fmt.Sprintf("it changed %d of %d questions, and %s", s.Changed, s.Questions, scores)
	}

	highest := max(s.Score, r.BaselineOf(s).Score)
	if s.Abstention != nil && !metrics.Beats(highest, s.AbstainingF1) {
		return fmt.Sprintf("%s cannot be judged with the reader %s, which scores at most %.1f F1 "+
			"where always abstaining scores %.1f: %s.", subject, s.Reader, highest, s.AbstainingF1, scores)
	}
	switch *s.Verdict {
	case schemas.Helps, schemas.Hurts:
		return fmt.Sprintf("%s %s: %s.", subject, *s.Verdict, scores)
	case schemas.Equivalent:
		return fmt.Sprintf("%s makes no difference here: %s.", subject, scores)
	}
	text := fmt.Sprintf("%s has no clear effect: %s.", subject, scores)
	if s.Detectable != nil {
		text += fmt.Sprintf(" This much data detects only differences of %.1f or more.", *s.Detectable)
	}
	return text
}

func (r *Report) whyUnusable(s schemas.SystemResult) string {
	if s.Fallbacks.Unusable() {
		return fmt.Sprintf("The rewriter %s is unusable: it %s, so the score of %s says nothing about rewriting.",
			s.Rewriter, s.Phrase("questions"), s.Name)
	}
	if !s.Unusable() {
		s = r.BaselineOf(s)
	}
	if s.Metric == schemas.LabelledNDCGMetric {
		return fmt.Sprintf("The system %s is unusable: on %d of %d turns it has results that the sheet lacks. "+
			"Add them with reask label.", s.Name, s.Failed, s.Failed+s.Counted)
	}
	return fmt.Sprintf("The system %s is unusable: its reader or judge gave no usable reply on %d of %d turns, "+
		"so nothing can be compared with it.", s.Name, s.Failed, s.Failed+s.Counted)
}

// whyUnjudged names no system, so that no winner can be read into it.
func whyUnjudged(s schemas.SystemResult) string {
	if s.Unjudged == schemas.DerivedByWords {
		return fmt.Sprintf("The retrievers are unjudged on %s: its judgements were derived by a search for words, "+
			"so they favour such a search. For a verdict, add a judge, or qrels that say which passages are relevant.",
			s.Data)
	}
	if s.Unjudged == schemas.UniformGrades {
		return fmt.Sprintf("The systems are unjudged on %s: the judge found every passage relevant, or none. "+
			"Check that the search returns the passages' texts, or use a stronger judge.", s.Data)
	}
	remedy := "give answers that people wrote or checked"
	if s.Metrics != nil {
		remedy = "add a judge, or qrels that say which passages are relevant"
	}
	return fmt.Sprintf("The systems are unjudged on %s: its only labels are an assistant's own answers, which favour "+
		"whatever query that assistant sent. The scores are agreement with the log. For a verdict, %s. "+
		"If people wrote these answers, set answers: people.", s.Data, remedy)
}

// BaselineOf is the zero SystemResult for a system that has no baseline.
func (r *Report) BaselineOf(s schemas.SystemResult) schemas.SystemResult { return r.System(s.Baseline) }

// System returns the system of a name, or the zero SystemResult.
func (r *Report) System(name string) schemas.SystemResult {
	for _, s := range r.Systems {
		if s.Name == name {
			return s
		}
	}
	return schemas.SystemResult{}
}

// addsRewriter reports whether a rewriter is all that a system adds to its baseline. With
// another reader or more passages too, a difference could not be put down to it.
func (r *Report) addsRewriter(s schemas.SystemResult) bool {
	b := r.BaselineOf(s)
	return s.Rewriter != "" && b.Rewriter == "" && s.Alike(b)
}

func (r *Report) withoutComparison() string {
	var worst schemas.Perturbation
	var of, label string
	for _, entry := range r.Robustness {
		for _, p := range entry.Perturbations {
			if of == "" || p.Delta < worst.Delta {
				worst, of, label = p, entry.Name, Label(entry.Metric)
			}
		}
	}
	switch {
	case of != "" && worst.Delta < 0:
		return fmt.Sprintf("The costliest perturbation is %s, which takes %.1f %s from %s %s.",
			worst.Name, -worst.Delta, label, of, Interval(worst.Low, worst.High))
	case of != "":
		return "No perturbation lowered " + label + "."
	case len(r.Systems) > 0:
		s := r.Systems[0]
		return fmt.Sprintf("%s scores %.1f %s on %s, and has no system to be compared with.",
			s.Name, s.Score, Label(s.Metric), s.Data)
	}
	return "No systems were compared."
}
