package decode

import (
	"cmp"
	"math"
	"slices"

	"reask/models/torch"
)

// hypothesis is a text with its score: the sum of its log-probabilities while
// it grows, and its merit once it is finished.
type hypothesis struct {
	tokens []int
	parent int // the decoder's branch that has all but the last of them
	score  float32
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
func Beam(m Model, prompts [][]int, breadth int, limits Limits) [][]int {
	searches := make([]search, len(prompts))
	for i := range searches {
		searches[i].growing = []hypothesis{{}}
	}
	torch.Scope(func() {
		d := m.Start(prompts, len(prompts)*breadth)
		// Each hypothesis has one way to end, so twice the breadth leaves enough that go on.
		k := min(2*breadth, d.logits.Shape()[1])
		for {
			var scores []float32 // [branches, k]
			var tokens []int
			torch.Scope(func() {
				values, indices := limits.constrain(d.logits.LogSoftmax(), d).TopK(k)
				scores, tokens = values.Floats(), indices.Ints()
			})

			var parents, ids []int
			branch := 0
			for i := range searches {
				s := &searches[i]
				var options []hypothesis
				for _, h := range s.growing {
					for j := branch * k; j < (branch+1)*k; j++ {
						options = append(options, hypothesis{append(slices.Clip(h.tokens), tokens[j]), branch, h.score + scores[j]})
					}
					branch++
				}
				s.advance(options, breadth, limits)
				for _, h := range s.growing {
					parents, ids = append(parents, h.parent), append(ids, h.tokens[d.written])
				}
			}
			if len(ids) == 0 {
				return
			}
			d.advance(parents, ids)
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
		switch done := limits.finished(h.tokens); {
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
