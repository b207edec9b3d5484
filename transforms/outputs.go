package transforms

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"reask/internal/joins"
	"reask/internal/ranking"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms/stage"
)

// answers is the outputs of a reader. It keeps none, and reads them all again for the official file.
type answers struct {
	part   string
	format schemas.Format
}

func (a *answers) add(turns []schemas.Turn, _ []schemas.Prediction) { a.format = turns[0].Format }

func (a *answers) finish(w *stage.Work) error {
	var unread error
	replies := func(yield func(schemas.Prediction) bool) {
		for row, err := range stage.StreamParts[schemas.Prediction](w, schemas.PredictionsInput, a.part) {
			unread = err
			if err != nil || row.Prediction != schemas.NoReply && !yield(row) {
				return
			}
		}
	}
	return store.Write(w.Out(schemas.OfficialFile(a.format)), func(out io.Writer) error {
		err := joins.WritePredictions(out, a.format, replies)
		return errors.Join(unread, err)
	})
}

// rankings is the outputs of a search. It keeps no hit, and reads them all again for the TREC run.
type rankings struct {
	task   EvaluateTask
	empty  int // judged turns without results
	run    ranking.RunWriter
	unfit  error // why there can be no TREC run
	shared bool  // some hit has the id of a judged passage
	apart  error // why a batch had none
}

func newRankings(task EvaluateTask) *rankings {
	return &rankings{task: task, run: ranking.RunWriter{Tag: "reask"}}
}

func hitsOf(predictions []schemas.Prediction) (ids []string, hits [][]schemas.Hit) {
	for _, p := range predictions {
		ids, hits = append(ids, p.ID), append(hits, p.Output().Hits)
	}
	return ids, hits
}

func (r *rankings) add(turns []schemas.Turn, predictions []schemas.Prediction) {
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

func (r *rankings) finish(w *stage.Work) error {
	if r.apart != nil && !r.shared {
		return fmt.Errorf("the search %w, or name the index that was judged, "+
			"or the field of its ids in id or id_field", r.apart)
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
