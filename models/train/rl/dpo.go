package rl

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/internal/seeded"
	"reask/models/nn/decode"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

// Rival is a stored rewrite of a question, with its reward.
type Rival struct {
	Text   string
	Reward float64
}

// DPO trains by direct preference optimisation (Rafailov et al. 2023), on the questions that have rivals
// under their id, of which not all are tied. It samples nothing, and needs the reward only to validate.
func (t Trainer) DPO(ctx context.Context, settings schemas.DPO, rivals map[string][]Rival) ([]schemas.Step, error) {
	lacking := func(q schemas.Question) bool { return rivals[q.ID] == nil }
	t.Job.Train = slices.DeleteFunc(slices.Clone(t.Job.Train), lacking)
	if len(t.Job.Train) == 0 {
		return nil, errors.New("no question has candidates that earned different rewards, so there is nothing to " +
			"prefer: try more candidates, a higher temperature or a dense signal")
	}
	return t.run(ctx, &dpo{t, settings, rivals})
}

type dpo struct {
	Trainer
	settings schemas.DPO
	rivals   map[string][]Rival
}

// pair chooses a question's best rewrite, and rejects any one of the texts that earned less. Always
// rejecting the worst, which is mostly the question itself, would teach only to change it somehow.
func (l *dpo) pair(q schemas.Question, step int) (chosen, rejected string) {
	rivals, random := slices.Clone(l.rivals[q.ID]), seeded.Stream(l.Job.Seed, "pair", step, q.ID)
	if l.settings.ShuffleRewards {
		random.Shuffle(len(rivals), func(i, j int) { rivals[i].Text, rivals[j].Text = rivals[j].Text, rivals[i].Text })
	}
	best := slices.MaxFunc(rivals, func(a, b Rival) int { return cmp.Compare(a.Reward, b.Reward) })
	var worse []string
	for _, rival := range rivals {
		if metrics.Beats(best.Reward, rival.Reward) && !slices.Contains(worse, rival.Text) {
			worse = append(worse, rival.Text)
		}
	}
	return best.Text, worse[random.IntN(len(worse))]
}

func (l *dpo) Learn(_ context.Context, batch []schemas.Question, step *schemas.Step, update train.Update) error {
	groups := parallel.Map(batch, func(q schemas.Question) group {
		chosen, rejected := l.pair(q, step.Step)
		both := []decode.Example{l.Policy.Example(q.Query(), chosen), l.Policy.Example(q.Query(), rejected)}
		return newGroup(both, []float64{1, -1})
	})
	chosenTokens := 0.0
	for _, g := range groups {
		chosenTokens += float64(len(g.distinct[0].Target))
	}
	_, err := l.descend(update, groups, 1, func(p groupedPart, logProbs *torch.Tensor) *torch.Tensor {
		// The margin is by how much more the chosen rewrite has gained on the reference than the rejected one.
		margins := p.byRollout(logProbs.Sub(p.reference)).Mul(p.scores).SumOver(1)
		preference := margins.Scale(-l.settings.Beta).Softplus().Sum() // −log σ(β·margin)
		// A margin also grows while both become unlikely, until the model writes neither (Pang et al. 2024).
		imitation := p.byRollout(logProbs).Select(1, 0).Sum().Scale(-1 / chosenTokens)
		return preference.Scale(1 / float64(len(batch))).Add(imitation.Scale(l.settings.SFTWeight))
	})
	return err
}
