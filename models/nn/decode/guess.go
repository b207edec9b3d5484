package decode

import (
	"reask/models/torch"
)

// Guess is a continuation, and the probability of its first token.
type Guess struct {
	Tokens []int
	Chance float64
}

// Guesses begins a continuation with each of a prompt's k likeliest tokens, and goes on greedily. Unlike
// beams, which mostly differ in how they end, these differ in what they are about. The likeliest comes first.
func Guesses(m Model, prompts [][]int, k int, limits Limits) [][]Guess {
	guesses := make([][]Guess, len(prompts))
	var samples []sample
	var branches []int
	for prompt := range prompts {
		guesses[prompt] = make([]Guess, k)
		for i := range k {
			samples = append(samples, sample{&guesses[prompt][i].Tokens, prompt})
			branches = append(branches, prompt)
		}
	}
	g := guesser{k: k}
	torch.Scope(func() {
		d := newDecoder(m.Start(prompts), limits)
		g.sampler = &sampler{
			decoder: d, sampling: Sampling{Temperature: 1, TopK: 1}, samples: samples,
			branches: d.device.Ints(branches), shares: d.device.Full(1, torch.Float32, len(samples), limits.MaxTokens),
		}
		d.run(&g)
	})
	for i, chance := range g.chances {
		guesses[i/k][i%k].Chance = float64(chance)
	}
	return guesses
}

// guesser is the strategy of Guesses.
type guesser struct {
	*sampler
	k       int
	chances []float32 // of each sample's first token, once that is chosen
}

// choose may read the first chances, since the first step is never replayed.
func (g *guesser) choose(logits *torch.Tensor) {
	if g.chances != nil {
		g.sampler.choose(logits)
		return
	}
	chances, ids := g.constrain(logits).Softmax().TopK(g.k) // [prompts, k]
	g.watch(chances)
	g.chances = chances.Floats()
	g.extend(g.branches, ids)
}
