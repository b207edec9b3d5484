package report

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/metrics"
)

func score(x float64) string { return fmt.Sprintf("%.1f", x) }

func optional(x *float64) string {
	if x == nil {
		return ""
	}
	return score(*x)
}

// count is empty for none.
func count(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

// fellBack is empty where nothing did.
func fellBack(f metrics.Fallbacks) string {
	if f.Count() == 0 {
		return ""
	}
	return score(f.FallbackRate)
}

func change(x float64) string { return fmt.Sprintf("%+.1f", x) }

// Interval spells the 95% interval of a difference.
func Interval(low, high float64) string { return "[" + change(low) + ", " + change(high) + "]" }

// SystemTable compares the systems.
func (r *Results) SystemTable() Table {
	t := newTable("system", "data", "#F1", "#seed SD", "#EM", "#HEQ-Q", "#HEQ-D", "#copied %", "#fell back %",
		"#F1 change", "#95% interval", "#detectable", "verdict", "against")
	for _, s := range r.Systems {
		data := s.Data
		if s.Split == "validation" {
			data += " validation"
		}
		var copied, delta, interval, verdict, against string
		if s.Rewriter != "" {
			copied = score(s.CopyRate)
		}
		if s.Delta != nil {
			delta, interval, against = change(*s.Delta), Interval(*s.Low, *s.High), s.Baseline
		}
		if s.Verdict != nil {
			verdict = *s.Verdict
		}
		t.add(s.Name, data, score(s.F1), optional(s.Spread), score(s.EM), optional(s.HEQQ), optional(s.HEQD), copied, fellBack(s.Fallbacks),
			delta, interval, optional(s.Detectable), verdict, against)
	}
	return t.withoutEmpty()
}

// SetupTable says what each system is, and how much of its score comes from abstaining.
func (r *Results) SetupTable() Table {
	t := newTable("system", "reader", "rewriter", "data file", "#dialogues", "#questions", "#abstains %", "#F1 of always abstaining")
	for _, s := range r.Systems {
		if s.DataFile == "" { // results of a release that did not record it
			continue
		}
		var abstains, floor string
		if s.Abstention != nil {
			abstains, floor = score(s.AbstainRate), score(s.AbstainingF1)
		}
		t.add(s.Name, model(s.ReaderFrom, s.ReaderTrained), model(s.RewriterFrom, s.RewriterTrained), filepath.Base(s.DataFile),
			fmt.Sprint(s.Dialogues), fmt.Sprint(s.Questions), abstains, floor)
	}
	return t.withoutEmpty()
}

// model shortens a folder to its name, and a commit of the hub to its beginning.
func model(from string, trained bool) string {
	const commitShown = 7
	if filepath.IsAbs(from) || strings.Contains(from, "://") {
		from = filepath.Base(from)
	} else if at := strings.IndexByte(from, '@'); at >= 0 {
		from = from[:min(len(from), at+1+commitShown)]
	}
	if trained {
		return "trained from " + from
	}
	return from
}

// FallbackSentences has one for each system or rewriter that fell back.
func (r *Results) FallbackSentences() (sentences []string) {
	for _, s := range r.Systems {
		if s.Count() > 0 {
			sentences = append(sentences, fmt.Sprintf("In %s, %s %s.", s.Name, s.Rewriter, s.Phrase("questions")))
		}
	}
	for _, w := range r.Rewriters {
		if w.Count() > 0 {
			sentences = append(sentences, fmt.Sprintf("On %s %s, %s %s.", w.Data, w.Split, w.Name, w.Phrase("questions")))
		}
	}
	for _, h := range r.Headroom {
		if h.Count() > 0 {
			sentences = append(sentences, fmt.Sprintf("In the headroom %s, %s %s.", h.Name, h.Rewriter, h.Phrase("samples")))
		}
	}
	return sentences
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
	t := newTable("rewriter", "data", "#questions", "#BLEU", "#BLEU of copying", "#ROUGE-1 recall", "#ROUGE-L", "#copied %", "#fell back %")
	for _, w := range r.Rewriters {
		t.add(w.Name, w.Data+" "+w.Split, fmt.Sprint(w.Questions), score(w.BLEU), score(w.Copying.BLEU),
			score(w.ROUGE1Recall), score(w.ROUGEL), score(w.CopyRate), fellBack(w.Fallbacks))
	}
	return t.withoutEmpty()
}

// ModelTable says where the trained models are.
func (r *Results) ModelTable() Table {
	t := newTable("model", "role", "#fell back in training %", "folder")
	for _, m := range r.Models {
		t.add(m.Name, m.Role, optional(m.FallbackRate), m.Path)
	}
	return t.withoutEmpty()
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
	for _, t := range []Table{
		r.SystemTable(), r.SetupTable(), r.PublishedTable(),
		r.SeedTable(), r.RewriterTable(), r.SweepTable(), r.CorrelationTable(), r.RobustnessTable(),
	} {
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
	for _, sentence := range r.FallbackSentences() {
		sections = append(sections, Printable(sentence)+"\n")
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
