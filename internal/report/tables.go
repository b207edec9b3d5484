package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func score(x float64) string { return fmt.Sprintf("%.1f", x) }

func optional(x *float64) string {
	if x == nil {
		return ""
	}
	return score(*x)
}

func change(x float64) string { return fmt.Sprintf("%+.1f", x) }

// Interval spells the 95% interval of a difference.
func Interval(low, high float64) string { return "[" + change(low) + ", " + change(high) + "]" }

// SystemTable compares the systems.
func (r *Results) SystemTable() Table {
	t := newTable("system", "data", "#F1", "#seed SD", "#EM", "#HEQ-Q", "#HEQ-D", "#copied %", "#F1 change", "#95% interval", "#detectable", "verdict", "against")
	for _, s := range r.Systems {
		data := s.Data
		if s.Split == "validation" {
			data += " validation"
		}
		var copied, delta, interval, verdict, against string
		if s.Rewriter != "" {
			copied = score(s.CopyRate)
		}
		if s.Verdict != nil {
			delta, interval, verdict, against = change(*s.Delta), Interval(*s.Low, *s.High), *s.Verdict, s.Baseline
		}
		t.add(s.Name, data, score(s.F1), optional(s.Spread), score(s.EM), optional(s.HEQQ), optional(s.HEQD), copied,
			delta, interval, optional(s.Detectable), verdict, against)
	}
	return t.withoutEmpty()
}

// DomainTable has F1 by CoQA's sources.
func (r *Results) DomainTable() Table {
	domains := map[string]bool{}
	for _, s := range r.Systems {
		for name := range s.Domains {
			domains[name] = true
		}
	}
	t, names := newTable("system"), slices.Sorted(maps.Keys(domains))
	for _, name := range names {
		t.Columns = append(t.Columns, Column{name, true})
	}
	for _, s := range r.Systems {
		cells := []string{s.Name}
		for _, name := range names {
			domain, has := s.Domains[name]
			cells = append(cells, map[bool]string{true: score(domain.F1)}[has])
		}
		if len(s.Domains) > 0 {
			t.add(cells...)
		}
	}
	return t
}

// RewriterTable scores the supervised rewriters.
func (r *Results) RewriterTable() Table {
	t := newTable("rewriter", "data", "#questions", "#BLEU", "#BLEU of copying", "#ROUGE-1 recall", "#ROUGE-L", "#copied %")
	for _, w := range r.Rewriters {
		t.add(w.Name, w.Data+" "+w.Split, fmt.Sprint(w.Questions), score(w.BLEU), score(w.Copying.BLEU),
			score(w.ROUGE1Recall), score(w.ROUGEL), score(w.CopyRate))
	}
	return t
}

// ModelTable says where the trained models are.
func (r *Results) ModelTable() Table {
	t := newTable("model", "role", "folder")
	for _, m := range r.Models {
		t.add(m.Name, m.Role, m.Path)
	}
	return t
}

// StageTable says how long each stage took.
func (r *Results) StageTable() Table {
	t := newTable("stage", "#time", "ran on", "cached", "key")
	for _, s := range r.Stages {
		cached := ""
		if s.Cached {
			cached = "yes"
		}
		t.add(s.Name, duration(s.Seconds), s.Backend, cached, s.Key)
	}
	return t.withoutEmpty()
}

// PlanTable shows the graph, and what a run would do.
func PlanTable(stages []Stage) Table {
	t := newTable("stage", "after", "state")
	for _, s := range stages {
		state := "cached"
		if !s.Cached {
			state = "to run: " + s.Reason
		}
		t.add(s.Name, strings.Join(s.After, ", "), state)
	}
	return t
}

// String gives the closing tables, a few rewrites of the last system that changed any, and the verdict.
func (r *Results) String() string {
	var sections []string
	for _, t := range []Table{r.SystemTable(), r.PublishedTable(), r.SeedTable(), r.RewriterTable(), r.SweepTable(), r.CorrelationTable(), r.RobustnessTable()} {
		if len(t.Rows) > 0 {
			sections = append(sections, t.String())
		}
	}
	for _, h := range r.Headroom {
		sections = append(sections, h.Table().String()+Printable(h.Finding())+"\n")
	}
	if len(r.Systems) == 0 { // beside systems they are an aside, for the page
		for _, s := range r.Swings {
			sections = append(sections, "The largest swings among the "+s.Among+":\n"+s.Table().String())
		}
	}
	if len(sections) == 0 {
		sections = append(sections, r.StageTable().String())
	}
	for _, s := range slices.Backward(r.Systems) {
		if len(s.Examples) > 0 {
			t := newTable("question", "as "+s.Rewriter+" rewrites it")
			for _, e := range s.Examples {
				t.add(e.Question, e.Rewrite)
			}
			sections = append(sections, t.String())
			break
		}
	}
	if r.Precision != "" {
		sections = append(sections, "computed in "+r.Precision+"\n")
	}
	if len(r.Systems)+len(r.Robustness) > 0 {
		sections = append(sections, Printable(r.Headline())+"\n")
	}
	if r.Gate != nil {
		sections = append(sections, r.Gate.String())
	}
	return strings.Join(sections, "\n")
}
