package decode

import (
	"math"
	"slices"

	"reask/models/torch"
)

// impossible is the score of a beam or a finished text that does not exist.
var impossible = math.Inf(-1)

// Beam continues each prompt with the best text that a search of this breadth
// finds. It chooses as transformers does without early stopping.
func Beam(m Model, prompts [][]int, breadth int, limits Limits) [][]int {
	s := &search{results: make([][]int, len(prompts))}
	for prompt := range prompts {
		s.prompts = append(s.prompts, prompt)
	}
	torch.Scope(func() {
		s.decoder = newDecoder(m.Start(prompts), limits)
		s.breadth = min(breadth, s.Logits.Shape()[1])
		s.scores = s.device.Zeros(torch.Float32, len(prompts), 1)
		s.merits = s.device.Full(impossible, torch.Float32, len(prompts), s.breadth)
		s.best = s.tokens.Clone()
		s.run(s)
	})
	return s.results
}

// search is the strategy of Beam. Its tensors have a row for each prompt that goes on, with the best first.
type search struct {
	*decoder
	breadth int
	prompts []int
	results [][]int // by prompt

	scores *torch.Tensor // [prompts, beams], the log-probabilities of its branches; impossible once it has ended
	merits *torch.Tensor // [prompts, breadth], of the texts that are finished: a score over a power of the length
	best   *torch.Tensor // [prompts, columns of tokens], the first of those texts
}

func (s *search) choose(logits *torch.Tensor) {
	// 1. List each prompt's best options. A beam has one way to end, so twice the breadth leaves enough that go on.
	branches, k := logits.Shape()[0], min(2*s.breadth, logits.Shape()[1])
	logProbs, ids := s.constrain(logits.LogSoftmax()).TopK(k) // [branches, k]
	s.watch(logProbs.Select(1, 0))
	byPrompt := func(x *torch.Tensor) *torch.Tensor { return x.Reshape(len(s.prompts), -1) }
	scores, options := byPrompt(logProbs.Add(s.scores.Reshape(-1, 1))).TopK(k) // [prompts, k]
	ids = byPrompt(ids).Gather(options)
	parents := byPrompt(s.device.Range(0, branches).Reshape(-1, 1).Expand(-1, k)).Gather(options)

	// 2. Those that end are finished texts, if they rank within the breadth.
	length := s.written.Offset(1)
	penalty := length.To(torch.Float32).Pow(s.LengthPenalty)
	ends := ids.Equals(float64(s.End)).Or(length.Equals(float64(s.MaxTokens)))
	s.finish(scores.Div(penalty).MaskedFill(ends.Not(), impossible).Narrow(1, 0, s.breadth), parents, ids)

	// 3. The best of the others go on, unless not even the first looks able to displace a finished text.
	scores, kept := scores.MaskedFill(ends, impossible).TopK(s.breadth)
	hopeless := scores.Narrow(1, 0, 1).Div(penalty).AtMost(s.merits.Narrow(1, -1, 1))
	if s.LengthPenalty >= 0 {
		// Only the best text is wanted. Scores only fall, so no beam can do better than its own at the greatest length.
		utmost := scores.Narrow(1, 0, 1).Scale(math.Pow(float64(s.MaxTokens), -s.LengthPenalty))
		hopeless = hopeless.Or(utmost.AtMost(s.merits.Narrow(1, 0, 1)))
	}
	s.scores.Assign(scores.MaskedFill(hopeless, impossible))
	s.extend(parents.Gather(kept), ids.Gather(kept))
}

// finish takes in the merits [prompts, breadth] of the first options. An earlier text wins a tie.
func (s *search) finish(merits, parents, ids *torch.Tensor) {
	highest, option := merits.TopK(1)
	stands := highest.AtMost(s.merits.Narrow(1, 0, 1))
	s.best.Set(torch.Where(stands, s.best, s.continued(parents.Gather(option), ids.Gather(option))))
	merits, _ = torch.Cat(1, s.merits, merits).TopK(s.breadth)
	s.merits.Set(merits)
}

// leading waits for the score of each prompt's best beam.
func (s *search) leading() (scores []float32) {
	torch.Scope(func() { scores = s.scores.Select(1, 0).Floats() })
	return scores
}

// goesOn is false of NaN too.
func goesOn(score float32) bool { return float64(score) > impossible }

func (s *search) unfinished() bool { return slices.ContainsFunc(s.leading(), goesOn) }

func (s *search) harvest() (branches, prompts []int) {
	leading := s.leading()
	var texts [][]int
	var rows, open []int
	for row, prompt := range s.prompts {
		if !goesOn(leading[row]) {
			if texts == nil {
				texts = s.texts(s.best)
			}
			s.results[prompt] = texts[row]
			continue
		}
		rows, open = append(rows, row), append(open, prompt)
		for beam := range s.breadth {
			branches, prompts = append(branches, row*s.breadth+beam), append(prompts, prompt)
		}
	}
	s.prompts = open
	torch.Scope(func() {
		kept := s.device.Ints(rows)
		for _, state := range []*torch.Tensor{s.scores, s.merits, s.best} {
			state.Become(state.Rows(kept))
		}
	})
	return branches, prompts
}
