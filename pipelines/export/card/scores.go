package card

import (
	"fmt"
	"slices"
	"strings"

	"reask/internal/report"
	"reask/schemas"
)

// scores returns, as Markdown, every system of each test that a rewriter took part in.
func scores(results schemas.Results, name string) string {
	entry, _, _ := strings.Cut(name, "/seed-") // the results have one row for all seeds
	var tests []test
	for _, s := range results.Systems {
		if !strings.EqualFold(s.Rewriter, entry) {
			continue
		}
		place := slices.IndexFunc(tests, func(t test) bool { return t.is(s.Data, s.Split) })
		if place < 0 {
			place, tests = len(tests), append(tests, test{data: s.Data, split: s.Split})
		}
		tests[place].own = append(tests[place].own, s.Name)
	}
	if len(tests) == 0 {
		return "No system of the run used it, so it was compared with none.\n"
	}
	var sections []string
	for _, t := range tests {
		sections = append(sections, t.markdown(results))
	}
	return strings.Join(sections, "\n")
}

// test is a part of a data set on which systems were compared.
type test struct {
	data, split string
	own         []string // the names of the systems that have the card's rewriter
}

func (t test) is(data, split string) bool { return data == t.data && split == t.split }

// within returns what the results say of this test alone.
func (t test) within(all schemas.Results) *report.Report {
	own := &schemas.Results{Seeds: all.Seeds}
	own.Systems = slices.DeleteFunc(slices.Clone(all.Systems),
		func(s schemas.SystemResult) bool { return !t.is(s.Data, s.Split) })
	own.Gradings = slices.DeleteFunc(slices.Clone(all.Gradings),
		func(g schemas.Grading) bool { return !t.is(g.Data, g.Split) })
	own.Recommendations = slices.DeleteFunc(slices.Clone(all.Recommendations),
		func(r schemas.Recommendation) bool { return !t.is(r.Data, r.Split) })
	return report.Of(own)
}

func (t test) markdown(all schemas.Results) string {
	r := t.within(all)
	first := r.System(t.own[0])
	intro := fmt.Sprintf("These are all the systems that were tested on the %s part of %s, which has %d questions. "+
		"This rewriter is in: %s.", t.split, t.data, first.Questions, strings.Join(t.own, ", "))
	reading := "Intervals come from a paired bootstrap over dialogues."
	if first.Baseline != "" {
		reading = fmt.Sprintf("The baseline of %s is %s. %s", first.Name, first.Baseline, reading)
	}
	if len(r.Seeds) > 1 {
		reading += fmt.Sprintf(" Scores are means over %d training seeds.", len(r.Seeds))
	}
	table, bill := r.OverviewTable(), billOf(r, all)
	if all.Recommendations == nil { // earlier releases stored no bill, whose zeros would read as a measurement
		table, bill = r.SystemTable(), "The release that made this run stored no time or cost for each system."
	}
	paragraphs := slices.Concat([]string{reading + " " + bill, labelsOf(r)}, r.FallbackSentences())
	for _, advice := range r.Recommendations {
		paragraphs = append(paragraphs, "The run advised: "+advice.Text)
	}
	text := report.Literal(intro) + "\n\n" + table.Markdown()
	for _, paragraph := range paragraphs {
		text += "\n" + report.Literal(paragraph) + "\n"
	}
	return text
}

// billOf says how to read the columns of time and cost.
func billOf(r *report.Report, all schemas.Results) string {
	text := "Seconds are those of the whole system for 1,000 questions."
	switch {
	case slices.ContainsFunc(r.Systems, func(s schemas.SystemResult) bool { return s.CostPer1000 == nil }):
		text += " A question mark is the cost of a service that has no price or counts no tokens."
	case !slices.ContainsFunc(r.Systems, func(s schemas.SystemResult) bool { return *s.CostPer1000 > 0 }):
		text += " No system had a cost in money."
	}
	for _, s := range r.Systems {
		if s.Rewriter != "" && all.Specs[s.Rewriter] == nil {
			text += fmt.Sprintf(" The time and cost of %s leave out the making of its rewrites.", s.Name)
		}
	}
	return text
}

// labelSources says, for each metric, what it compares an output with.
var labelSources = map[string]string{
	schemas.NDCGMetric:         "The labels are the relevance judgements (qrels) that came with the data.",
	schemas.DerivedNDCGMetric:  "reask derived the labels from the answers. Nobody has checked them.",
	schemas.JudgedNDCGMetric:   "The labels are model-labelled grades of the passages that the systems found.",
	schemas.LabelledNDCGMetric: "The labels are grades from a sheet of the passages that the systems found.",
	schemas.F1Metric:           "The labels are the reference answers that came with the data.",
	schemas.AccuracyMetric:     "The labels are the classes that came with the data.",
	schemas.JudgedMetric:       "A model judged each answer against the reference answers that came with the data.",
}

// labelsOf says where the labels of a test came from, and whom they favour.
func labelsOf(r *report.Report) string {
	var sentences []string
	add := func(sentence string) {
		if !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	for _, s := range r.Systems {
		source, known := labelSources[s.Metric]
		if !known {
			source = fmt.Sprintf("The metric %s is the experiment's own, and reask does not know its labels.", s.Metric)
		}
		add(source)
	}
	for _, grading := range r.Gradings {
		model, _, _ := strings.Cut(grading.Judge, " at ") // a card gets published, so it names no address
		add(fmt.Sprintf("The judge was %s.", model))
	}
	sentences = append(sentences, r.GradingSentences()...)
	for _, s := range r.Systems {
		if s.Unjudged == schemas.LoggedAnswers {
			add("An assistant wrote those answers from what its own query found.")
		}
		if s.Unjudged != "" {
			add("The verdict unjudged means that these labels cannot say which of two systems is better.")
		}
	}
	return strings.Join(sentences, " ")
}
