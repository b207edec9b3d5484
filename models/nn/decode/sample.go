package decode

import (
	"fmt"
	"math/rand/v2"
	"slices"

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
func Sample(m Model, prompts [][]int, streams [][]*rand.Rand, sampling Sampling, limits Limits) (texts [][][]int) {
	torch.Scope(func() { texts = newDecoder(m.Start(prompts), limits).sample(streams, sampling) })
	return texts
}

func (d *decoder) sample(streams [][]*rand.Rand, sampling Sampling) [][][]int {
	texts := make([][][]int, len(streams))
	var samples []sample
	var branches []int
	var shares []float32
	for prompt := range streams {
		texts[prompt] = make([][]int, len(streams[prompt]))
		for i, stream := range streams[prompt] {
			samples = append(samples, sample{&texts[prompt][i], prompt})
			branches = append(branches, prompt)
			for range d.MaxTokens {
				shares = append(shares, 1-stream.Float32())
			}
		}
	}
	d.run(&sampler{
		decoder: d, sampling: sampling, samples: samples,
		branches: d.device.Ints(branches), shares: d.device.Floats(shares, len(samples), d.MaxTokens),
	})
	return texts
}

// sample is a text that is being written.
type sample struct {
	text   *[]int
	prompt int
}

// sampler is the strategy of Sample. Its tensors have a row for each sample that goes on.
type sampler struct {
	*decoder
	sampling Sampling
	samples  []sample
	branches *torch.Tensor // [samples], that each continues
	shares   *torch.Tensor // [samples, MaxTokens], a uniform draw for each token
}

// choose leaves a branch for each sample.
func (s *sampler) choose(logits *torch.Tensor) {
	shares := s.shares.Gather(s.written.Reshape(1, 1).Expand(len(s.samples), 1))
	s.extend(s.branches, s.draw(s.constrain(logits), shares))
}

func (s *sampler) unfinished() bool {
	return slices.ContainsFunc(s.texts(s.tokens), func(text []int) bool { return !s.finished(text) })
}

// harvest lets samples that are the same so far share a branch, where they can part again at the next step.
func (s *sampler) harvest() (branches, prompts []int) {
	var samples []sample
	var rows, continues []int
	known := map[string]int{} // branches by prompt and text
	for i, text := range s.texts(s.tokens) {
		sample := s.samples[i]
		if s.finished(text) {
			*sample.text = text
			continue
		}
		branch := len(branches)
		if s.stretch(len(s.samples)) == 1 {
			key := fmt.Sprint(sample.prompt, text)
			if _, seen := known[key]; !seen {
				known[key] = branch
			}
			branch = known[key]
		}
		if branch == len(branches) {
			branches, prompts = append(branches, i), append(prompts, sample.prompt)
		}
		samples, rows, continues = append(samples, sample), append(rows, i), append(continues, branch)
	}
	s.samples = samples
	torch.Scope(func() {
		s.branches.Become(s.device.Ints(continues))
		s.shares.Become(s.shares.Rows(s.device.Ints(rows)))
	})
	return branches, prompts
}

// Greedy continues each prompt with the likeliest token at every step.
func Greedy(m Model, prompts [][]int, limits Limits) (texts [][]int) {
	torch.Scope(func() {
		begun := m.Start(prompts)
		if worthDrafting(begun.Logits.Device(), len(prompts), limits) {
			texts = greedyWithDrafts(begun, prompts, limits)
			return
		}
		// With one token to choose from, it does not matter what is drawn.
		streams := slices.Repeat([][]*rand.Rand{{rand.New(rand.NewPCG(0, 0))}}, len(prompts))
		texts = slices.Concat(newDecoder(begun, limits).sample(streams, Sampling{Temperature: 1, TopK: 1})...)
	})
	return texts
}

// draw picks a token [samples, 1] from each sample's branch of the logits: the first at
// which the distribution function reaches the sample's share [samples, 1]. That is above
// zero and at most one, so it never falls on an excluded token.
func (s *sampler) draw(logits, shares *torch.Tensor) *torch.Tensor {
	how, vocabulary := s.sampling, logits.Shape()[1]
	nucleus := how.TopP > 0 && how.TopP < 1
	var ids *torch.Tensor // of the columns, once they are sorted
	if how.TopK > 0 {
		logits, ids = logits.TopK(min(how.TopK, vocabulary))
	} else if nucleus {
		logits, ids = logits.TopK(vocabulary)
	}
	p := logits.Scale(1 / how.Temperature).Softmax()
	if nucleus {
		// A token stays if the likelier ones hold less than TopP together.
		p = p.Mul(p.CumSum().Sub(p).Below(how.TopP))
	}
	totals := p.CumSum().Rows(s.branches)
	whole := totals.Narrow(1, -1, 1)
	s.watch(whole)
	columns := totals.Search(whole.Mul(shares))
	if ids == nil {
		return columns
	}
	return ids.Rows(s.branches).Gather(columns)
}
