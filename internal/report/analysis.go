package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/schemas"
)

// PublishedTable shows each measured figure with the published one in brackets.
func (r *Report) PublishedTable() Table {
	systems := slices.DeleteFunc(r.answering(), func(s schemas.SystemResult) bool { return s.Published == nil })
	domains := map[string]float64{}
	for _, s := range systems {
		maps.Copy(domains, s.Published.Domains)
	}
	names := slices.Sorted(maps.Keys(domains))
	t := newTable("measured (published)", "#F1", "#EM", "#HEQ-Q", "#HEQ-D")
	t.addNumberColumns(names...)
	beside := func(measured *float64, published float64) string {
		if published == 0 {
			return ""
		}
		return strings.TrimSpace(fmt.Sprintf("%s (%v)", optional(measured), published))
	}
	for _, s := range systems {
		p := s.Published
		cells := []string{s.Name, beside(&s.F1, p.F1), beside(&s.EM, p.EM)}
		cells = append(cells, beside(s.HEQQ, p.HEQQ), beside(s.HEQD, p.HEQD))
		for _, name := range names {
			cells = append(cells, beside(domainScore(s, name), p.Domains[name]))
		}
		t.add(cells...)
	}
	return t.withoutEmpty()
}

// answering gives the systems whose answers were scored.
func (r *Report) answering() []schemas.SystemResult {
	other := func(s schemas.SystemResult) bool { return s.AnswerScores == nil }
	return slices.DeleteFunc(slices.Clone(r.Systems), other)
}

func domainScore(s schemas.SystemResult, name string) *float64 {
	domain, found := s.Domains[name]
	if !found {
		return nil
	}
	return &domain.F1
}

// DomainTable has F1 by CoQA's sources.
func (r *Report) DomainTable() Table {
	systems := slices.DeleteFunc(r.answering(), func(s schemas.SystemResult) bool { return len(s.Domains) == 0 })
	domains := map[string]schemas.Domain{}
	for _, s := range systems {
		maps.Copy(domains, s.Domains)
	}
	names := slices.Sorted(maps.Keys(domains))
	t := newTable("system")
	t.addNumberColumns(names...)
	for _, s := range systems {
		cells := []string{s.Name}
		for _, name := range names {
			cells = append(cells, optional(domainScore(s, name)))
		}
		t.add(cells...)
	}
	return t
}

// SeedTable shows the score of each training seed, and its change from the baseline's with that seed.
func (r *Report) SeedTable() Table {
	t := newTable(r.Label() + " (change)")
	for _, s := range r.Systems {
		cells := []string{s.Name}
		for i, seed := range s.Seeds {
			if i+1 == len(t.Columns) {
				t.addNumberColumns(fmt.Sprint("seed ", seed.Seed))
			}
			cell := score(seed.Score)
			if seed.Delta != nil {
				cell += " (" + change(*seed.Delta) + ")"
			}
			cells = append(cells, cell)
		}
		if len(s.Seeds) > 0 {
			t.add(cells...)
		}
	}
	return t
}

// SliceTable shows where a difference comes from.
func SliceTable(metric string, all []schemas.Slice) Table {
	label := Label(metric)
	t := newTable("by", "slice", "#questions", "#"+label, "#"+label+" change", "#95% interval")
	for _, s := range all {
		t.add(s.By, s.Name, fmt.Sprint(s.Questions), score(s.Score), change(s.Delta), Interval(s.Low, s.High))
	}
	return t
}

// SweepTable shows what each sweep tried.
func (r *Report) SweepTable() Table {
	t := newTable("sweep", "settings", "#validation score", "chosen")
	for _, sweep := range r.Sweeps {
		for _, v := range sweep.Variants {
			var settings []string
			for _, key := range slices.Sorted(maps.Keys(v.Settings)) {
				settings = append(settings, fmt.Sprintf("%s=%v", key, v.Settings[key]))
			}
			scored := score(v.Score) + " " + Label(sweep.Metric)
			if v.Unusable {
				scored += ", but unusable"
			}
			t.add(sweep.Name, strings.Join(settings, " "), scored, yes(v.Chosen))
		}
	}
	return t
}

func (r *Report) copyingLabel() string {
	return sharedLabel(r.Copying, func(c schemas.Copying) string { return c.Metric })
}

// CopyingTable shows how much each system and checkpoint changes the questions.
func (r *Report) CopyingTable() Table {
	t := newTable("among", "name", "#"+r.copyingLabel(), "#copied %", "#edit distance")
	for _, c := range r.Copying {
		for _, p := range c.Points {
			t.add(c.Of, p.Name, score(p.Score), score(p.CopyRate), score(p.EditDistance))
		}
	}
	return t
}

// CorrelationTable says whether the score rises with copying.
func (r *Report) CorrelationTable() Table {
	const fewestPoints = 10 // below which a correlation is mostly chance
	t := newTable("correlation of "+r.copyingLabel()+" among", "#points", "#with copy rate", "#with edit distance")
	coefficient := func(x *float64) string {
		if x == nil {
			return ""
		}
		return fmt.Sprintf("%+.2f", *x)
	}
	for _, c := range r.Copying {
		if len(c.Points) >= fewestPoints && (c.CopyCorrelation != nil || c.EditCorrelation != nil) {
			t.add(c.Of, fmt.Sprint(len(c.Points)), coefficient(c.CopyCorrelation), coefficient(c.EditCorrelation))
		}
	}
	return t
}

// headroomTable has the score for each number of candidates.
func headroomTable(h schemas.HeadroomResult) Table {
	t := newTable("#best of the question and", "#samples of "+h.Rewriter, "#meaningless edits")
	t.add("0", score(h.Original), score(h.Original))
	for i := range h.Samples {
		t.add(fmt.Sprint(i+1), score(h.Samples[i]), score(h.Edits[i]))
	}
	return t
}

// headroomFinding says how much of the headroom is luck.
func headroomFinding(h schemas.HeadroomResult) string {
	most := len(h.Samples)
	text := fmt.Sprintf("On %d %s questions of %s, the best of %d samples gains %s %.1f %s",
		h.Questions, h.Split, h.Data, most, h.Reader, h.Samples[most-1]-h.Original, Label(h.Metric))
	text += fmt.Sprintf(", and that of as many meaningless edits %.1f", h.Edits[most-1]-h.Original)
	if h.Luck != nil {
		text += fmt.Sprintf(", so luck alone gives %.0f%% of the gain", min(100, *h.Luck))
	}
	return text + fmt.Sprintf(". Beyond luck: %s. The samples all tie for %.0f%% of the questions.",
		difference(&h.Beyond), h.Ties)
}
