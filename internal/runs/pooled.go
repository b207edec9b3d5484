package runs

import (
	"encoding/json"
	"errors"
	"reflect"

	"reask/internal/artifact"
	"reask/internal/pooling"
	"reask/internal/ranking"
	"reask/schemas"
)

// readGraded notes which judge graded a system, and the entry in its turn's pool of each result that was scored.
func (r Run) readGraded(t *tested, grade schemas.Stage, bySeed []schemas.Stage, part string) error {
	var settings struct{ Judge any }
	if err := json.Unmarshal(grade.Settings, &settings); err != nil {
		return err
	}
	t.judge = settings.Judge
	t.entries = make([][][]schemas.Pooled, len(bySeed))
	for seed, evaluate := range bySeed {
		search := r.Parent(evaluate, schemas.PredictionsInput) // which has the texts that a table of scores lacks
		if err := r.CheckDone(search); err != nil {
			return err
		}
		for row, err := range artifact.Stream[schemas.Prediction](r.Root, search.Key, part) {
			if err != nil {
				return err
			}
			pool := t.questions[len(t.entries[seed])].Pool
			t.entries[seed] = append(t.entries[seed], pooling.Entries(pool, row.Output()))
		}
	}
	return nil
}

// shareGrades scores two runs of the same turns by one pool for each turn, which joins the pools of both.
// By its own pool, a run that has lost the best passages would be measured against what it still finds.
// A passage that both runs have takes the later grade.
func shareGrades(earlier, later tested) error {
	if !reflect.DeepEqual(earlier.judge, later.judge) {
		return errors.New("the two runs do not have the same judge with the same prompt: " +
			"to accept the change, run again with --pin and without --gate")
	}
	for turn := range later.questions {
		pool := pooling.Join(later.questions[turn].Pool, earlier.questions[turn].Pool)
		isPooled := later.questions[turn].IsPooled || earlier.questions[turn].IsPooled
		for _, run := range []tested{earlier, later} {
			run.questions[turn].Judgements = ranking.JudgementsOf(pool)
			for seed, table := range run.tables {
				measures, graded := pooling.Measure(pool, run.entries[seed][turn])
				table[turn].Score, table[turn].Counted, table[turn].Failed = 100*measures.NDCG, isPooled, false
				if !graded {
					table[turn].Fail()
				}
			}
		}
	}
	return nil
}
