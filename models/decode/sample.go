package decode

import (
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

// sample is a text that is being written.
type sample struct {
	text   *[]int
	stream *rand.Rand
	branch int // of the decoder; samples that are the same so far have the same
}

// Sample writes one continuation for each of a prompt's streams, and draws its
// tokens from that stream alone. The result is indexed like the streams, by
// prompt and sample.
func Sample(m Model, prompts [][]int, streams [][]*rand.Rand, sampling Sampling, limits Limits) [][][]int {
	texts := make([][][]int, len(prompts))
	var samples []sample
	for prompt := range prompts {
		texts[prompt] = make([][]int, len(streams[prompt]))
		for i, stream := range streams[prompt] {
			samples = append(samples, sample{&texts[prompt][i], stream, prompt})
		}
	}
	torch.Scope(func() {
		d := m.Start(prompts, len(samples))
		// Looking at the tokens lets finished samples go and equal ones share a branch.
		// A CPU gains by that at every step. A GPU would stand idle meanwhile.
		stride := 8
		if d.backend.Device.HasKernels() {
			stride = 1
		}
		for {
			sampling.write(d, samples, min(stride, limits.MaxTokens-d.written), limits)
			if samples = slices.DeleteFunc(samples, func(s sample) bool { return limits.finished(*s.text) }); len(samples) == 0 {
				return
			}
			var parents, ids []int
			branches := map[[2]int]int{}
			for i, s := range samples {
				fork := [2]int{s.branch, (*s.text)[d.written]}
				if _, known := branches[fork]; !known {
					branches[fork], parents, ids = len(ids), append(parents, fork[0]), append(ids, fork[1])
				}
				samples[i].branch = branches[fork]
			}
			d.advance(parents, ids)
		}
	})
	return texts
}

// write adds up to n tokens to each sample, and waits for the device only once. The model has yet to read the last.
func (s Sampling) write(d *Decoder, samples []sample, n int, limits Limits) {
	device := d.backend.Device
	branches, shares := make([]int, len(samples)), make([]float32, len(samples)*n)
	for i, sample := range samples {
		branches[i] = sample.branch
		for step := range n {
			shares[i*n+step] = 1 - sample.stream.Float32()
		}
	}
	from, goals := device.Ints(branches), device.Floats(shares, len(samples), n)

	drawn := make([]*torch.Tensor, n)
	for step := range n {
		if step > 0 {
			d.step(from, drawn[step-1].Reshape(-1))
			from = device.Range(0, len(samples))
		}
		drawn[step] = torch.Compute(func() *torch.Tensor { return s.draw(limits.constrain(d.logits, d), from, goals.Narrow(1, step, 1)) })
	}

	tokens := torch.Cat(1, drawn...).Ints()
	for i, sample := range samples {
		for _, token := range tokens[i*n:][:n] {
			if !limits.finished(*sample.text) {
				*sample.text = append(*sample.text, token)
			}
		}
		if n > 1 {
			samples[i].branch = i
		}
	}
}

// Greedy continues each prompt with the likeliest token at every step.
func Greedy(m Model, prompts [][]int, limits Limits) [][]int {
	// With one token to choose from, it does not matter what is drawn.
	stream, streams := rand.New(rand.NewPCG(0, 0)), make([][]*rand.Rand, len(prompts))
	for i := range streams {
		streams[i] = []*rand.Rand{stream}
	}
	texts := make([][]int, len(prompts))
	for i, samples := range Sample(m, prompts, streams, Sampling{Temperature: 1, TopK: 1}, limits) {
		texts[i] = samples[0]
	}
	return texts
}

// draw picks a token [samples, 1] from each sample's branch of the logits: the first at
// which the distribution function reaches the sample's share [samples, 1]. That is above
// zero and at most one, so it never falls on an excluded token.
func (s Sampling) draw(logits, branches, shares *torch.Tensor) *torch.Tensor {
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
	totals := p.CumSum().Rows(branches)
	columns := totals.Search(totals.Narrow(1, -1, 1).Mul(shares))
	if ids == nil {
		return columns
	}
	return ids.Rows(branches).Gather(columns)
}
