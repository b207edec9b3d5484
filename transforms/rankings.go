package transforms

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"reask/internal/ranking"
	"reask/internal/spelling"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms/stage"
)

// writeRun writes the hits of a search as a TREC run.
func (t EvaluateTask) writeRun(w *stage.Work, turns []schemas.Turn, predictions []schemas.Prediction) error {
	ids := make([]string, len(turns))
	hits := make([][]schemas.Hit, len(turns))
	for i, turn := range turns {
		ids[i], hits[i] = turn.ID, predictions[i].Output().Hits
		if len(hits[i]) == 0 && t.Metric().Counts(turn) {
			w.Count("judged turns have no results, and score 0", 1)
		}
	}
	if t.Elsewhere {
		if err := checkIDsMeet(turns, hits); err != nil {
			return err
		}
	}
	var run bytes.Buffer
	unfit := ranking.WriteRun(&run, "reask", ids, hits)
	if unfit == nil {
		return store.WriteBytes(w.Out(schemas.RunFile), run.Bytes())
	}
	w.Note(fmt.Sprint("there is no TREC run, since ", unfit)) // the scores stand without one
	return nil
}

// checkIDsMeet refuses results that have no judged passage anywhere, for any turn.
func checkIDsMeet(turns []schemas.Turn, hits [][]schemas.Hit) error {
	judged := map[string]bool{}
	for _, turn := range turns {
		for _, judgement := range turn.Judgements {
			judged[judgement.Passage] = true
		}
	}
	all := slices.Concat(hits...)
	if len(all) == 0 || slices.ContainsFunc(all, func(hit schemas.Hit) bool { return judged[hit.ID] }) {
		return nil
	}
	return fmt.Errorf("no search found any judged passage: the results have ids such as %.80q, and the judgements %s; "+
		"name the index that was judged, or its id_field", all[0].ID, spelling.Some(slices.Sorted(maps.Keys(judged))))
}
