package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"reask/schemas"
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
func fellBack(f schemas.Fallbacks) string {
	if f.Count() == 0 {
		return ""
	}
	return score(f.FallbackRate)
}

func change(x float64) string { return fmt.Sprintf("%+.1f", x) }

// Interval spells the 95% interval of a difference.
func Interval(low, high float64) string { return "[" + change(low) + ", " + change(high) + "]" }

func difference(d *schemas.Difference) string {
	if d == nil {
		return ""
	}
	return change(d.Delta) + " " + Interval(d.Low, d.High)
}

// yes is empty for no.
func yes(holds bool) string {
	if holds {
		return "yes"
	}
	return ""
}

// SystemTable compares the systems.
func (r *Report) SystemTable() Table {
	label := r.Label()
	t := newTable("system", "data", "metric", "#"+label, "#seed SD", "#EM", "#HEQ-Q", "#HEQ-D",
		"#copied %", "#fell back %", "#failed turns",
		"#"+label+" change", "#95% interval", "#detectable", "verdict", "against")
	for _, s := range r.Systems {
		data := s.Data
		if s.Split == "validation" {
			data += " validation"
		}
		var em, heqQ, heqD, copied, delta, interval, verdict, against string
		if s.Metric == schemas.F1Metric {
			em, heqQ, heqD = score(s.EM), optional(s.HEQQ), optional(s.HEQD)
		}
		if s.Rewriter != "" {
			copied = score(s.CopyRate)
		}
		if s.Delta != nil {
			against = s.Baseline
		}
		if showsChange(s) {
			delta, interval = change(*s.Delta), Interval(*s.Low, *s.High)
		}
		if s.Verdict != nil {
			verdict = *s.Verdict
		}
		t.add(s.Name, data, unlessShared(label, s.Metric), score(s.Score), optional(s.Spread), em, heqQ, heqD,
			copied, fellBack(s.Fallbacks), count(s.Failed), delta, interval, optional(s.Detectable), verdict, against)
	}
	return t.withoutEmpty()
}

// showsChange is false for an unjudged system, whose change with its interval would read as a verdict.
func showsChange(s schemas.SystemResult) bool { return s.Delta != nil && s.Unjudged == "" }

// againstRuleWords are no verdicts, so that a system has one verdict in all tables.
var againstRuleWords = map[string]string{
	schemas.Helps: "beats that rule", schemas.Hurts: "loses to that rule",
	schemas.Equivalent: "ties with that rule", schemas.Inconclusive: "is not clearly apart",
}

// SearchTable has the other measures of the systems that rank passages, and how wordy their queries are.
func (r *Report) SearchTable() Table {
	t := newTable("system", "judgements", "#judged turns", "#recall@5", "#recall@10", "#MRR", "#MRR@5",
		"#words", "#repeated %", "#against the best rule", "so it")
	for _, s := range r.Systems {
		if s.Metrics == nil {
			continue
		}
		var judgements, change, verdict string
		if s.Metric == schemas.DerivedNDCGMetric {
			judgements = "derived"
		}
		if s.AgainstRule != nil {
			change, verdict = difference(&s.AgainstRule.Difference), againstRuleWords[s.AgainstRule.Verdict]
		}
		measured := func(name string) string {
			if value, has := s.Metrics[name]; has {
				return score(value)
			}
			return ""
		}
		t.add(s.Name, judgements, fmt.Sprint(s.Counted),
			measured("recall@5"), measured("recall@10"), measured("mrr"), measured("mrr@5"),
			score(s.Words), score(s.Repetition), change, verdict)
	}
	return t.withoutEmpty()
}

// SetupTable says what each system is, and how much of its score comes from abstaining.
func (r *Report) SetupTable() Table {
	t := newTable("system", "retriever", "reader", "rewriter", "data file",
		"#dialogues", "#questions", "#abstains %", "#F1 of always abstaining")
	for _, s := range r.Systems {
		if s.DataFile == "" { // results of a release that did not record it
			continue
		}
		var abstains, floor string
		if s.Abstention != nil {
			abstains, floor = score(s.AbstainRate), score(s.AbstainingF1)
		}
		t.add(s.Name, model(s.RetrieverFrom, false),
			model(s.ReaderFrom, s.ReaderTrained), model(s.RewriterFrom, s.RewriterTrained),
			filepath.Base(s.DataFile), fmt.Sprint(s.Dialogues), fmt.Sprint(s.Questions), abstains, floor)
	}
	return t.withoutEmpty()
}

// model shortens a folder to its name, and a commit of the hub to its beginning.
func model(from string, trained bool) string {
	const commitShown = 7
	if name, _, remote := strings.Cut(from, " at http"); remote {
		from = name + " (endpoint)"
	} else if filepath.IsAbs(from) || strings.Contains(from, "://") {
		from = filepath.Base(from)
	} else if at := strings.IndexByte(from, '@'); at >= 0 {
		from = from[:min(len(from), at+1+commitShown)]
	}
	if trained {
		return "trained from " + from
	}
	return from
}

// FallbackSentences returns a sentence for each system or rewriter that fell back.
func (r *Report) FallbackSentences() (sentences []string) {
	add := func(where, rewriter string, fallbacks schemas.Fallbacks, things string) {
		if fallbacks.Count() > 0 {
			sentences = append(sentences, fmt.Sprintf("%s, %s %s.", where, rewriter, fallbacks.Phrase(things)))
		}
	}
	for _, s := range r.Systems {
		add("In "+s.Name, s.Rewriter, s.Fallbacks, "questions")
	}
	for _, w := range r.Rewriters {
		add("On "+w.Data+" "+w.Split, w.Name, w.Fallbacks, "questions")
	}
	for _, h := range r.Headroom {
		add("In the headroom "+h.Name, h.Rewriter, h.Fallbacks, "samples")
	}
	return sentences
}

// RewriterTable scores the supervised rewriters.
func (r *Report) RewriterTable() Table {
	t := newTable("rewriter", "data", "#questions", "#BLEU", "#BLEU of copying",
		"#ROUGE-1 recall", "#ROUGE-L", "#copied %", "#fell back %")
	for _, w := range r.Rewriters {
		t.add(w.Name, w.Data+" "+w.Split, fmt.Sprint(w.Questions), score(w.BLEU), score(w.Copying.BLEU),
			score(w.ROUGE1Recall), score(w.ROUGEL), score(w.CopyRate), fellBack(w.Fallbacks))
	}
	return t.withoutEmpty()
}

// ModelTable says where the trained models are.
func (r *Report) ModelTable() Table {
	t := newTable("model", "role", "#fell back in training %", "folder")
	for _, m := range r.Models {
		t.add(m.Name, m.Role, optional(m.FallbackRate), m.Path)
	}
	return t.withoutEmpty()
}

// StageTable says how long each stage took.
func (r *Report) StageTable() Table {
	t := newTable("stage", "#time", "ran on", "cached", "key")
	for _, s := range r.Stages {
		t.add(s.Name, duration(s.Seconds), s.Backend, yes(s.Cached), s.Key)
	}
	return t.withoutEmpty()
}

// PlanTable shows the graph, and what a run would do.
func PlanTable(stages []schemas.PlannedStage) Table {
	t := newTable("stage", "after", "state", "#requests")
	for _, s := range stages {
		state := "cached"
		if !s.Cached {
			state = "to run: " + s.Reason
		}
		after := strings.Join(s.After, ", ")
		if len(s.After) > 3 { // which would widen every row
			after = fmt.Sprintf("%s, %s and %d more", s.After[0], s.After[1], len(s.After)-2)
		}
		t.add(s.Name, after, state, count(s.Requests))
	}
	return t.withoutEmpty()
}

// String gives the details of a run: its advice, all its main tables, a few rewrites, and the verdict.
func (r *Report) String() string {
	var sections []string
	for _, advice := range r.AllAdvice() {
		sections = append(sections, advice.screen())
	}
	for _, t := range []Table{
		r.SystemTable(), r.SearchTable(), r.RoutingTable(), r.SetupTable(), r.PublishedTable(),
		r.SeedTable(), r.RewriterTable(), r.SweepTable(), r.RobustnessTable(),
	} {
		if len(t.Rows) > 0 {
			sections = append(sections, t.String())
		}
	}
	if len(r.Systems) > 0 {
		sections = append(sections, r.termLines(" ", Printable))
	}
	if r.CostsMatter() {
		sections = append(sections, r.CostTable().String())
	}
	for _, h := range r.Headroom {
		sections = append(sections, headroomTable(h).String()+Printable(headroomFinding(h))+"\n")
	}
	if len(r.Systems) == 0 { // beside systems they are an aside, for the page
		for _, s := range r.Swings {
			sections = append(sections, "The largest swings among the "+s.Among+":\n"+swingTable(s).String())
		}
	}
	if len(sections) == 0 {
		sections = append(sections, r.StageTable().String())
	}
	for _, s := range slices.Backward(r.Systems) {
		if len(s.Examples) > 0 && !s.Rule { // what a rule pastes is plain, and can fill the screen
			t := newTable("question", "as "+s.Rewriter+" rewrites it")
			for _, e := range s.Examples {
				t.add(e.Question, e.Rewrite)
			}
			sections = append(sections, t.String())
			break
		}
	}
	for _, sentence := range slices.Concat(r.GradingSentences(), r.FallbackSentences()) {
		sections = append(sections, Printable(sentence)+"\n")
	}
	if r.Precision != "" {
		sections = append(sections, "computed in "+r.Precision+"\n")
	}
	if len(r.Systems)+len(r.Robustness) > 0 {
		sections = append(sections, Printable(r.Headline())+"\n")
	}
	if r.Gate != nil {
		sections = append(sections, Gate{r.Gate}.String())
	}
	if len(r.Required) > 0 {
		sections = append(sections, r.RequireTable().String()+Printable(r.RequireSentence())+"\n")
	}
	return strings.Join(sections, "\n")
}
