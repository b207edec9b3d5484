package reader

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reask/models/nn/tokenizer"
)

func TestTheSpanSearchMatchesEveryStartByEveryEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", " "}), 0, 40).Draw(t, "letters")
		passage, count := strings.Join(letters, ""), len(letters)
		var w window
		for i := range letters {
			w.passage = append(w.passage, tokenizer.Token{Start: i, End: i + 1})
		}
		w.shown = stretch{0, count}
		w.central.start = rapid.IntRange(0, count).Draw(t, "first central")
		w.central.end = rapid.IntRange(w.central.start, count).Draw(t, "after the central")
		// Few values, so that some tie, and far apart, so that a running sum would lose the small ones.
		logits := rapid.SliceOfN(rapid.SampledFrom([]float32{-60, -1, 0, 2, 60}), count, count)
		starts, ends := logits.Draw(t, "starts"), logits.Draw(t, "ends")
		longest := rapid.IntRange(1, 45).Draw(t, "longest")

		want, sum := spans{score: float32(math.Inf(-1))}, 0.0
		for first := w.central.start; first < w.central.end; first++ {
			for last := first; last < min(first+longest, count); last++ {
				if letters[first] == " " || letters[last] == " " {
					continue
				}
				score := starts[first] + ends[last]
				sum += math.Exp(float64(score))
				if score > want.score {
					want.best, want.score = stretch{first, last + 1}, score
				}
			}
		}
		got := w.searchSpans(passage, starts, ends, longest)
		if got.best != want.best || got.score != want.score || math.Abs(math.Exp(got.logSum)-sum) > 1e-9*sum {
			t.Fatalf("got %+v, want %+v with a log-sum of %v", got, want, math.Log(sum))
		}
	})
}
