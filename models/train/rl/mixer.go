package rl

import (
	"slices"

	"reask/models/nn/decode"
	"reask/schemas"
)

// MIXER, as the paper's authors used it. It is off by default, since its target
// is the original question: it teaches copying whatever the reward says. With no
// imitated tokens, everything here does nothing.

// imitatedTokens is how many first tokens learn from the question at a step, which counts from 1.
func imitatedTokens(mixer *schemas.Mixer, step int) int {
	if mixer == nil {
		return 0
	}
	return max(1, mixer.Tokens-(step-1)/mixer.Every)
}

// pastImitation moves the imitated tokens into the prompts, where they get no
// policy, value or KL term, and drops the rollouts that have no others.
func pastImitation(
	examples []decode.Example, rollouts []*rollout, imitated int,
) (rest []decode.Example, kept []*rollout) {
	for i, e := range examples {
		if len(e.Target) > imitated {
			prompt := slices.Concat(e.Prompt, e.Target[:imitated])
			rest = append(rest, decode.Example{Prompt: prompt, Target: e.Target[imitated:]})
			kept = append(kept, rollouts[i])
		}
	}
	return rest, kept
}

// lessons gives the questions' own first tokens as targets, and counts them.
func (l *ppo) lessons(batch []schemas.Question, imitated int) (examples []decode.Example, tokens float64) {
	if imitated == 0 {
		return nil, 0
	}
	for _, q := range batch {
		e := l.Policy.Copying(q.Query())
		e.Target = e.Target[:min(imitated, len(e.Target))]
		examples = append(examples, e)
		tokens += float64(len(e.Target))
	}
	return examples, tokens
}
