package transforms

import (
	"context"

	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models/train/reward"
	"reask/models/train/rl"
	"reask/schemas"
	"reask/transforms/stage"
)

// DPOTraining says how DPO trains.
type DPOTraining struct {
	Train  schemas.Training
	DPO    schemas.DPO
	Signal string // as for PPO
}

// DefaultDPOTraining returns the defaults of an experiment file.
func DefaultDPOTraining() DPOTraining {
	return DPOTraining{Train: schemas.DefaultRewriterTraining(schemas.MethodDPO), DPO: schemas.DefaultDPO()}
}

// DPO teaches a network to prefer each turn's best candidate to its worse ones. Best-of can use the same candidates.
func DPO(s Scope, settings DPOTraining, start Network, candidates Sampled) Network {
	if settings.Signal == schemas.NoSignal {
		s.Failf("signal", "dpo needs something to prefer by: use score, or a dense reward")
	}
	task := ReinforceTask{Fit: s.fit(settings.Train), DPO: &settings.DPO, Candidates: candidates.Count}
	task.Signal = settings.Signal
	inputs := stage.Inputs{schemas.CandidatesInput: candidates.Ref}
	return s.reinforce(task, inputs, start, candidates.consumer, candidates.data)
}

func (t ReinforceTask) prefer(ctx context.Context, w *stage.Work, trainer rl.Trainer) ([]schemas.Step, error) {
	rivals, err := t.rivals(w)
	if err != nil {
		return nil, err
	}
	w.Count("turns have no candidate that earned more than another, and are not trained on",
		len(trainer.Job.Train)-len(rivals))
	return trainer.DPO(ctx, *t.DPO, rivals)
}

// rivals returns the candidates of each turn on which they are not tied. It goes by blocks, since there may be many.
func (t ReinforceTask) rivals(w *stage.Work) (map[string][]rl.Rival, error) {
	blocks, err := w.Files(schemas.CandidatesInput, t.Parts...)
	byTurn := map[string][]rl.Rival{}
	for _, block := range blocks {
		rows, err := store.ReadTable[schemas.Candidate](w.In(schemas.CandidatesInput, block))
		if err != nil {
			return nil, err
		}
		for id, candidates := range Competing(rows, t.Candidates) {
			var rivals []rl.Rival
			var rewards []float64
			for _, c := range reward.Rivals(candidates, schemas.OriginalWinsTies) {
				rivals = append(rivals, rl.Rival{Text: c.Rewrite, Reward: c.Reward(t.Signal)})
				rewards = append(rewards, c.Reward(t.Signal))
			}
			if !metrics.Tied(rewards) {
				byTurn[id] = rivals
			}
		}
	}
	return byTurn, err
}
