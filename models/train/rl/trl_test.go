package rl

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"reask/internal/seeded"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

type descent struct {
	Loss      float64
	Gradients parity.Sketches
}

// moved is a trainer whose policy has left its reference, with the folders of the two.
func moved(t *testing.T) (Trainer, parity.Arguments) {
	trainer, policy := newLearner(t, torch.Float32).Trainer, t.TempDir()
	must(t, torch.Do(func() error {
		jitter(trainer.Policy, 0.03, 2)
		return trainer.Save(policy)
	}))
	return trainer, parity.Arguments{"policy": policy, "reference": tiny.Folder(t, spec)}
}

// matchTRL takes step 1, in about three parts.
func matchTRL(t *testing.T, l train.Learner, weights *nn.Weights, batch []schemas.Question, want descent) {
	must(t, torch.Do(func() error {
		return l.Learn(t.Context(), batch, &schemas.Step{Step: 1}, tiny.Gather(60, func(figures []float32) {
			if !near([]float64{float64(figures[0])}, []float64{want.Loss}) {
				t.Errorf("the loss is %v, want %v", figures[0], want.Loss)
			}
			parity.Gradients(weights.Parameters).Match(t, "gradient", want.Gradients, 2e-4)
		}))
	}))
}

func TestParityOfTinyGRPO(t *testing.T) {
	trainer, arguments := moved(t)
	l, batch := &grpo{trainer, schemas.GRPO{Samples: 4, Temperature: 0.9, Beta: 0.3}}, questions(5)
	for i := range batch { // TRL pads prompts on the left, which would shift GPT-2's positions
		batch[i].Question = fmt.Sprint("who left ", i)
	}
	groups, err := l.Policy.RollOut(t.Context(), schemas.Queries(batch), rewriter.Rollouts{
		Samples: 4, Temperature: 0.9,
		Streams: func(q schemas.Query, sample int) *rand.Rand { return seeded.Stream(1, "rollout", 1, q.ID, sample) },
	})
	must(t, err)
	var prompts, responses [][]int
	var scores []float64
	score := func(place int, _ string) float64 { return float64(max(3, place)%3) / 2 } // the first group is tied
	for i, e := range slices.Concat(groups...) {
		prompts, responses = append(prompts, e.Prompt), append(responses, e.Target)
		scores = append(scores, score(i, ""))
	}
	l.Reward = scoring(score)

	var want descent
	arguments["prompts"], arguments["responses"], arguments["scores"] = prompts, responses, scores
	arguments["settings"] = map[string]any{"num_generations": 4, "temperature": 0.9, "beta": 0.3}
	parity.Expect(t, "grpo", arguments, &want)
	matchTRL(t, l, l.Policy.Weights, batch, want)
}

func TestParityOfTinyDPO(t *testing.T) {
	trainer, arguments := moved(t)
	l, batch := &dpo{trainer, schemas.DPO{Beta: 0.3, SFTWeight: 0.7}, map[string][]Rival{}}, questions(6)
	var prompts, chosen, rejected [][]int
	for i, q := range batch {
		better := batch[(i+1)%6].Question + "?"
		l.rivals[q.ID] = []Rival{{q.Question, 0.2}, {better, 0.9}}
		both := []decode.Example{l.Policy.Example(q.Query(), better), l.Policy.Example(q.Query(), q.Question)}
		prompts = append(prompts, both[0].Prompt)
		chosen, rejected = append(chosen, both[0].Target), append(rejected, both[1].Target)
	}

	var want descent
	arguments["prompts"], arguments["chosen"], arguments["rejected"] = prompts, chosen, rejected
	arguments["settings"] = map[string]any{
		"beta": 0.3, "loss_type": []string{"sigmoid", "sft"}, "loss_weights": []float64{1, 0.7},
	}
	parity.Expect(t, "dpo", arguments, &want)
	matchTRL(t, l, l.Policy.Weights, batch, want)
}
