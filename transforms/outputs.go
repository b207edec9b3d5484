package transforms

import (
	"cmp"
	"fmt"
	"io"
	"maps"

	"reask/internal/joins"
	"reask/internal/ranking"
	"reask/internal/store"
	"reask/models"
	"reask/schemas"
	"reask/transforms/stage"
)

// summarise has a metric say more of the turns that did not fail, which an official scorer would count as wrong.
func summarise(
	metric models.MetricSpec, turns []schemas.Turn, predictions []schemas.Prediction, failed func(turn int) bool,
	summary *schemas.Summary,
) {
	summariser, saysMore := metric.(models.Summariser)
	if !saysMore {
		return
	}
	kept := make([]schemas.Turn, 0, len(turns))
	replied := make([]schemas.Prediction, 0, len(turns))
	for i := range turns {
		if !failed(i) {
			kept = append(kept, turns[i])
			replied = append(replied, predictions[i])
		}
	}
	summariser.Summarise(kept, replied, summary)
}

// answers is the outputs of a reader. The official scorers and files take them all at once.
type answers struct {
	metric      models.MetricSpec
	turns       []schemas.Turn
	predictions []schemas.Prediction
	failed      []bool
}

func (a *answers) add(turns []schemas.Turn, predictions []schemas.Prediction, rows []schemas.Score) {
	for _, row := range rows {
		a.failed = append(a.failed, row.Failed)
	}
	a.turns = append(a.turns, turns...)
	a.predictions = append(a.predictions, predictions...)
}

func (a *answers) finish(w *stage.Work, summary *schemas.Summary) error {
	summarise(a.metric, a.turns, a.predictions, func(turn int) bool { return a.failed[turn] }, summary)
	texts := schemas.AnswersOf(a.predictions)
	maps.DeleteFunc(texts, func(_, answer string) bool { return answer == schemas.NoReply })
	return store.Write(w.Out(schemas.OfficialFile(a.turns[0].Format)), func(out io.Writer) error {
		return joins.WritePredictions(out, schemas.Group(a.turns), texts)
	})
}

// rankings is the outputs of a search. It keeps no hit, and reads them all again for the TREC run.
type rankings struct {
	task   EvaluateTask
	sums   map[string]float64 // of the metric's other measures, over the scored turns
	empty  int                // judged turns without results
	run    ranking.RunWriter
	unfit  error // why there can be no TREC run
	shared bool  // some hit has the id of a judged passage
	apart  error // why a batch had none
}

func newRankings(task EvaluateTask) *rankings {
	return &rankings{task: task, sums: map[string]float64{}, run: ranking.RunWriter{Tag: "reask"}}
}

func hitsOf(predictions []schemas.Prediction) (ids []string, hits [][]schemas.Hit) {
	for _, p := range predictions {
		ids, hits = append(ids, p.ID), append(hits, p.Output().Hits)
	}
	return ids, hits
}

func (r *rankings) add(turns []schemas.Turn, predictions []schemas.Prediction, rows []schemas.Score) {
	var own schemas.Summary
	for _, row := range rows {
		if row.Counted {
			own.Scored++
		}
	}
	if own.Scored > 0 {
		summarise(r.task.Metric(), turns, predictions, func(turn int) bool { return rows[turn].Failed }, &own)
	}
	for name, mean := range own.Metrics {
		r.sums[name] += mean * float64(own.Scored)
	}

	ids, hits := hitsOf(predictions)
	r.unfit = cmp.Or(r.unfit, r.run.Check(ids, hits))
	byTurn, judgements := map[string][]schemas.Hit{}, map[string][]schemas.Judgement{}
	judgedHits := false
	for i, turn := range turns {
		byTurn[turn.ID], judgements[turn.ID] = hits[i], turn.Judgements
		judgedHits = judgedHits || len(hits[i]) > 0 && len(turn.Judgements) > 0
		if len(hits[i]) == 0 && r.task.Metric().Counts(turn) {
			r.empty++
		}
	}
	if r.task.Elsewhere && judgedHits && !r.shared {
		err := ranking.CheckShared(byTurn, judgements)
		r.shared, r.apart = err == nil, cmp.Or(r.apart, err)
	}
}

func (r *rankings) finish(w *stage.Work, summary *schemas.Summary) error {
	if r.apart != nil && !r.shared {
		return fmt.Errorf("the search %w, or name the index that was judged, "+
			"or the field of its ids in id or id_field", r.apart)
	}
	summary.Metrics = map[string]float64{}
	for name, sum := range r.sums {
		summary.Metrics[name] = sum / float64(summary.Scored)
	}
	w.Count("judged turns have no results, and score 0", r.empty)
	if r.unfit != nil {
		w.Note(fmt.Sprint("there is no TREC run, since ", r.unfit))
		return nil //nolint:nilerr // the scores stand without a run
	}
	return store.Write(w.Out(schemas.RunFile), func(out io.Writer) error {
		return r.task.eachBatch(w, func(_ []schemas.Turn, predictions []schemas.Prediction) error {
			ids, hits := hitsOf(predictions)
			return r.run.Write(out, ids, hits)
		})
	})
}
