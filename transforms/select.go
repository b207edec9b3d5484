package transforms

import (
	"cmp"
	"context"

	"reask/models/train/reward"
	"reask/schemas"
	"reask/transforms/stage"
)

// Rule says how a turn's best candidate is picked. The zero Rule is the default.
type Rule struct {
	Selection string // schemas.OriginalWinsTies if it is empty
	Signal    string // as for PPO
}

// Selection names the stages behind some winners.
type Selection struct {
	Candidates, Winners string // their keys
	SelectTask
}

// Select keeps each turn's best candidate.
func Select(s Scope, rule Rule, candidates Sampled) Taught {
	if rule.Signal == schemas.NoSignal {
		s.Failf("signal", "best-of needs something to pick the best by: use score, or a dense reward")
	}
	if s.Failed() {
		return Taught{}
	}
	task := SelectTask{
		Rule:       cmp.Or(rule.Selection, schemas.OriginalWinsTies),
		Candidates: candidates.Count,
		Signal:     s.signal(rule.Signal, candidates.consumer),
		Scoring:    candidates.scoring,
	}
	output := s.Add(task, stage.Inputs{schemas.CandidatesInput: candidates.Ref, schemas.DataInput: candidates.turns})
	about := Reward{Signal: task.Signal, Scoring: task.Scoring}.about(schemas.MethodBestOf)
	about.Winners = Selection{Candidates: candidates.Key(), Winners: output.Key(), SelectTask: task}
	return Taught{output, []string{candidates.data.Reward().Name}, about}
}

// SelectTask is the task of Select. Its output has the shape of a split.
type SelectTask struct {
	Rule       string `json:"rule"`
	Candidates int    `json:"candidates,omitempty"` // the first samples that compete; 0 is all
	Signal     string `json:"signal,omitempty"`     // the score if it is empty
	Scoring
}

func init() { stage.Register(SelectTask{}) }

// Kind implements stage.Task.
func (SelectTask) Kind() (string, int) { return "select", 1 }

// Blocks implements stage.Fanned.
func (SelectTask) Blocks() (string, []string) {
	return schemas.CandidatesInput, []string{schemas.TrainPart, schemas.RewardPart, schemas.ValidationPart}
}

// Run implements stage.Task.
func (t SelectTask) Run(_ context.Context, w *stage.Work) error {
	turns, turnsErr := stage.ReadBlock[schemas.Turn](w, schemas.DataInput)
	candidates, err := stage.ReadBlock[schemas.Candidate](w, schemas.CandidatesInput)
	if err := cmp.Or(turnsErr, err); err != nil {
		return err
	}
	byTurn := Competing(candidates, t.Candidates)
	winners := make([]schemas.Winner, len(turns))
	for i, turn := range turns {
		if len(byTurn[turn.ID]) == 0 { // it has no judgement, or its question got no score
			turn.Rewrite = "" // so it is only history
			winners[i].Turn = turn
			continue
		}
		original := byTurn[turn.ID][0]
		best := reward.Best(byTurn[turn.ID], t.Rule, t.Signal)
		turn.Rewrite = best.Rewrite
		winners[i] = schemas.Winner{Turn: turn, Sample: best.Sample, Score: best.Score, OriginalScore: original.Score}
	}
	return writeScored(w, w.Block, winners, t.Scoring)
}

// Competing gathers, by turn id, the original question and so many of the first samples. 0 is all.
func Competing(candidates []schemas.Candidate, samples int) map[string][]schemas.Candidate {
	byTurn := map[string][]schemas.Candidate{}
	for _, c := range candidates {
		if samples == 0 || c.Sample <= samples {
			byTurn[c.ID] = append(byTurn[c.ID], c)
		}
	}
	return byTurn
}
