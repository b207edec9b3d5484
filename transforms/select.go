package transforms

import (
	"context"

	"reask/internal/store"
	"reask/models/reward"
	"reask/schemas"
)

// Select keeps each turn's best candidate. Its output has the shape of a split.
type Select struct {
	Rule       string `json:"rule"`
	Candidates int    `json:"candidates,omitempty"` // the first samples that compete; 0 is all
	Signal     string `json:"signal,omitempty"`     // F1 if it is empty
}

func init() { register(Select{}) }

// Kind implements Task.
func (Select) Kind() (string, int) { return "select", 1 }

func (Select) blocks(w *work) ([]string, error) {
	return w.blocks(CandidatesInput, TrainPart, RewardPart, ValidationPart)
}

func (s Select) run(_ context.Context, w *work) error {
	turns, err := store.ReadTable[schemas.Turn](w.in(DataInput, w.block))
	if err != nil {
		return err
	}
	candidates, err := store.ReadTable[schemas.Candidate](w.in(CandidatesInput, w.block))
	if err != nil {
		return err
	}
	byTurn := s.Competing(candidates)
	winners := make([]schemas.Winner, len(turns))
	for i, turn := range turns {
		best := reward.Best(byTurn[turn.ID], s.Rule, s.Signal)
		turn.Rewrite = best.Rewrite
		winners[i] = schemas.Winner{Turn: turn, Sample: best.Sample, F1: best.F1, OriginalF1: byTurn[turn.ID][0].F1}
	}
	return store.WriteTable(w.out(w.block), winners)
}

// Competing gathers, by turn id, the original question and the samples that count.
func (s Select) Competing(candidates []schemas.Candidate) map[string][]schemas.Candidate {
	byTurn := map[string][]schemas.Candidate{}
	for _, c := range candidates {
		if s.Candidates == 0 || c.Sample <= s.Candidates {
			byTurn[c.ID] = append(byTurn[c.ID], c)
		}
	}
	return byTurn
}
