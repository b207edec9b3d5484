package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/metrics"
)

// PublishedTable shows each measured figure with the published one in brackets.
func (r *Results) PublishedTable() Table {
	domains := map[string]bool{}
	for _, s := range r.Systems {
		if s.Published != nil {
			for name := range s.Published.Domains {
				domains[name] = true
			}
		}
	}
	names := slices.Sorted(maps.Keys(domains))
	t := newTable("measured (published)", "#F1", "#EM", "#HEQ-Q", "#HEQ-D")
	for _, name := range names {
		t.Columns = append(t.Columns, Column{name, true})
	}
	beside := func(measured *float64, published float64) string {
		if published == 0 {
			return ""
		}
		return strings.TrimSpace(fmt.Sprintf("%s (%v)", optional(measured), published))
	}
	for _, s := range r.Systems {
		p := s.Published
		if p == nil {
			continue
		}
		cells := []string{s.Name, beside(&s.F1, p.F1), beside(&s.EM, p.EM), beside(s.HEQQ, p.HEQQ), beside(s.HEQD, p.HEQD)}
		for _, name := range names {
			var measured *float64
			if domain, found := s.Domains[name]; found {
				measured = &domain.F1
			}
			cells = append(cells, beside(measured, p.Domains[name]))
		}
		t.add(cells...)
	}
	return t.withoutEmpty()
}

// SeedTable shows the F1 of each training seed, and its change from the baseline's with that seed.
func (r *Results) SeedTable() Table {
	t := newTable("F1 (change)")
	for _, s := range r.Systems {
		cells := []string{s.Name}
		for i, seed := range s.Seeds {
			if i+1 == len(t.Columns) {
				t.Columns = append(t.Columns, Column{fmt.Sprint("seed ", seed.Seed), true})
			}
			if cells = append(cells, score(seed.F1)); seed.Delta != nil {
				cells[i+1] += " (" + change(*seed.Delta) + ")"
			}
		}
		if len(s.Seeds) > 0 {
			t.add(cells...)
		}
	}
	return t
}

// SliceTable shows where a difference comes from.
func SliceTable(all []metrics.Slice) Table {
	t := newTable("by", "slice", "#questions", "#F1", "#F1 change", "#95% interval")
	for _, s := range all {
		t.add(s.By, s.Name, fmt.Sprint(s.Questions), score(s.F1), change(s.Delta), Interval(s.Low, s.High))
	}
	return t
}

// SweepTable shows what each sweep tried.
func (r *Results) SweepTable() Table {
	t := newTable("sweep", "settings", "#validation score", "chosen")
	for _, sweep := range r.Sweeps {
		for _, v := range sweep.Variants {
			var settings []string
			for _, key := range slices.Sorted(maps.Keys(v.Settings)) {
				settings = append(settings, fmt.Sprintf("%s=%v", key, v.Settings[key]))
			}
			scored := score(v.Score) + " " + strings.ToUpper(sweep.Metric)
			if v.Unusable {
				scored += ", but unusable"
			}
			t.add(sweep.Name, strings.Join(settings, " "), scored, map[bool]string{true: "yes"}[v.Chosen])
		}
	}
	return t
}

// CopyingTable shows how much each system and checkpoint changes the questions.
func (r *Results) CopyingTable() Table {
	t := newTable("among", "name", "#F1", "#copied %", "#edit distance")
	for _, c := range r.Copying {
		for _, p := range c.Points {
			t.add(c.Of, p.Name, score(p.F1), score(p.CopyRate), score(p.EditDistance))
		}
	}
	return t
}

// CorrelationTable says whether F1 rises with copying.
func (r *Results) CorrelationTable() Table {
	t := newTable("correlation of F1 among", "#points", "#with copy rate", "#with edit distance")
	coefficient := func(x *float64) string {
		if x == nil {
			return ""
		}
		return fmt.Sprintf("%+.2f", *x)
	}
	for _, c := range r.Copying {
		if c.CopyCorrelation != nil || c.EditCorrelation != nil {
			t.add(c.Of, fmt.Sprint(len(c.Points)), coefficient(c.CopyCorrelation), coefficient(c.EditCorrelation))
		}
	}
	return t
}

// Table has F1 for each number of candidates.
func (h Headroom) Table() Table {
	t := newTable("#best of the question and", "#samples of "+h.Rewriter, "#meaningless edits")
	t.add("0", score(h.Original), score(h.Original))
	for i := range h.Samples {
		t.add(fmt.Sprint(i+1), score(h.Samples[i]), score(h.Edits[i]))
	}
	return t
}

// Finding says how much of the headroom is luck.
func (h Headroom) Finding() string {
	most := len(h.Samples)
	text := fmt.Sprintf("On %d %s questions of %s, the best of %d samples gains %s %.1f F1, and that of as many meaningless edits %.1f",
		h.Questions, h.Split, h.Data, most, h.Reader, h.Samples[most-1]-h.Original, h.Edits[most-1]-h.Original)
	if h.Luck != nil {
		text += fmt.Sprintf(", so luck alone gives %.0f%% of the gain", min(100, *h.Luck))
	}
	return text + fmt.Sprintf(". Beyond luck: %s %s. The samples all tie for %.0f%% of the questions.",
		change(h.Beyond.Delta), Interval(h.Beyond.Low, h.Beyond.High), h.Ties)
}
