package gpt2

import (
	"cmp"
	"math"
	"slices"

	"reask/models/torch"
)

// hypothesis is a branch with its score: the sum of its log-probabilities while
// it grows, and its merit once it is finished.
type hypothesis struct {
	branch
	score float32
}

func bestFirst(a, b hypothesis) int { return cmp.Compare(b.score, a.score) }

// search is the state of one prompt's beam search.
type search struct{ growing, finished []hypothesis }

// merit is what finished texts of different lengths are ranked by.
func (l Limits) merit(h hypothesis) float32 {
	return h.score / float32(math.Pow(float64(len(h.tokens)), l.LengthPenalty))
}

// Beam continues each prompt with the best text that a search of this breadth
// finds. It chooses as transformers does without early stopping.
func (m *Model) Beam(prompts [][]int, breadth int, limits Limits) [][]int {
	searches := make([]search, len(prompts))
	branches := make([]branch, len(prompts))
	for prompt := range prompts {
		branches[prompt].prompt = prompt
		searches[prompt].growing = []hypothesis{{branch: branches[prompt]}}
	}
	// Each hypothesis has one way to end, so twice the breadth leaves enough that go on.
	k := min(2*breadth, m.Vocabulary)

	torch.Scope(func() {
		d, logits := m.start(prompts, breadth, limits.MaxTokens)
		for {
			var scores []float32 // [branches, k]
			var tokens []int
			torch.Scope(func() {
				values, indices := limits.constrain(logits.LogSoftmax(), prompts, branches).TopK(k)
				scores, tokens = values.Floats(), indices.Ints()
			})
			logits.Free()

			var next []branch
			row := 0
			for i := range searches {
				s := &searches[i]
				var options []hypothesis
				for _, parent := range s.growing {
					for j := row * k; j < (row+1)*k; j++ {
						options = append(options, hypothesis{branches[row].grow(tokens[j]), parent.score + scores[j]})
					}
					row++
				}
				s.advance(options, breadth, limits)
				for _, h := range s.growing {
					next = append(next, h.branch)
				}
			}
			if branches = next; len(branches) == 0 {
				return
			}
			logits = d.step(branches)
		}
	})

	texts := make([][]int, len(prompts))
	for i, s := range searches {
		texts[i] = s.finished[0].tokens
	}
	return texts
}

// advance keeps the best options, and ends the search when none looks able to
// beat the finished ones.
func (s *search) advance(options []hypothesis, breadth int, limits Limits) {
	slices.SortStableFunc(options, bestFirst)
	s.growing = nil
	for rank, h := range options {
		switch done := limits.finished(h.branch); {
		case done && rank < breadth:
			h.score = limits.merit(h)
			s.finished = append(s.finished, h)
		case !done && len(s.growing) < breadth:
			s.growing = append(s.growing, h)
		}
	}
	slices.SortStableFunc(s.finished, bestFirst)
	if len(s.finished) >= breadth && len(s.growing) > 0 && limits.merit(s.growing[0]) <= s.finished[breadth-1].score {
		s.growing = nil
	}
}
