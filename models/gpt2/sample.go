package gpt2

import (
	"math/rand/v2"

	"reask/models/torch"
)

// Sampling shapes the distribution that tokens are drawn from.
type Sampling struct {
	Temperature float64
	TopK        int     // only the k likeliest tokens; 0 is all
	TopP        float64 // of those, only the fewest that hold this share; 0 and 1 are all
}

// Sample writes one continuation for each of a prompt's streams, and draws its
// tokens from that stream alone. The result is indexed like the streams, by
// prompt and sample.
func (m *Model) Sample(prompts [][]int, streams [][]*rand.Rand, sampling Sampling, limits Limits) [][][]int {
	samples := make([][][]int, len(prompts))
	var branches []branch
	var sampleOf, promptOf []int // of each branch
	breadth := 0
	for prompt := range prompts {
		samples[prompt] = make([][]int, len(streams[prompt]))
		breadth = max(breadth, len(streams[prompt]))
		for sample := range streams[prompt] {
			branches = append(branches, branch{prompt: prompt})
			sampleOf, promptOf = append(sampleOf, sample), append(promptOf, prompt)
		}
	}

	torch.Scope(func() {
		d, logits := m.start(prompts, breadth, limits.MaxTokens)
		logits = logits.Rows(m.backend.Device.Ints(promptOf))
		for {
			uniforms := make([]float32, len(branches))
			for i, b := range branches {
				uniforms[i] = streams[b.prompt][sampleOf[i]].Float32()
			}
			var tokens []int
			torch.Scope(func() { tokens = sampling.draw(limits.constrain(logits, prompts, branches), uniforms) })
			logits.Free()

			alive := 0
			for i, b := range branches {
				if b = b.grow(tokens[i]); limits.finished(b) {
					samples[b.prompt][sampleOf[i]] = b.tokens
				} else {
					branches[alive], sampleOf[alive] = b, sampleOf[i]
					alive++
				}
			}
			if branches = branches[:alive]; alive == 0 {
				return
			}
			logits = d.step(branches)
		}
	})
	return samples
}

// Greedy continues each prompt with the likeliest token at every step.
func (m *Model) Greedy(prompts [][]int, limits Limits) [][]int {
	// With one token to choose from, it does not matter what is drawn.
	stream, streams := rand.New(rand.NewPCG(0, 0)), make([][]*rand.Rand, len(prompts))
	for i := range streams {
		streams[i] = []*rand.Rand{stream}
	}
	texts := make([][]int, len(prompts))
	for i, samples := range m.Sample(prompts, streams, Sampling{Temperature: 1, TopK: 1}, limits) {
		texts[i] = samples[0]
	}
	return texts
}

// draw picks a token for each row of logits by inverting its distribution
// function at the row's uniform number, which is in [0, 1).
func (s Sampling) draw(logits *torch.Tensor, uniforms []float32) []int {
	vocabulary := logits.Shape()[1]
	nucleus := s.TopP > 0 && s.TopP < 1
	var ids *torch.Tensor // of the columns, once they are sorted
	if s.TopK > 0 {
		logits, ids = logits.TopK(min(s.TopK, vocabulary))
	} else if nucleus {
		logits, ids = logits.TopK(vocabulary)
	}
	p := logits.Scale(1 / s.Temperature).Softmax()
	if nucleus {
		// A token stays if the likelier ones hold less than TopP together.
		p = p.Mul(p.CumSum().Sub(p).Below(s.TopP))
	}
	// The choice is the first column whose total reaches (1-u) of the whole. That
	// is above zero and at most the whole, so it never falls on an excluded token.
	shares := make([]float32, len(uniforms))
	for i, u := range uniforms {
		shares[i] = 1 - u
	}
	totals := p.CumSum()
	goals := totals.Select(1, -1).Mul(p.Device().Floats(shares)).Reshape(-1, 1)
	columns := totals.Less(goals).SumOver(1).Ints()
	if ids == nil {
		return columns
	}
	return ids.Pick(columns).Ints()
}
