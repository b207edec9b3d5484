package report

import (
	"fmt"
	"slices"
	"strings"

	"reask/schemas"
)

// Caveats lists what weakens a recommendation, the weightiest first.
func (r *Report) Caveats(of schemas.Recommendation) []string {
	caveats := []string{}
	if r.StoredSince != nil {
		caveats = append(caveats, r.age())
	}
	for _, name := range of.Among {
		caveats = append(caveats, r.weaknesses(r.System(name), of)...)
	}
	caveats = append(caveats, r.labels(of)...)

	behind := r.stagesBehind(r.System(of.Baseline), r.Featured(of))
	for _, warning := range r.Warnings {
		if stage, _, _ := strings.Cut(warning, ": "); behind[stage] {
			caveats = append(caveats, warning)
		}
	}
	for _, note := range r.Notes {
		if !r.isAboutOthers(note, of) {
			caveats = append(caveats, note)
		}
	}
	return caveats
}

// isAboutOthers says whether a note is about another data set, or about a rewriter that only other choices test.
// A note begins with its key in the experiment file.
func (r *Report) isAboutOthers(note string, of schemas.Recommendation) bool {
	if strings.HasPrefix(note, "data.") {
		return !strings.HasPrefix(note, "data."+of.Data+".")
	}
	testedElsewhere := false
	for _, s := range r.Systems {
		if strings.HasPrefix(note, "rewriters."+s.Rewriter+": ") {
			if slices.Contains(of.Among, s.Name) {
				return false
			}
			testedElsewhere = true
		}
	}
	return testedElsewhere
}

// weaknesses says why a system's score may be too low, or why it took no part in the choice.
func (r *Report) weaknesses(s schemas.SystemResult, of schemas.Recommendation) (sentences []string) {
	explained := of.Action == schemas.NoAction && s.Name == r.Featured(of).Name
	switch {
	case explained:
		return nil
	case s.Unusable():
		return []string{r.whyUnusable(s)}
	case s.Unjudged != "" && of.Action != schemas.NoAction:
		return []string{fmt.Sprintf("The labels cannot judge %s, so it took no part in the choice.", s.Name)}
	}
	if s.Count() > 0 {
		sentences = append(sentences, fmt.Sprintf("In %s, %s %s.", s.Name, s.Rewriter, s.Phrase("questions")))
	}
	if s.Failed > 0 {
		sentences = append(sentences, fmt.Sprintf("%s has no score on %d turns that failed.", s.Name, s.Failed))
	}
	return sentences
}

// labels says where the labels came from, unless people gave them.
func (r *Report) labels(of schemas.Recommendation) []string {
	if of.Metric == schemas.DerivedNDCGMetric && of.Action != schemas.NoAction {
		return []string{"The judgements were derived from the answers, and nobody has checked them."}
	}
	place := slices.IndexFunc(r.Gradings, func(g schemas.Grading) bool {
		return g.Data == of.Data && g.Split == of.Split
	})
	switch {
	case place < 0 || of.Metric != schemas.JudgedNDCGMetric:
		return nil
	case r.Gradings[place].Agreement == nil:
		return []string{"A model gave the grades, and nobody has checked them: reask label writes a sheet for that."}
	}
	return []string{"A model gave the grades." + agreement(r.Gradings[place].Agreement)}
}

// stagesBehind has the names of the stages that some systems' scores were made from.
func (r *Report) stagesBehind(systems ...schemas.SystemResult) map[string]bool {
	behind := map[string]bool{}
	for _, stage := range slices.Backward(r.Stages) { // children come after their parents
		scores := func(s schemas.SystemResult) bool { return strings.HasPrefix(s.Scores, stage.Path) }
		if behind[stage.Name] || slices.ContainsFunc(systems, scores) {
			behind[stage.Name] = true
			for _, parent := range stage.After {
				behind[parent] = true
			}
		}
	}
	return behind
}

// OtherWarnings lists the fallbacks and warnings that stand beside no recommendation.
func (r *Report) OtherWarnings() []string {
	return slices.DeleteFunc(slices.Concat(r.FallbackSentences(), r.Warnings), func(warning string) bool {
		return slices.ContainsFunc(r.Recommendations, func(of schemas.Recommendation) bool {
			return slices.Contains(of.Caveats, warning)
		})
	})
}
