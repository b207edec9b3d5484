package transforms

import (
	"context"

	"reask/internal/store"
	"reask/models/reward"
	"reask/schemas"
)

// Select keeps each turn's best candidate. Its output has the shape of a split.
type Select struct {
	Rule string `json:"rule"`
}

func init() { register(Select{}) }

// Kind implements Task.
func (Select) Kind() (string, int) { return "select", 1 }

func (Select) shards(w *work) ([]string, error) {
	return w.blocks(CandidatesInput, TrainPart, RewardPart, ValidationPart)
}

func (s Select) run(_ context.Context, w *work) error {
	turns, err := store.ReadTable[schemas.Turn](w.in(DataInput, w.shard))
	if err != nil {
		return err
	}
	candidates, err := store.ReadTable[schemas.Candidate](w.in(CandidatesInput, w.shard))
	if err != nil {
		return err
	}
	byTurn := map[string][]schemas.Candidate{}
	for _, c := range candidates {
		byTurn[c.ID] = append(byTurn[c.ID], c)
	}
	winners := make([]schemas.Winner, len(turns))
	for i, turn := range turns {
		best := reward.Best(byTurn[turn.ID], s.Rule)
		turn.Rewrite = best.Rewrite
		winners[i] = schemas.Winner{Turn: turn, Sample: best.Sample, F1: best.F1, OriginalF1: byTurn[turn.ID][0].F1}
	}
	return store.WriteTable(w.out(w.shard), winners)
}
