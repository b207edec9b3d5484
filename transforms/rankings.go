package transforms

import (
	"bytes"
	"fmt"

	"reask/internal/ranking"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms/stage"
)

// writeRun writes the hits of a search as a TREC run.
func (t EvaluateTask) writeRun(w *stage.Work, turns []schemas.Turn, predictions []schemas.Prediction) error {
	ids := make([]string, len(turns))
	hits := make([][]schemas.Hit, len(turns))
	byTurn := map[string][]schemas.Hit{}
	judgements := map[string][]schemas.Judgement{}
	for i, turn := range turns {
		ids[i], hits[i] = turn.ID, predictions[i].Output().Hits
		byTurn[turn.ID] = hits[i]
		judgements[turn.ID] = turn.Judgements
		if len(hits[i]) == 0 && t.Metric().Counts(turn) {
			w.Count("judged turns have no results, and score 0", 1)
		}
	}
	if t.Elsewhere {
		if err := ranking.CheckShared(byTurn, judgements); err != nil {
			return fmt.Errorf("the search %w, or name the index that was judged, "+
				"or the field of its ids in id or id_field", err)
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
