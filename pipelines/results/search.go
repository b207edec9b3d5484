package results

import (
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/models/retriever"
	"reask/schemas"
	"reask/transforms/stage"
)

// meanMetrics averages a retriever's metrics over the seeds.
func (s scored) meanMetrics() map[string]float64 {
	means := map[string]float64{}
	for _, summary := range s.summaries {
		for name, score := range summary.Metrics {
			means[name] += score / float64(len(s.summaries))
		}
	}
	return means
}

// addPassages gives the cases of a search the text of the relevant passage that moved, if a corpus has it.
func (g gatherer) addPassages(cases []report.Case, corpus stage.Ref) error {
	ids := map[string]bool{}
	for _, c := range cases {
		if c.IsSearch() {
			ids[c.Shown()] = true
		}
	}
	if len(ids) == 0 || corpus.Key() == "" {
		return nil
	}
	all := artifact.Stream[schemas.Passage](g.root, corpus.Key(), schemas.PassagesFolder)
	passages, err := retriever.LookUp(all, ids)
	for i, c := range cases {
		passage := passages[c.Shown()]
		cases[i].Turn.Passage = strings.TrimPrefix(passage.Title+": "+passage.Text, ": ")
	}
	return err
}
