// Package report renders the results of a run: as text, Markdown and a page.
package report

import (
	"slices"
	"strings"

	"reask/schemas"
)

// Report is results, with what only their page shows.
type Report struct {
	*schemas.Results
	Training []Chart
	Cases    []Case
	History  []schemas.Outcome // oldest first, and this run's last
}

// Of is the report that results give by themselves.
func Of(results *schemas.Results) *Report { return &Report{Results: results} }

// Label is a metric's name as prose spells it.
func Label(metric string) string {
	if source, measure, has := strings.Cut(metric, " "); has { // as in "derived ndcg@10"
		return source + " " + Label(measure)
	}
	name, depth, _ := strings.Cut(metric, "@")
	switch name {
	case "f1", "bleu", "mrr":
		name = strings.ToUpper(name)
	case "ndcg":
		name = "nDCG"
	}
	return strings.TrimSuffix(name+"@"+depth, "@")
}

// sharedLabel heads a column of scores: it is the label of the rows' metric if they all have the same.
func sharedLabel[Row any](rows []Row, metricOf func(Row) string) string {
	if len(rows) == 0 || slices.ContainsFunc(rows, func(row Row) bool { return metricOf(row) != metricOf(rows[0]) }) {
		return "score"
	}
	return Label(metricOf(rows[0]))
}

// unlessShared names a row's metric where its column's heading does not.
func unlessShared(heading, metric string) string {
	if heading == Label(metric) {
		return ""
	}
	return Label(metric)
}

// Label returns the label of the systems' metric, if they all have the same.
func (r *Report) Label() string {
	return sharedLabel(r.Systems, func(s schemas.SystemResult) string { return s.Metric })
}
