package transforms

import (
	"context"
	"slices"

	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models/rewriter"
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

// DefaultDPOTraining is that of an experiment file.
func DefaultDPOTraining() DPOTraining {
	return DPOTraining{Train: schemas.DefaultRewriterTraining(schemas.MethodDPO), DPO: schemas.DefaultDPO()}
}

// DPO teaches a network to prefer each turn's best candidate to its worse ones. Best-of can use the same candidates.
func DPO(s Scope, settings DPOTraining, start Network, candidates Sampled) Network {
	if settings.Signal == schemas.NoSignal {
		s.Failf("signal", "dpo needs something to prefer by: use score, or a dense reward")
	}
	if s.Failed() {
		return Network{}
	}
	data, consumer := candidates.data, candidates.consumer
	reward, inputs := s.reward(consumer, settings.Signal, data.Reward(), data.Validation())
	inputs[schemas.CandidatesInput] = candidates.Ref
	fit := s.fit(settings.Train, candidates.part)
	task := DPOTask{fit, start.Spec, settings.DPO, candidates.Count, reward}
	return s.reinforce(task, inputs, start, reward, reward.about(schemas.MethodDPO), task.rewarded(s, data, 0))
}

// DPOTask is DPO's. Its consumer only validates.
type DPOTask struct {
	Fit
	rewriter.Spec
	DPO        schemas.DPO `json:"dpo"`
	Candidates int         `json:"candidates"` // the first samples that compete
	Reward
}

func init() { stage.Register(DPOTask{}) }

// Kind implements stage.Task.
func (DPOTask) Kind() (string, int) { return "dpo", 2 }

// Run implements stage.Task.
func (t DPOTask) Run(ctx context.Context, w *stage.Work) error {
	return t.train(ctx, w, t.Fit, t.Spec, rewriter.Parts{}, func(trainer rl.Trainer) ([]schemas.Step, error) {
		rivals, err := t.rivals(w)
		if err != nil {
			return nil, err
		}
		w.Count("turns have no candidate that earned more than another, and are not trained on",
			len(trainer.Job.Train)-len(rivals))
		return trainer.DPO(ctx, t.DPO, rivals)
	})
}

// rivals has those of each turn on which they are not tied. It goes block by block, since there may be many.
func (t DPOTask) rivals(w *stage.Work) (map[string][]rl.Rival, error) {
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
			if metrics.Beats(slices.Max(rewards), slices.Min(rewards)) {
				byTurn[id] = rivals
			}
		}
	}
	return byTurn, err
}
