package report

import (
	"slices"
	"strings"

	"reask/schemas"
)

// Term is a word of the tables, with what it means.
type Term struct{ Word, Meaning string }

// terms are in the order in which a reader meets them.
var terms = []Term{
	{"system", "A search or a reader, with the rewriter, if any, that comes before it."},
	{"nDCG@10", "From 0 to 100: how near the relevant passages come to the top of the first ten results."},
	{"derived nDCG@10", "From 0 to 100: how high a search ranks the passage that best matches the logged answer."},
	{"judged nDCG@5", "From 0 to 100: how near the top of five results the passages come that a model found relevant."},
	{
		"labelled nDCG@5",
		"From 0 to 100: how near the top of five results the passages come that people found relevant.",
	},
	{"F1", "From 0 to 100: how far an answer has the words of the right one, and no others."},
	{"judged accuracy", "The percentage of answers that a model, the judge, accepted."},
	{"EM", "Exact match: the percentage of answers that are the right one word for word."},
	{"HEQ-Q", "The percentage of questions that are answered as well as by people. HEQ-D counts whole dialogues."},
	{"copied %", "The questions that came out as they went in, fallbacks aside."},
	{"fell back %", "The rewrites that could not be used, so that the question went on as it was."},
	{"failed turns", "The turns on which a reader or a judge gave no usable reply. They have no score."},
	{"95% interval", "Where the true change from the baseline, which is the system under \"against\", probably lies."},
	{"detectable", "The smallest true change that this much data would find four times in five."},
	{schemas.Inconclusive, "The change could be chance. More dialogues would tell."},
	{schemas.Equivalent, "The whole interval is within the experiment's margin of no change."},
	{schemas.Unusable, "The rewriter fell back on over half of the questions, or over a fifth of the turns failed."},
	{schemas.Unjudged, "The labels favour one side, so the scores cannot say which system is better."},
	{"recall@10", "The percentage of the relevant passages that are among the first ten results."},
	{"MRR", "Mean reciprocal rank: 100 divided by the rank of the first relevant passage."},
	{"repeated %", "The words of a query that it has had before. BM25 counts each time."},
	{"against the best rule", "The change from the best rule, which is a free rewriter that pastes earlier turns."},
	{"abstains %", "The questions to which the reader gave no answer."},
	{"sent %", "The follow-up questions that a router gave to the rewriter. The others stay as they are."},
}

// Terms defines the terms that the main tables of this run use.
func (r *Report) Terms() []Term {
	var used []string
	for _, t := range []Table{r.SystemTable(), r.SearchTable(), r.RoutingTable(), r.SetupTable()} {
		for _, column := range t.Columns {
			if len(t.Rows) > 0 {
				used = append(used, column.Name)
			}
		}
	}
	for _, s := range r.Systems {
		used = append(used, Label(s.Metric))
		if s.Verdict != nil {
			used = append(used, *s.Verdict)
		}
	}
	return slices.DeleteFunc(slices.Clone(terms), func(t Term) bool { return !slices.Contains(used, t.Word) })
}

// termLines returns a line for each term, after a prefix.
func (r *Report) termLines(prefix string, spell func(string) string) string {
	var text strings.Builder
	for _, term := range r.Terms() {
		text.WriteString(prefix + spell(term.Word+" - "+term.Meaning) + "\n")
	}
	return text.String()
}
